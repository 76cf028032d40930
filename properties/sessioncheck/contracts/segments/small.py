"""The fixed, small programs that are run under every fault, crash, schedule and order."""

import itertools

from sessioncheck.compare import Json
from sessioncheck.contract import Race
from sessioncheck.contracts.segments.bad_bytes import written_elsewhere
from sessioncheck.contracts.segments.ops import op_on
from sessioncheck.steps import Op, Trace, on, reopen
from sessionspec.replay import DEFAULT_CONFIG, message
from sessionspec.values import Key, Store

FIRST, SIBLING, ELSEWHERE = Key("s01", "g01"), Key("s01", "g02"), Key("s02", "g03")


def turn_end(number: int) -> Json:
    return {"kind": "turn_end", "ts": number, "turn_count": number}


def reply(text: str) -> Json:
    return {"kind": "assistant_item", "ts": 0, "item": message("assistant", text)}


def append(entry: Json, key: Key = FIRST, **fields: Json) -> Op:
    return op_on("append", key, entry=entry, **fields)


def tear(key: Key) -> Op:
    return op_on("end_with", key) | {"is": "fragment", "bytes": '{"kind":"turn_end","ts'}


_TWO = [append(turn_end(1)), append(turn_end(2))]
_TORN = [*_TWO, tear(FIRST)]
_UNTERMINATED = [_TWO[0], op_on("end_with", FIRST) | written_elsewhere(turn_end(2))]
_LONG = reply("long " * 14_000)  # more than any buffer takes in one write

_APPEND = append(reply("caf\xe9"))
_APPEND_IF = append(turn_end(3), expected_count=2)
_TRUNCATE = op_on("truncate", FIRST, count=1)
_REPLACE = op_on("create_segment", FIRST, entries=[reply("x"), turn_end(8), turn_end(9)])
_CREATE = _REPLACE | {"segment": SIBLING.segment}
_DELETE = {"op": "delete_session", "session": FIRST.session}
_FORK = op_on("fork_at", FIRST, turn=1, into=SIBLING.segment)
_TRACE = op_on(
    "append_trace", FIRST, record={"ts": 1, "turn": 1, "kind": "lifecycle", "label": "a"}
)
_READ, _COUNT, _EXISTS = (op_on(name, FIRST) for name in ("read_all", "read_entry_count", "exists"))


def scenes(has_files: bool, may_fail: bool) -> list[Trace]:
    torn, unterminated = (_TORN, _UNTERMINATED) if has_files else (_TWO, _TWO)
    items = [message("assistant", "a"), message("assistant", "b")]
    # Its second sync is usually the directory's, which the next writer must then make up for.
    unsynced = on("B", _TRUNCATE) | {"fault": {"call": "fsync", "nth": 2, "error": "EIO"}}
    listed: list[Trace] = [
        [*_TWO, _APPEND],
        [_APPEND],
        [*_TWO, _TRUNCATE],
        [*_TWO, _REPLACE],
        [_REPLACE],
        [*_TWO, _APPEND_IF],
        [*torn, _APPEND],
        [*_TWO, _CREATE, _DELETE],
        [*_TWO, append(turn_end(3), SIBLING)],
        [*_TWO, _FORK],
        *[[*_TWO, unsynced, _APPEND]] * may_fail,
        [*_TWO, _READ],
        [*_TWO, _COUNT],
        [*_TWO, _TRACE],
        [*_TWO, _DELETE, _APPEND],
        [*_TWO, append(_LONG)],
        [*unterminated, _APPEND],
        [*_TWO, append(turn_end(3), ELSEWHERE)],
        [*_TWO, on("B", _APPEND)],
        [*_TWO, _TRUNCATE, _APPEND],
        [*_TWO, op_on("truncate", FIRST, count=0, expected_count=2)],
        [*_TWO, op_on("save_delta", FIRST, items=items)],
        [_TRACE, _TRACE],
        [_TRACE, _APPEND],
        [*_TWO, _DELETE, _REPLACE],
        [*_TWO, op_on("create_segment", FIRST, entries=[])],
        [*torn, _TRUNCATE],
        *([*_TWO, _TRACE, write] for write in (_TRUNCATE, _REPLACE, _DELETE)),
        [*_TWO, _CREATE, _TRUNCATE],
        [*_TWO, {"op": "list_sessions"}],
        [*_TWO, {"op": "list_segments", "session": FIRST.session}],
    ]
    return [scene for index, scene in enumerate(listed) if scene not in listed[:index]]


def races(has_files: bool) -> list[Race]:
    other, other_if = append(turn_end(4)), append(turn_end(4), expected_count=2)
    rolled_back = _APPEND | {"fault": {"call": "fsync", "after": "write", "nth": 1, "error": "EIO"}}
    telling = [
        (_TWO, _APPEND, other),
        (_TWO, _APPEND, _TRUNCATE),
        (_TWO, _APPEND_IF, other_if),
        *[(_TORN, _APPEND, other)] * has_files,
        ([], _APPEND, other),
        (_TWO, _REPLACE, _READ),
        (_TWO, _TRUNCATE, _READ),
        (_TWO, rolled_back, _READ),
        (_TWO, _APPEND, _READ),
        (_TWO, _APPEND, _TRUNCATE | {"expected_count": 2}),
        (_TWO, _APPEND, _REPLACE),
        (_TWO, _TRUNCATE, _REPLACE),
        (_TWO, _REPLACE, _CREATE | {"entries": [turn_end(6)]}),
        (_TWO, _APPEND, _DELETE),
        (_TWO, _APPEND, _COUNT),
        (_TWO, append(_LONG), other),
        (_TWO, _APPEND, append(turn_end(4), ELSEWHERE)),
        (_TWO, _REPLACE, _EXISTS),
        ([], _REPLACE, _READ),
        ([], _APPEND, _READ),
        (_TWO, _FORK, _TRUNCATE),
        (_TWO, _TRACE, _TRACE),
        ([], append(turn_end(3), expected_count=0), append(turn_end(4), expected_count=0)),
    ]
    writes = [_APPEND, _APPEND_IF, _TRUNCATE, _REPLACE, _DELETE, _FORK]
    pairs = [
        (_TWO, a, b) for i, a in enumerate(writes) for b in [*writes[i:], _READ, _COUNT, _EXISTS]
    ]
    every = [*telling, *(pair for pair in pairs if pair not in telling)]
    listed = [Race(setup, [[a], [b]]) for setup, a, b in every]
    # A lock that is handed on wrongly needs a third call to show it.
    handover = Race(
        _TWO,
        [[_APPEND, append(turn_end(5), expected_count=3)], [append(turn_end(4), expected_count=3)]],
    )
    return [*listed[:14], handover, *listed[14:], *two_by_two()]


def two_by_two() -> list[Race]:
    """Every pair of tasks of two operations each, out of append, truncate and read."""

    def task(names: tuple[str, ...], first: int) -> list[Op]:
        return [
            {"append": append(turn_end(first + i)), "truncate": _TRUNCATE, "read": _READ}[name]
            for i, name in enumerate(names)
        ]

    programs = itertools.product(["append", "truncate", "read"], repeat=2)
    pairs = itertools.combinations_with_replacement(programs, 2)
    return [Race(_TWO, [task(left, 3), task(right, 5)]) for left, right in pairs]


def opening() -> Trace:
    header = {"kind": "segment_start", "ts": 0, "session_id": FIRST.session, "system_prompt": None}
    entries = [header | {"config": DEFAULT_CONFIG, "history": []}, reply("a"), turn_end(1)]
    return [op_on("create_segment", FIRST, entries=entries)]


def alphabet(store: Store, has_files: bool) -> list[Op]:
    """Mostly on the newest segment, so that forks nest; one step goes back to the first."""
    newest = max(store.logs)
    log, fresh = store.logs[newest], f"g{len(store.logs) + 1:02}"
    turn = next((e["turn_count"] for e in log.entries if e["kind"] == "turn_end"), 0)
    return [
        append(turn_end(2), newest),
        on("B", append(reply("b"), newest, expected_count=log.count)),
        op_on("truncate", newest, count=max(log.count - 1, 0)),
        on("B", op_on("truncate", FIRST, count=2)),
        op_on("fork_at", newest, turn=turn, into=fresh),
        on("B", op_on("compact", newest, state={"history": [message("system", "s")]}, into=fresh)),
        *[tear(newest)] * has_files,
        op_on("read_all", newest),
        on("B", op_on("read_entry_count", newest)),
        reopen(),
    ]
