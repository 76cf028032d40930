"""Traces that take every operation to each of its boundaries."""

import itertools
from collections.abc import Iterator
from random import Random

from sessioncheck.compare import Json
from sessioncheck.contracts.segments.entries import Entries
from sessioncheck.contracts.segments.ops import NOT_SAVED, op_on
from sessioncheck.contracts.segments.small import ELSEWHERE, FIRST, SIBLING, append, turn_end
from sessioncheck.generate.values import Extreme
from sessioncheck.steps import Op, Trace, on
from sessionspec.replay import Dialect, message
from sessionspec.values import Key

#: Values that only key order tells apart, or that only Python takes to be equal.
TWINS: list[list[Json]] = [
    [1, 1.0, True],
    [0, False, -0.0, 0.0],
    [{"a": 1, "b": 2}, {"b": 2, "a": 1}],
]
_LISTINGS = [{"op": "list_sessions"}, {"op": "list_segments", "session": FIRST.session}]


class _Distinct(Extreme):
    """No two texts or numbers are equal, so any two that are mixed up show."""

    def __init__(self, random: Random) -> None:
        super().__init__(random, [""], 0)
        self._numbers = itertools.count(1)

    def text(self) -> str:
        return f"t{next(self._numbers)}"

    def integer(self, low: int = 0, high: int = 0) -> int:
        return next(self._numbers)


def edges(random: Random, dialect: Dialect, has_files: bool) -> Iterator[Trace]:
    entries = Entries(_Distinct(random), dialect)
    yield from map(
        list, (_missing(), _counts(), _repeats(has_files), _scribbles(), _traces(has_files))
    )
    yield list(_neighbours())
    yield from (list(steps(entries)) for steps in (_forks, _seeds, _saves, _rewinds, _run_outcomes))


def _reads(*keys: Key) -> Iterator[Op]:
    return (op_on(name, key) for key in keys for name in ("read_all", "read_entry_count"))


def _fresh_keys() -> Iterator[Key]:
    return (Key(FIRST.session, f"g{number:02}") for number in itertools.count(10))


def _missing() -> Iterator[Op]:
    """A segment before its session is there, while it is missing, empty and full, and after."""
    namesake = Key(ELSEWHERE.session, FIRST.segment)
    delete = {"op": "delete_session", "session": FIRST.session}
    empty = op_on("create_segment", FIRST, entries=[])
    writes = [delete, append(turn_end(1), SIBLING), empty, append(turn_end(2))]
    for write in [*writes, append(turn_end(3), namesake), delete, delete, append(turn_end(4))]:
        yield write
        yield from (*_reads(FIRST, SIBLING, namesake), op_on("restore", FIRST))
        yield from (op_on("exists", FIRST), *_LISTINGS)
        yield {"op": "lookup_session_of", "segment": FIRST.segment}
        yield {"op": "restore_by_segment", "segment": FIRST.segment}
    yield op_on("truncate", SIBLING, count=0)
    yield op_on("fork_at", SIBLING, turn=0, into="g09")
    yield op_on("ensure_head_or_fork", SIBLING, tally=0, state={}, into="g09")
    yield from _LISTINGS


def _counts() -> Iterator[Op]:
    """Each count at nothing, and just below, at and above the length of the log."""
    items = [message("assistant", "a"), message("assistant", "b")]
    conditional = [
        append(turn_end(9)),
        op_on("save", FIRST, entry=turn_end(9)),
        op_on("save_delta", FIRST, items=items),
        op_on("truncate", FIRST, count=1),
    ]
    yield from (append(turn_end(1), expected_count=count) for count in (1, 0))
    for count in (0, 2, 3, 4):
        writes = [write | {"expected_count": count} for write in conditional]
        for write in [*writes, op_on("truncate", FIRST, count=count)]:
            yield op_on("create_segment", FIRST, entries=[turn_end(1)], times=3)
            yield from (write, *_reads(FIRST))


def _neighbours() -> Iterator[Op]:
    """Each write to one segment, beside an older one, a newer one and a namesake."""
    keys = [FIRST, SIBLING, Key(FIRST.session, "g03"), Key(ELSEWHERE.session, SIBLING.segment)]
    for number, key in enumerate(keys):
        yield op_on("create_segment", key, entries=[turn_end(number)], times=3)
    replace = op_on("create_segment", SIBLING, entries=[])
    for write in (append(turn_end(9), SIBLING), op_on("truncate", SIBLING, count=1), replace):
        yield from (write, *_reads(*keys))


def _repeats(has_files: bool) -> Iterator[Op]:
    """Equal entries, entries that look equal, and a rewrite that keeps the count and the size."""
    yield from (append(turn_end(1)), append(turn_end(1)), append(turn_end(2)))
    for handle in "AB":
        yield from _reads(FIRST)
        yield on(handle, op_on("truncate", FIRST, count=2))
        yield on(handle, append(turn_end(3 if handle == "A" else 4)))
    yield from _reads(FIRST)
    for payload in itertools.chain(*TWINS):
        yield append({"kind": "extension", "ts": 1, "domain": "a", "payload": payload})
    yield from (*_reads(FIRST), *[op_on("compare_lines", FIRST)] * has_files)


def _traces(has_files: bool) -> Iterator[Op]:
    """Records before their segment has a log, beside it, and after it is cut or replaced."""
    cut, replace = op_on("truncate", FIRST, count=0), op_on("create_segment", FIRST, entries=[])
    for turn, write in enumerate([append(turn_end(1), SIBLING), append(turn_end(2)), cut, replace]):
        record = {"ts": 1, "turn": turn, "kind": "lifecycle", "label": "a"}
        yield from (op_on("append_trace", FIRST, record=record), write, *_reads(FIRST), *_LISTINGS)
        yield from (op_on("exists", FIRST), *[op_on("read_trace", FIRST)] * has_files)


def _scribbles() -> Iterator[Op]:
    entry = {"kind": "extension", "ts": 1, "domain": "a", "payload": {"a": [1]}}
    read = op_on("read_all", FIRST)
    for op in (op_on("create_segment", FIRST, entries=[entry]), append(entry), read, *_LISTINGS):
        yield from (op | {"scribble": True}, read, *_LISTINGS)


def _forks(entries: Entries) -> Iterator[Op]:
    """At each turn of a log whose counts skip, repeat and fall, and then of each fork."""
    outline: list[str | int] = [
        *("segment_start", "segment_start", "invoke", "user_input", "assistant_item", 1),
        *("config_changed", "user_input", "tool_result", "system_item", "llm_usage", 4),
        *("user_input", 1, 0, "segment_start", "extension", "user_input", 2, "assistant_item"),
    ]
    log = [turn_end(k) if isinstance(k, int) else entries.entry(FIRST.session, k) for k in outline]
    yield op_on("create_segment", FIRST, entries=log)
    yield op_on("compact", FIRST, state=entries.state(), into=SIBLING.segment)
    fresh = _fresh_keys()
    for source, turn in [*((FIRST, turn) for turn in range(6)), (SIBLING, 0)]:
        fork, nested = next(fresh), next(fresh)
        yield from (op_on("fork_at", source, turn=turn, into=fork.segment), *_reads(fork, source))
        yield from (append(entries.entry(fork.session, "user_input"), fork), append(log[5], fork))
        yield from (op_on("fork_at", fork, turn=1, into=nested.segment), *_reads(nested))
    yield from _LISTINGS


def _rewinds(entries: Entries) -> Iterator[Op]:
    """To just after each kind of entry, each of which is there twice."""
    log = [entry for entry in entries.of_every_kind(FIRST.session) for _ in range(2)]
    yield from (op_on("create_segment", FIRST, entries=log), *_reads(FIRST))
    for count in range(len(log) - 1, -2, -2):
        yield from (op_on("truncate", FIRST, count=max(count, 0)), op_on("read_entry_count", FIRST))


def _seeds(entries: Entries) -> Iterator[Op]:
    """Each way to start a segment, with less, as much and more typed input than user messages."""
    history = [message(role, role[0]) for role in ("system", "user", "assistant", "user", "user")]
    typed = [[{"kind": "text", "content": text}] for text in "abcd"]
    full = entries.state() | {"history": history}
    fresh = _fresh_keys()
    yield op_on("create_segment", FIRST, entries=[turn_end(1)], times=2)
    states: list[Json] = [{}, *(full | {"user_segments": typed[:n]} for n in (2, 3, 4))]
    for number, state in enumerate(states):
        own = Key(f"s{number + 2:02}", "g01")
        for name in ("fork", "create"):
            yield from (op_on(name, own, state=state), op_on("read_all", own))
        for start in (op_on("compact", FIRST), op_on("ensure_head_or_fork", FIRST, tally=number)):
            new = next(fresh)
            yield start | {"state": state, "into": new.segment}
            yield from (*_reads(new, FIRST), op_on("restore", new))


def _saves(entries: Entries) -> Iterator[Op]:
    for entry in entries.of_every_kind(FIRST.session):
        yield op_on("append" if entry["kind"] in NOT_SAVED else "save", FIRST, entry=entry)
        yield op_on("restore", FIRST)
    yield from (append(entries.entry(FIRST.session, "segment_start")), op_on("restore", FIRST))
    kinds = ("tool_call", "tool_result", "reasoning", "tool_result")
    messages = [message(role, "a") for role in ("user", "system", "assistant", "assistant")]
    for items in ([], messages[:1], [*map(entries.item, kinds), *messages]):
        yield from (op_on("save_delta", SIBLING, items=items), *_reads(SIBLING))
    yield op_on("read_all", FIRST)


def _run_outcomes(entries: Entries) -> Iterator[Op]:
    """Each entry that bears on the interrupted flag or the turn count, after each other."""
    flagged = [
        entries.entry(FIRST.session, kind) | {"interrupted": flag}
        for kind in ("run_completed", "run_errored")
        for flag in (True, False)
    ]
    kinds = ("invoke", "paused_turn_abandoned", "turn_end", "segment_start")
    others = {e["kind"]: e for e in entries.of_every_kind(FIRST.session) if e["kind"] in kinds}
    for pair in itertools.permutations([*flagged, *others.values(), turn_end(0)], 2):
        yield from (op_on("create_segment", FIRST, entries=list(pair)), op_on("restore", FIRST))
