"""Traces that leave nothing to luck: every field at every extreme, and every round size."""

from collections.abc import Iterator
from random import Random

from sessioncheck.adapters.segment_files import STRAYS
from sessioncheck.contracts.segments import bad_bytes
from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.edges import edges
from sessioncheck.contracts.segments.entries import Entries
from sessioncheck.contracts.segments.near_misses import just_inside, just_outside
from sessioncheck.contracts.segments.ops import looks_for, op_on
from sessioncheck.contracts.segments.small import FIRST, SIBLING, append, reply, turn_end
from sessioncheck.generate.values import extremes
from sessioncheck.steps import Op, Trace, on, reopen
from sessionspec import spelling
from sessionspec.replay import Dialect

_READS = [op_on("read_all", FIRST), op_on("read_entry_count", FIRST)]


def sweeps(random: Random, dialect: Dialect, has_files: bool) -> Iterator[Trace]:
    yield [append(turn_end(1)), *_strays(has_files), *_listings()]
    yield from edges(random, dialect, has_files)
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
    # Lines of 128 bytes, so that a reader's block ends exactly where a line does.
    even = reply("") | {"ts": 1000}
    even = reply("x" * (127 - len(spelling.line(even)))) | {"ts": 1000}
    yield [op_on("create_segment", FIRST, entries=[even], times=1030), *_READS]
    # One entry that is large: a fork's header holds a whole conversation.
    yield [
        op_on("create_segment", FIRST, entries=[reply("a")], times=1030),
        append(turn_end(1)),
        *_fork(1),
    ]
    yield [append(reply("x" * 1_100_000)), append(turn_end(1)), *_READS]
    # More segments than a handle may keep open, and then back to the first.
    keys = [FIRST._replace(segment=f"y{number:03}") for number in (*range(70), 0)]
    yield [op for key in keys for op in (append(turn_end(1), key), op_on("read_all", key))]
    for where in ({}, {"session": FIRST.session}):
        ends = ({"op": "lookup_session_of", "segment": segment} for segment in ("y000", "y129"))
        yield [{"op": "create_many", "count": 130} | where, *_listings(), *ends]


def damage_sweeps(dialect: Dialect) -> Iterator[Trace]:
    """Each piece of damage as the first, a middle and the last line, and each kind of tail."""
    respelled = written_elsewhere(reply("\xe9"), spaced=True, ending=b"\r")
    lines = [
        *(damage("bad", line) for lines in bad_bytes.BAD_LINES.values() for line in lines),
        *(damage("not UTF-8", line) for line in bad_bytes.NOT_UTF8),
        *(damage("blank", line) for line in bad_bytes.BLANKS),
        respelled,
    ]
    tails = [
        *(damage("fragment", tail) for tail in bad_bytes.FRAGMENTS + bad_bytes.LONG_FRAGMENTS),
        *(damage("bad", line) for line in bad_bytes.NO_ENTRY),
        *(respelled, written_elsewhere(reply("long " * 14_000))),
    ]
    blank, garbage = (_line(0, damage(*line)) for line in (("blank", b""), ("bad", b"garbage")))
    mark, torn = op_on("add_bom", FIRST), op_on("end_with", FIRST) | tails[0]
    yield from (_damaged(2, [blank, garbage, blank]), _damaged(2, [_line(2, lines[0]), garbage]))
    yield from (_damaged(2, [_line(2, damage("not UTF-8", b"\xff")), garbage]), _damaged(2, [mark]))
    yield from (_damaged(0, [mark, torn]), _damaged(2, [blank, torn]), _damaged(2, [garbage, torn]))
    yield _damaged(0, [blank, torn])
    yield from (_damaged(2, [op_on("end_with", FIRST) | tail]) for tail in tails)
    # A handle that has just appended may trust the end of the file.
    yield [
        op for tail in tails[:3] for op in (append(turn_end(1)), op_on("end_with", FIRST) | tail)
    ] + [append(turn_end(2)), *_READS]
    yield from (_damaged(0, [op_on("end_with", FIRST) | tail]) for tail in (tails[0], respelled))
    for index, line in enumerate(lines):
        yield from (_damaged(2, [_line(at, line)]) for at in (index % 2, 2))
    # Far past the first block of a reader, which must carry its line numbers along.
    yield _damaged(4000, [_line(3900, lines[0]), blank])
    for line in (*just_outside(dialect), *just_inside(dialect)):
        yield [op_on("create_segment", FIRST, entries=[]), _line(0, line), _READS[0]]


def _line(at: int, fields: Op) -> Op:
    return op_on("insert_line", FIRST, at=at) | fields


def _damaged(length: int, harm: Trace) -> Trace:
    """A log that the handle has already used, then the harm, and then every use of the log."""
    entries = {"entries": [turn_end(0)], "times": length} if length else {"entries": []}
    steps = [append(turn_end(1), SIBLING), op_on("create_segment", FIRST) | entries, *_READS]
    steps += [*harm, *_READS, op_on("exists", FIRST), op_on("read_all", SIBLING), *_listings()]
    steps += [append(turn_end(7)), *_READS, append(turn_end(8), expected_count=length + 1), *_READS]
    steps += [op_on("truncate", FIRST, count=length + 1), *_READS]
    return steps + [read for op in harm for read in looks_for(op)]


def _cut(count: int) -> list[Op]:
    return [op_on("truncate", FIRST, count=count - 1), *_READS, *_fork(0)]


def _fork(turn: int) -> list[Op]:
    return [op_on("fork_at", FIRST, turn=turn, into=SIBLING.segment), op_on("read_all", SIBLING)]


def _strays(has_files: bool) -> list[Op]:
    return [{"op": "add_stray", "session": FIRST.session, "what": w} for w in STRAYS if has_files]


def _listings() -> list[Op]:
    return [{"op": "list_sessions"}, {"op": "list_segments", "session": FIRST.session}]
