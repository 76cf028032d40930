"""The traces that derivation does not reach: damage, and what follows from how a log is stored."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.segments import bad_bytes, choices
from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.contract import (
    append,
    create_segment,
    exists,
    list_segments,
    list_sessions,
    lookup_session_of,
    read_all,
    read_entry_count,
    segments,
    truncate,
)
from sessioncheck.contracts.segments.damage import (
    TORN,
    add_bom,
    add_stray,
    end_with,
    insert_line,
    looks_for,
)
from sessioncheck.contracts.segments.entries import dialect_of
from sessioncheck.contracts.segments.files import STRAYS
from sessioncheck.contracts.segments.near_misses import just_inside, just_outside
from sessioncheck.contracts.segments.values import reply, turn_end
from sessioncheck.spec import Op, Trace, on
from sessionspec import spelling

_TWO = [append(entry=turn_end(1)), append(entry=turn_end(2))]
_NEXT, _OTHER = append(entry=reply("caf\xe9")), append(entry=turn_end(4))
_READS = [read_all(), read_entry_count()]
_LISTINGS = [list_sessions(), list_segments()]
TEAR = end_with(is_="fragment", bytes=TORN)

segments.example(
    _NEXT, *(add_stray(what=what) for what in STRAYS), *_LISTINGS, lookup_session_of(segment="w99")
)

# Lines of 128 bytes, so that a reader's block ends exactly where a line does.
_EVEN = reply("x" * (127 - len(spelling.line(reply("") | {"ts": 1000}))))
_EVEN_LINES = [_EVEN | {"ts": ts} for ts in range(1000, 2030)]
segments.example(create_segment(entries=_EVEN_LINES), *_READS)

# A write that has a tail to mend first.
segments.example(*_TWO, TEAR, _NEXT, check="faults")
segments.example(*_TWO, TEAR, truncate(count=1), check="faults")
segments.example(_TWO[0], end_with() | written_elsewhere(turn_end(2)), _NEXT, check="faults")
segments.race([*_TWO, TEAR], [_NEXT], [_OTHER])

# The second sync is usually the directory's, which the next writer must then make up for.
_UNSYNCED = on("B", truncate(count=1)) | {"fault": {"call": "fsync", "nth": 2, "error": "EIO"}}
segments.example(*_TWO, _UNSYNCED, _NEXT, check="faults")

# No reader may see what is later rolled back.
_ROLLED_BACK = _NEXT | {"fault": {"call": "fsync", "after": "write", "nth": 1, "error": "EIO"}}
segments.race(_TWO, [_ROLLED_BACK], [read_all()])

# A lock that is handed on wrongly needs a third call to show it.
segments.race(
    _TWO, [_NEXT, append(entry=turn_end(5), expected_count=3)], [_OTHER | {"expected_count": 3}]
)


def _every_damage(details: Any) -> Iterator[Trace]:
    """Each piece of damage as the first, a middle and the last line, and each kind of tail."""
    dialect = dialect_of(details)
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
        respelled,
        written_elsewhere(reply("long " * 14_000)),
    ]
    blank, garbage = (_line(0, damage(*line)) for line in (("blank", b""), ("bad", b"garbage")))
    mark, torn = add_bom(), end_with() | tails[0]
    yield _damaged(2, [blank, garbage, blank])
    yield _damaged(2, [_line(2, lines[0]), garbage])
    yield _damaged(2, [_line(2, damage("not UTF-8", b"\xff")), garbage])
    yield _damaged(2, [mark])
    yield _damaged(0, [mark, torn])
    yield _damaged(2, [blank, torn])
    yield _damaged(2, [garbage, torn])
    yield _damaged(0, [blank, torn])
    yield [create_segment(entries=[]), mark, *_TWO, _line(9, lines[0]), *_READS]
    yield from (_damaged(2, [end_with() | tail]) for tail in tails)
    # A handle that has just appended may trust the end of the file.
    tears = [op for tail in tails[:3] for op in (append(entry=turn_end(1)), end_with() | tail)]
    yield [*tears, append(entry=turn_end(2)), *_READS]
    yield from (_damaged(0, [end_with() | tail]) for tail in (tails[0], respelled))
    for index, line in enumerate(lines):
        yield from (_damaged(2, [_line(at, line)]) for at in (index % 2, 2))
    # Far past the first block of a reader, which must carry its line numbers along.
    yield _damaged(4000, [_line(3900, lines[0]), blank])
    ignored = () if choices.are_made(details) else (choices.TYPED_INPUT,)
    for line in (*just_outside(dialect, ignored), *just_inside(dialect)):
        yield [create_segment(entries=[]), _line(0, line), _READS[0]]


def _line(at: int, fields: Op) -> Op:
    return insert_line(at=at) | fields


def _damaged(length: int, harm: Trace) -> Trace:
    """A log that the handle has already used, then the harm, and then every use of the log."""
    entries: Any = {"count": length} if length else {"entries": []}
    steps = [append(segment="g02", entry=turn_end(1)), create_segment(**entries), *_READS]
    steps += [*harm, *_READS, exists(), read_all(segment="g02"), *_LISTINGS]
    steps += [append(entry=turn_end(7)), *_READS]
    steps += [append(entry=turn_end(8), expected_count=length + 1), *_READS]
    steps += [truncate(count=length + 1), *_READS]
    return steps + [read for op in harm for read in looks_for(op)]


segments.examples(_every_damage, check="corruption")
