"""How the contract's operations get simpler."""

import re
from collections.abc import Callable, Iterator

from sessioncheck.adapters.ids import SYMBOL
from sessioncheck.compare import Json
from sessioncheck.contracts.segments.bad_bytes import written_elsewhere
from sessioncheck.contracts.segments.ops import ID_FIELDS, SHAPES, key_of, op_on
from sessioncheck.contracts.segments.small import tear, turn_end
from sessioncheck.generate.simpler import simpler_json
from sessioncheck.steps import Op, Trace, without
from sessionspec.values import Key, Log, Store

_FIXED = frozenset({"op", "kind", "role", "is", "bytes", "what", "session_id", *ID_FIELDS})
_FILLER = re.compile(r"(%00|x)\1{7,}")
_COUNTS = {"expected_count", "tally", "count", "at"}


def simpler(op: Op) -> Iterator[Op]:
    if "segment" in op and "session" in op:
        yield from _simpler_kind(op, key_of(op))
    if SHAPES[op["op"]].does != "damage":
        yield from simpler_json(op, keep=_FIXED)
        return
    if op.get("at"):
        yield op | {"at": 0}
    if op.get("is") in ("bad", "fragment") and (run := _FILLER.search(op["bytes"])):
        length = len(run[0]) // len(run[1])
        for shorter in (1, length // 2, length * 7 // 8):
            yield op | {"bytes": op["bytes"].replace(run[0], run[1] * shorter, 1)}


def _simpler_kind(op: Op, key: Key) -> Iterator[Op]:
    """A plainer operation to much the same effect, so that the blame falls on the right one."""
    name, plain_append = op["op"], op_on("append", key, entry=turn_end(1))
    if name in ("restore", "read_entry_count"):
        yield op_on("read_all", key)
    elif name == "save":
        yield op | {"op": "append"}
    elif name == "save_delta":
        entries = ({"kind": "assistant_item", "ts": 1, "item": item} for item in op["items"])
        yield from (op_on("append", key, entry=entry) for entry in entries)
    elif name == "create_segment":
        yield from (
            without(op, "entries") | {"op": "append", "entry": e} for e in op["entries"][:5]
        )
    elif "state" in op:
        target = key._replace(segment=op.get("into", key.segment))
        yield plain_append | {"segment": target.segment}
        yield op_on("create_segment", target, entries=[turn_end(1)])
        if name != "create":
            yield op_on("create", target, state=op["state"])
    if name in ("create_segment", "save_delta", "append_trace", "fork_at"):
        yield plain_append | {"segment": op.get("into", key.segment)}
    if name == "append" and op["entry"] != turn_end(1) and op["entry"]["kind"] != "turn_end":
        yield op | {"entry": turn_end(1)}
    if name == "create_segment" and any(entry["kind"] != "turn_end" for entry in op["entries"]):
        yield op | {"entries": [turn_end(n + 1) for n in range(len(op["entries"]))]}
    if op.get("is") == "entry" and op["entry"] != turn_end(1):
        yield op | written_elsewhere(turn_end(1))
    if op.get("is") == "fragment" and len(op["bytes"]) > len(tear(key)["bytes"]):
        yield op | tear(key)
    if op.get("is") == "bad" and name == "insert_line" and op["bytes"] != "garbage":
        yield op | {"bytes": "garbage"}


def realign(original: Trace, edited: Trace, after: Callable[[Store, Trace], Store]) -> Trace:
    """Moves each count by as much as the edit has changed the length of its log."""

    def length(store: Store, op: Op) -> int:
        return store.logs.get(key_of(op), Log()).count

    def has_counts(step: Op) -> bool:
        return "segment" in step and not _COUNTS.isdisjoint(step)

    def moved(op: Op, store: Store) -> Op:
        if not has_counts(op) or id(op) not in lengths:
            return op
        shift = length(store, op) - lengths[id(op)]
        return (
            op | {name: max(op[name] + shift, 0) for name in _COUNTS & op.keys()} if shift else op
        )

    lengths: dict[int, int] = {}
    store = Store()
    for step in original:
        inner = [op for task in step.get("tasks", ()) for op in task["ops"]]
        lengths |= {id(op): length(store, op) for op in (step, *inner) if has_counts(op)}
        store = after(store, [step])
    if not lengths:
        return edited
    realigned, store = [], Store()
    for step in edited:
        if "tasks" in step:
            tasks = [t | {"ops": [moved(op, store) for op in t["ops"]]} for t in step["tasks"]]
            step = step | {"tasks": tasks}
        realigned.append(moved(step, store))
        store = after(store, realigned[-1:])
    return realigned


def tidy(steps: Trace) -> Trace:
    """Numbers the ids from 1, keeping their order."""
    found: dict[str, set[str]] = {"s": set(), "g": set()}

    def note(letter: str, symbol: str) -> str:
        found[letter].add(symbol)
        return symbol

    _rename(steps, note)
    names = {
        (letter, symbol): f"{letter}{rank:02}"
        for letter, symbols in found.items()
        for rank, symbol in enumerate(sorted(symbols), 1)
    }
    renamed: Trace = _rename(steps, lambda letter, symbol: names[letter, symbol])
    return renamed


def _rename(value: Json, rename: Callable[[str, str], str]) -> Json:
    if isinstance(value, list | tuple):
        return [_rename(element, rename) for element in value]
    if not isinstance(value, dict):
        return value
    letters = {"session": "s", "session_id": "s", "segment": "g", "segment_id": "g", "into": "g"}

    def renamed(name: str, field: Json) -> Json:
        if name in letters and SYMBOL.fullmatch(field):
            return rename(letters[name], field)
        return field if name in ("payload", "data", "value") else _rename(field, rename)

    return {name: renamed(name, field) for name, field in value.items()}
