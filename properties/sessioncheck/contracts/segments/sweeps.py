"""Traces that leave nothing to luck: every field at every extreme, and every round size."""

from collections.abc import Iterator
from random import Random

from sessioncheck.adapters.segment_files import STRAYS
from sessioncheck.contracts.segments.entries import Entries
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.contracts.segments.small import FIRST, SIBLING, append, reply, turn_end
from sessioncheck.generate.values import extremes
from sessioncheck.steps import Op, Trace, on, reopen
from sessionspec.replay import Dialect

_READS = [op_on("read_all", FIRST), op_on("read_entry_count", FIRST)]


def sweeps(random: Random, dialect: Dialect, has_files: bool) -> Iterator[Trace]:
    yield [append(turn_end(1)), *_strays(has_files), *_listings()]
    for values in extremes(random):
        entries = list(Entries(values, dialect).of_every_kind(FIRST.session))
        if values.bulky:
            yield [*map(append, entries), *_READS]
            continue
        # A header replaces the history, so it comes first.
        yield [*map(append, entries), *_READS, op_on("restore", FIRST)]
        yield [
            op_on("create_segment", FIRST, entries=entries),
            reopen(),
            *_READS,
            *_cut(len(entries)),
        ]
    for times in (12, 130, 1030):
        many = append(reply("\u20ac" * 20), times=times)
        yield [many, *_READS, *(on("B", read) for read in _READS), *_cut(times)]
    for times in (130, 1030, 10_030):
        many = op_on("create_segment", FIRST, entries=[turn_end(0)], times=times)
        yield [many, append(turn_end(1), expected_count=times), *_READS, *_cut(times)]
    for where in ({}, {"session": FIRST.session}):
        ends = ({"op": "lookup_session_of", "segment": segment} for segment in ("y000", "y129"))
        yield [{"op": "create_many", "count": 130} | where, *_listings(), *ends]


def _cut(count: int) -> list[Op]:
    fork = op_on("fork_at", FIRST, turn=0, into=SIBLING.segment)
    return [op_on("truncate", FIRST, count=count - 1), *_READS, fork, op_on("read_all", SIBLING)]


def _strays(has_files: bool) -> list[Op]:
    return [{"op": "add_stray", "session": FIRST.session, "what": w} for w in STRAYS if has_files]


def _listings() -> list[Op]:
    return [{"op": "list_sessions"}, {"op": "list_segments", "session": FIRST.session}]
