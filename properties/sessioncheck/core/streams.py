"""Merges several streams, of traces or of jobs, so that none of them waits long."""

import heapq
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def interleaved(
    streams: Iterable[tuple[float, Iterable[T]]], cost_of: Callable[[T], int]
) -> Iterator[T]:
    """Each stream gets its share of the cost. A costly item waits until its stream has saved up."""

    def with_cost_so_far(share: float, items: Iterable[T]) -> Iterator[tuple[float, T]]:
        cost = 0
        for item in items:
            cost += cost_of(item)
            yield cost / share, item

    merged = heapq.merge(*(with_cost_so_far(*each) for each in streams), key=lambda each: each[0])
    return (item for _, item in merged)
