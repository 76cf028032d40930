"""What each operation means, in the model's terms."""

from collections.abc import Iterator

from sessioncheck.adapters.segment_codec import bulk_keys, repeated
from sessioncheck.adapters.segments import TS
from sessioncheck.compare import Json
from sessioncheck.contracts.segments.ops import SHAPES, key_of, keys_of
from sessioncheck.contracts.segments.racing import MET_A_WRITE
from sessioncheck.steps import Op, Outcome
from sessionspec import operations
from sessionspec import store as methods
from sessionspec.replay import EMPTY, Dialect
from sessionspec.values import NOT_FOUND, Allowed, Bad, Blank, Entry, Error, Key, Line, Log, Store


def step(store: Store, op: Op, dialect: Dialect) -> list[tuple[Outcome, Store]]:
    return [(_outcome(answer), after) for answer, after in _allowed(store, op, dialect)]


def interrupted(store: Store, op: Op, dialect: Dialect) -> list[Store]:
    return [*unfinished(store, op, dialect), *(after for _, after in _allowed(store, op, dialect))]


def unfinished(store: Store, op: Op, dialect: Dialect) -> Iterator[Store]:
    """A composite may have made any prefix of its store calls."""
    yield store
    if SHAPES[op["op"]].does != "write" or op["op"] in ("truncate", "delete_session"):
        return
    for call in _calls(op):
        written = list(keys_of(call))[-1]
        left = methods.after_failed_write(store, written)
        yield from left[:2] if call["op"] == "append_trace" else left
        answer, store = _allowed(store, call, dialect)[0]
        if isinstance(answer, Error):
            return


def _calls(op: Op) -> list[Op]:
    """The writes that an operation is made of."""
    if op["op"] == "create_many":
        empty = {"op": "create_segment", "entries": []}
        return [empty | {"session": s, "segment": g} for s, g in bulk_keys(op)]
    if op["op"] not in ("append", "save_delta"):
        return [op]
    one = {"op": "append", "session": op["session"], "segment": op["segment"]}
    if "expected_count" not in op:
        return [one | {"entry": entry} for entry in _appended(op)]
    counted = enumerate(_appended(op), op["expected_count"])
    return [one | {"entry": entry, "expected_count": count} for count, entry in counted]


def _appended(op: Op) -> list[Json]:
    if op["op"] == "save_delta":
        return operations.delta_entries(op["items"], TS)
    return list(repeated([op["entry"]], op.get("times", 1)))


def _allowed(store: Store, op: Op, dialect: Dialect) -> Allowed:
    match op["op"]:
        case "list_sessions":
            return methods.list_sessions(store)
        case "list_segments":
            return methods.list_segments(store, op["session"])
        case "delete_session":
            stores = [store, *[store.with_session(op["session"])] * (MET_A_WRITE in op)]
            return [pair for s in stores for pair in methods.delete_session(s, op["session"])]
        case "lookup_session_of":
            return methods.lookup_session_of(store, op["segment"])
        case "restore_by_segment":
            holders = [key for key in store.logs if key.segment == op["segment"]]
            restored = [operations.restore(store, key, dialect)[0] for key in holders]
            return restored or [(NOT_FOUND, store)]
        case "create_many":
            for session, segment in bulk_keys(op):
                [(_, store)] = methods.create_segment(store, Key(session, segment), [])
            return [(None, store)]
        case "add_stray" | "add_bom":
            return [(None, store)]
    if SHAPES[op["op"]].on_files:
        return _on_files(store, op, key_of(op))
    return _on_segment(store, op, key_of(op), dialect)


def _on_segment(store: Store, op: Op, key: Key, dialect: Dialect) -> Allowed:
    state, expected = EMPTY | op.get("state", {}), op.get("expected_count")
    match op["op"]:
        case "append" | "save":
            return methods.append(store, key, _appended(op), expected)
        case "save_delta":
            entries = _appended(op)
            appended = methods.append(store, key, entries, expected) if entries else [(None, store)]
            return [(answer or len(entries), after) for answer, after in appended]
        case "create_segment":
            return methods.create_segment(store, key, repeated(op["entries"], op.get("times", 1)))
        case "truncate":
            return methods.truncate(store, key, op["count"], expected)
        case "append_trace":
            return methods.append_trace(store, key, op["record"])
        case "read_all":
            return methods.read_all(store, key)
        case "read_entry_count":
            return methods.read_entry_count(store, key)
        case "exists":
            return methods.exists(store, key)
        case "restore":
            return operations.restore(store, key, dialect)
        case "create":
            return operations.create(store, key, state, TS)
        case "fork":
            return operations.fork(store, key, state, TS)
        case "fork_at":
            return operations.fork_at(store, key, op["turn"], op["into"], TS, dialect)
        case "compact":
            return operations.compact(store, key, state, op["into"], TS)
    return operations.ensure_head_or_fork(store, key, op["tally"], state, op["into"], TS)


def _on_files(store: Store, op: Op, key: Key) -> Allowed:
    log = store.logs.get(key, Log())
    match op["op"]:
        case "count_lines":
            return [(sum(line.spelling == op["bytes"] for line in log.lines), store)]
        case "find_fragment":
            return [(True, store), *([] if op["bytes"] in log.set_aside else [(False, store)])]
        case "compare_lines":
            return [([], store)]
        case "read_trace":
            return [(store.traces.get(key, Log()).entries, store)]
        case _ if key not in store.logs:
            return [(None, store)]
        case "insert_line":
            return [(None, methods.insert_line(store, key, op["at"], _line(op)))]
    tail = op["bytes"] if op["is"] == "fragment" else _line(op)
    return [(None, methods.end_without_line_feed(store, key, tail))]


def _line(op: Op) -> Line:
    if op["is"] == "entry":
        return Entry(op["entry"], op["bytes"])
    return Blank(op["bytes"]) if op["is"] == "blank" else Bad(op["bytes"], op["is"] == "bad")


def _outcome(answer: Json | Error) -> Outcome:
    if not isinstance(answer, Error):
        return {"ok": answer}
    return {"error": answer.kind} | ({} if answer.line is None else {"line": answer.line})
