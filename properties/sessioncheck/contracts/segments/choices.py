"""What is left free to a store that does not say that it makes `segmentlog`'s own choices."""

from collections.abc import Iterator, Mapping
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, without
from sessionspec import operations
from sessionspec.values import CONFLICT, UNKNOWN_TURN, Allowed, Error, Key, Log, Store

#: The attribute of a store, and the field of a driver's handshake, that claims those choices.
CLAIM = "like_segmentlog"
#: The operations that test nothing but such a choice.
OPERATIONS = dict.fromkeys(["add_bom", "find_fragment"], f"the store does not set {CLAIM}")
TYPED_INPUT = "user_segments"


def are_made(details: Mapping[str, Any]) -> bool:
    return bool(details.get(CLAIM))


def widened(allowed: Allowed, store: Store, op: Op, details: Mapping[str, Any]) -> Allowed:
    """What is allowed of this store, given what is allowed of `segmentlog`."""
    if are_made(details):
        return allowed
    if any(isinstance(answer, Error) and answer.kind == "corrupt" for answer, _ in allowed):
        return [*allowed, *((error, store) for error in _other_errors(store, op))]
    return [(without_typed_input(store, answer, op, details), after) for answer, after in allowed]


def without_typed_input(store: Store, answer: Json, op: Op, details: Mapping[str, Any]) -> Json:
    """The answer without what a header's `user_segments` has a part in, if that is left free."""
    if are_made(details):
        return answer
    if op["op"] == "read_all" and isinstance(answer, list):
        return [without(e, TYPED_INPUT) if _is_header(e) else e for e in answer]
    if op["op"] in ("restore", "restore_by_segment") and isinstance(answer, dict):
        entries = (entry for log in _logs(store, op) for entry in log.entries)
        if any(TYPED_INPUT in entry for entry in entries):
            return without(answer, TYPED_INPUT)
    return answer


def _other_errors(store: Store, op: Op) -> Iterator[Error]:
    """For a call that may fail on a bad line: all that it could have met first."""
    for log in _logs(store, op):
        yield from (Error("corrupt", number) for number in log.bad_lines)
        if op.get("expected_count", log.count) != log.count:
            yield CONFLICT
        if op["op"] == "fork_at" and operations.up_to_turn(log.entries, op["turn"]) == UNKNOWN_TURN:
            yield UNKNOWN_TURN


def _logs(store: Store, op: Op) -> list[Log]:
    if "session" not in op:
        return [log for key, log in store.logs.items() if key.segment == op["segment"]]
    return [store.logs.get(Key(op["session"], op["segment"]), Log())]


def _is_header(entry: Json) -> bool:
    return isinstance(entry, dict) and entry.get("kind") == "segment_start"
