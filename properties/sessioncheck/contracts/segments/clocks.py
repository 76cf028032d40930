"""Forks and compacts under a clock that is behind the one that made the session's ids."""

from collections.abc import Iterator

from sessioncheck.contracts.segments import native
from sessioncheck.contracts.segments.contract import segments
from sessioncheck.spec import Int, ListOf, OneOf
from sessionspec.values import Store

_CALLS = ("fork_at", "create_compacted_segment", "ensure_head_or_fork")


@segments.read(
    native.descend,
    key=[],
    calls=ListOf(OneOf(*_CALLS)),
    seconds=Int(60, 10**10),
    unless=lambda traits: None if traits.driver is None else "the store is another program",
    overlaps="never",
    audit="never",
    generated=False,
)
def descend_with_clock_behind(store: Store, calls: list[str]) -> Iterator[list[int]]:
    yield [0] * len(calls)


segments.examples(
    lambda: (
        [descend_with_clock_behind(calls=[call, *_CALLS], seconds=seconds)]
        for call, seconds in zip(_CALLS, (60, 86_400, 10**9), strict=True)
    )
)
