"""Traces through each of the contract's own promises, the quickest first."""

import itertools
from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.fsstore import contract as own
from sessioncheck.contracts.fsstore import trials
from sessioncheck.contracts.fsstore.contract import fsstore
from sessioncheck.contracts.fsstore.unstorable import every_kind_of_misfit
from sessioncheck.contracts.fsstore.values import LOOSENESS
from sessioncheck.contracts.segments.bad_bytes import damage
from sessioncheck.contracts.segments.contract import (
    append,
    append_trace,
    create_segment,
    delete_session,
    read_all,
    read_entry_count,
    truncate,
)
from sessioncheck.contracts.segments.damage import TORN, insert_line
from sessioncheck.contracts.segments.entries import dialect_of
from sessioncheck.contracts.segments.examples import TEAR
from sessioncheck.contracts.segments.near_misses import at_depth, holding
from sessioncheck.contracts.segments.places import every_kind
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.steps import without
from sessioncheck.spec import Op, Trace, on
from sessionspec import spelling
from sessionspec.replay import DEFAULT_CONFIG
from sessionspec.spelling import MAX_DEPTH, MAX_LINE_BYTES

_ONE, _TWO, _THREE = (append(entry=turn_end(number)) for number in (1, 2, 3))
_LINES, _TRACE_LINES = own.read_lines(file="log"), own.read_lines(file="trace")


def configured(**settings: Any) -> Any:
    return {"kind": "config_changed", "ts": 1, "config": DEFAULT_CONFIG | settings}


def _calls() -> Iterator[Trace]:
    yield [own.try_linked_session()]
    yield [own.try_text_for_an_id(call=call) for call in trials.ARGUMENTS]
    yield [own.try_default_time(call=call) for call in trials.SAVED]
    moments = [[], *itertools.permutations([1000, 2000, 1_780_000_000_123])]
    yield [own.try_modified_at(moments=list(each)) for each in moments]
    yield list(_access())
    yield [own.try_release(call=call) for call in own.REMOVALS]
    yield [_ONE | {"segment": "y{n:03}", "repeat": 70}, own.count_open(), own.close_files()]


def _access() -> Iterator[Op]:
    for umask in (0o000, 0o027):
        yield from (own.try_access(call=call, umask=umask) for call in own.WRITES)
        for mode in (0o600, 0o640, 0o777):
            for call in (*own.WRITES, "truncate"):
                yield own.try_access(call=call, umask=umask, mode=mode)
            for tail in (TORN, spelling.line(turn_end(1))):
                yield own.try_access(call="append", umask=umask, mode=mode, bytes=tail)


def _values(details: Any) -> Iterator[Trace]:
    dialect = dialect_of(details)
    event = {"Usage": {"total_tokens": 3, "output_tokens": 2, "input_tokens": 1}}
    record = {"event": event, "kind": "stream_event", "llm_call": 2, "turn": 1, "ts": 0}
    yield [append_trace(record=record), _TRACE_LINES]
    yield [*(append(entry=entry) for entry in _numbers(details)), read_all(), _LINES, own.verify()]
    header, *others = every_kind(dialect)
    settings = configured(top_p=0.7, temperature=2.0)
    untyped = without(header, "user_segments") | {"config": settings["config"]}
    for how in LOOSENESS:
        entries = (header, untyped, settings, *others)
        yield [*(own.append_loosely(entry=entry, how=how) for entry in entries), read_all(), _LINES]
    refused = (own.write_unstorable(**arguments) for arguments in every_kind_of_misfit(dialect))
    yield [_ONE, *refused, read_all(), _TRACE_LINES]


def _numbers(details: Any) -> Iterator[Any]:
    """Around each power of ten at which the spelling changes, and the other limits."""
    dialect, powers = dialect_of(details), (*range(-8, -2), -1, 0, 1, *range(11, 18), 30)
    texts = (f"{digits}e{power}" for power in powers for digits in ("1", "-1.25", "9.5"))
    for number in (0.0, -0.0, *map(float, texts)):
        yield from holding(number, dialect)
        # Beside a float with an exponent, it is off an encoder's quick path.
        yield holding([number, 1e30], dialect)[0]
        yield configured(top_p=number)
    yield from at_depth(MAX_DEPTH, dialect)
    yield from holding([-(2**63), 2**64 - 1], dialect)


def _limits(details: Any) -> Iterator[Trace]:
    errored = {"kind": "run_errored", "ts": 1, "interrupted": True, "message": "a"}
    header = next(every_kind(dialect_of(details)))
    for width in (MAX_LINE_BYTES + 1, MAX_LINE_BYTES):
        for entry, text in ((errored, "message"), (header, "system_prompt")):
            yield [own.try_long_entry(width=width, entry=entry, text=text)]


def _damage() -> Iterator[Trace]:
    for line, cause in own.CAUSES.items():
        kind = "not UTF-8" if cause == "invalid UTF-8" else "bad"
        yield [_ONE, insert_line(at=1, is_=kind, bytes=line), own.read_cause()]
    lines = (damage("bad", b"garbage"), damage("blank", b" "), damage("not UTF-8", b"\xff"))
    harm = (insert_line(at=at) | line for at in (3900, 1) for line in lines)
    yield [create_segment(count=4000), *harm, TEAR, own.verify()]


fsstore.examples(_calls)
fsstore.examples(_values)
fsstore.examples(_limits)
fsstore.examples(_damage, check="corruption")

_CREATE, _TRUNCATE = create_segment(entries=[turn_end(1)]), truncate(count=1)
# The second sync is the directory's. Whoever writes next must make up for it.
_UNSYNCED = {"fault": {"call": "fsync", "nth": 2, "error": "EIO"}}
fsstore.example(_CREATE, check="faults")
fsstore.example(_ONE, TEAR, _TWO, check="faults")
fsstore.example(_ONE, _TWO, _TRUNCATE | _UNSYNCED, _TRUNCATE, check="faults")
# The count is the same either way: a power cut may undo a failed write that a read has seen.
fsstore.example(_TWO, on("B", _CREATE | _UNSYNCED), read_entry_count(), _THREE, check="faults")

# The lock is on the directory, which a deletion takes away from those who wait for it.
fsstore.race([_ONE], [delete_session()], [_TWO])
fsstore.race([_ONE], [delete_session()], [delete_session()])
fsstore.race([_ONE], [delete_session(), _CREATE], [read_all()])
# A truncation starts as a read does, but must not share its lock.
fsstore.race([_ONE, _TWO], [_TRUNCATE], [truncate(count=0)])
