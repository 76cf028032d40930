"""A queue of active messages, whose oldest ones are moved to an archive.

A write yields each answer with the queue that it leaves.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from sessionspec import history
from sessionspec.history import History
from sessionspec.values import Json, Weaker


class Queue(NamedTuple):
    """Both histories are oldest first."""

    archived: History = ()
    active: History = ()


Results: TypeAlias = Iterator[tuple[Json, Queue]]


def having(queue: Queue, status: str | None) -> list[Json]:
    """The messages with the status, or all if it is None."""
    archived = () if status == "active" else queue.archived
    active = () if status == "archived" else queue.active
    return [*archived, *active]


def add(queue: Queue, messages: list[Json]) -> Results:
    yield None, Queue(queue.archived, (*queue.active, *messages))


def archive(queue: Queue, count: int) -> Results:
    oldest = queue.active[:count]
    yield list(oldest), Queue((*queue.archived, *oldest), queue.active[count:])


def delete(queue: Queue, status: str | None) -> Results:
    archived = queue.archived if status == "active" else ()
    active = queue.active if status == "archived" else ()
    yield None, Queue(archived, active)


def replace(queue: Queue, messages: list[Json]) -> Results:
    """Whether the archive is among what is replaced is left open."""
    for archived in _archives(queue):
        yield None, Queue(archived, tuple(messages))


def half_replaced(queue: Queue, messages: list[Json]) -> Iterator[Queue | Weaker]:
    yield queue
    for left in history.half_replaced(queue.active, messages):
        if isinstance(left, Weaker):
            active: Json = left.answer
            yield from (Weaker(left.breaks, Queue(each, active)) for each in _archives(queue))


def holding_messages(queues: Mapping[str, Queue], listed: list[str]) -> list[str]:
    """A listing may be in any order, and may show keys that are empty."""
    return sorted(key for key in listed if any(queues.get(key, ())))


def _archives(queue: Queue) -> list[History]:
    return [(), queue.archived] if queue.archived else [()]
