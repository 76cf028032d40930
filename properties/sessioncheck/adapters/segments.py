"""The `segments` contract's operations, on a `segmentlog` store."""

import contextlib
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog import entries as log
from sessioncheck.adapters import shapes
from sessioncheck.adapters.ids import Ids
from sessioncheck.adapters.segment_codec import Codec, bulk_keys, repeated, trace_record
from sessioncheck.adapters.segment_files import SegmentFiles, find_root
from sessioncheck.compare import Json, is_exotic, plain
from sessioncheck.contract import Adapter, Place
from sessioncheck.linearizability import Call
from sessioncheck.steps import REFUSED, Op, Outcome
from sessioncheck.target import Target, resolve

#: The time of every header and delta that an operation makes.
TS = 1
METHODS = shapes.METHODS["segments"]
_ERRORS: dict[type[Exception], str] = {
    segmentlog.NotFound: "not_found",
    segmentlog.Conflict: "conflict",
    segmentlog.UnknownTurn: "unknown_turn",
}


def open_store(target: Target, place: Place, cleanup: contextlib.ExitStack) -> Any:
    return shapes.open_as("segments", target, cleanup, place.directory)


class SegmentsAdapter(Adapter):
    def __init__(self, target: Target, place: Place, details: Mapping[str, Json]) -> None:
        self._cleanup = contextlib.ExitStack()
        self._native = open_store(target, place, self._cleanup)
        self._operations = target.parts.get("operations", segmentlog)
        self._is_remote = target.handshake is not None
        self._place = place
        self._ids = Ids(place.nonce)
        self._codec = Codec(self._ids, getattr(self._native, "dialect", "current"))
        root = details.get("root")
        self._files = None if root is None else SegmentFiles(place.directory / root, self._ids)

    def close(self) -> None:
        self._cleanup.close()

    def details(self) -> Mapping[str, Json]:
        root = find_root(self._place.directory, self._ids.uuid("s01"), self._ids.uuid("g01"))
        return {"dialect": self._codec.dialect, "root": root}

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if isinstance(error, segmentlog.Corrupt):
            outcome = {"error": "corrupt", "line": plain(error.line)}
            name = Path(str(error.path)).name
            if self._files and "segment" in op and name != f"{self._ids.uuid(op['segment'])}.jsonl":
                outcome["path"] = "another file than the segment's"
            return outcome
        if isinstance(error, ValueError) and is_exotic(op):
            return REFUSED
        return next(({"error": e} for kind, e in _ERRORS.items() if isinstance(error, kind)), None)

    def call(self, op: Op) -> Json:
        return self._call(op, AwaitedStore(self._native, self._place.beat))

    def record(self, op: Op) -> list[Call[Op, Outcome]]:
        if op["op"] in METHODS and not (op["op"] == "append" and "times" in op):
            return super().record(op)
        # A composite is judged as the store calls that it makes.
        history: list[Call[Op, Outcome]] = []

        def note(method: str, arguments: Any, options: Any, result: Any, start: int) -> None:
            inner = self._as_op(method, arguments, options)
            failed = isinstance(result, Exception)
            outcome = (
                self.outcome_of(result, inner) if failed else {"ok": self._data(method, result)}
            )
            history.append(Call(inner, outcome, start, time.monotonic_ns()))

        if self._files and hasattr(self._files, op["op"]):
            return super().record(op)
        with contextlib.suppress(Exception):  # whatever the store raised is in the history
            self._call(op, AwaitedStore(self._native, self._place.beat, note))
        return history

    def _call(self, op: Op, store: Any) -> Json:
        name, codec = op["op"], self._codec
        key = [self._ids.uuid(op[part]) for part in ("session", "segment") if part in op]
        condition = {"expected_count": op["expected_count"]} if "expected_count" in op else {}
        match name:
            case "append":
                for entry in map(codec.entry, repeated([op["entry"]], op.get("times", 1))):
                    store.append(*key, entry, **condition)
                    _scribble(op, [entry])
            case "create_segment":
                entries = list(map(codec.entry, repeated(op["entries"], op.get("times", 1))))
                store.create_segment(*key, entries)
                _scribble(op, entries)
            case "create_many":
                for session, segment in bulk_keys(op):
                    store.create_segment(self._ids.uuid(session), self._ids.uuid(segment), [])
            case "truncate":
                store.truncate(*key, op["count"], **condition)
            case "append_trace":
                store.append_trace(*key, trace_record(op["record"]))
            case _ if name in METHODS:
                result = getattr(store, name)(*key)
                data = self._data(name, result)
                _scribble(op, result)
                return data
            case _ if self._files and hasattr(self._files, name):
                return getattr(self._files, name)(op)
            case _:
                return self._operate(op, store, key, condition)
        return None

    def _operate(self, op: Op, store: Any, key: list[UUID], condition: Json) -> Json:
        # A driver's own operations hide the store calls that a concurrent history is made of.
        hidden = store.notes_calls and self._is_remote
        operations, codec = segmentlog if hidden else self._operations, self._codec
        state = codec.state(op["state"]) if "state" in op else None
        new = {"new_segment": self._ids.uuid(op.get("into") or op["segment"]), "ts": TS}
        match op["op"]:
            case "restore" | "restore_by_segment":
                return codec.state_data(getattr(operations, op["op"])(store, *key))
            case "save_delta":
                return operations.save_delta(
                    store, *key, codec.items(op["items"]), ts=TS, **condition
                )
            case "save":
                return _save(operations, [store, *key], codec.entry(op["entry"]), condition)
            case "create" | "fork":
                head = getattr(operations, op["op"])(store, state, new_session=key[0], **new)
            case "fork_at":
                head = operations.fork_at(store, *key, op["turn"], **new)
            case "compact":
                head = operations.create_compacted_segment(store, *key, state, **new)
            case _:
                writer = segmentlog.Head(key[0], key[1], op["tally"])
                head = operations.ensure_head_or_fork(store, writer, state, **new)
        return [self._ids.symbol(head.session), self._ids.symbol(head.segment), head.tally]

    def _data(self, method: str, result: Any) -> Json:
        if method == "read_all":
            return self._codec.entries_data(result)
        if method in ("list_sessions", "list_segments") and isinstance(result, list | tuple):
            return [self._ids.symbol(found) for found in result]
        if method == "lookup_session_of" and result is not None:
            return self._ids.symbol(result)
        return None if method in ("append", "create_segment") else plain(result)

    def _as_op(self, method: str, arguments: Any, options: Any) -> Op:
        names = ("segment",) if method == "lookup_session_of" else ("session", "segment")
        op: Op = {"op": method} | dict(zip(names, map(self._ids.symbol, arguments), strict=False))
        if method == "append":
            [op["entry"]] = self._codec.entries_data([arguments[2]])
        elif method == "create_segment":
            op["entries"] = self._codec.entries_data(arguments[2])
        return op | {name: value for name, value in options.items() if value is not None}


class AwaitedStore:
    """The store, with async methods awaited and each call reported."""

    def __init__(
        self, store: Any, beat: Callable[[], None] = lambda: None, note: Any = None
    ) -> None:
        self._store = store
        self._beat = beat
        self._note = note
        self.notes_calls = note is not None

    def __getattr__(self, name: str) -> Any:
        method = getattr(self._store, name)
        if name not in METHODS:
            return method

        def call(*arguments: Any, **options: Any) -> Any:
            self._beat()
            start = time.monotonic_ns()
            try:
                result = resolve(method(*arguments, **options))
            except Exception as error:
                if self._note:
                    self._note(name, arguments, options, error, start)
                raise
            if self._note:
                self._note(name, arguments, options, result, start)
            return result

        return call


def _save(operations: Any, where: list[Any], entry: Any, condition: Json) -> None:
    """Writes `entry` through the `save_` function of its kind."""
    options = {"ts": entry.ts, **condition}
    match entry:
        case log.Invoke():
            operations.save_invoke(*where, entry.trigger, **options)
        case log.UserInput():
            operations.save_user_input(*where, entry.segments, entry.extensions, **options)
        case log.SystemItemEntry():
            operations.save_system_item(*where, entry.item, **options)
        case log.TurnEnd():
            operations.save_turn_end(*where, entry.turn_count, **options)
        case log.RunCompleted(interrupted=flag):
            operations.save_run_completed(*where, entry.result, interrupted=flag, **options)
        case log.RunErrored(interrupted=flag):
            operations.save_run_errored(*where, entry.message, interrupted=flag, **options)
        case log.PausedTurnAbandoned():
            operations.save_paused_turn_abandoned(*where, **options)
        case log.ConfigChanged():
            operations.save_config_changed(*where, entry.config, **options)
        case log.LlmUsage():
            operations.save_usage(*where, *segmentlog.replay([entry]).usage_history, **options)
        case _:
            operations.save_extension(*where, entry.domain, entry.payload, **options)


def _scribble(op: Op, held: object) -> None:
    """Changes what the caller passed in or got back, as a careless caller would."""
    if op.get("scribble") and isinstance(held, list):
        for payload in (getattr(entry, "payload", None) for entry in held):
            if isinstance(payload, dict | list):
                payload.clear()
        held.clear()
