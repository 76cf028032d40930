"""A trace's JSON as `segmentlog`'s values and back, and the calls that are not a single method."""

import json
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from uuid import UUID

import segmentlog
from segmentlog import entries as log
from segmentlog import trace
from segmentlog.codec.encode import encode_trace_line
from segmentlog.dialects import CURRENT
from sessioncheck.contracts.segments import choices
from sessioncheck.contracts.segments.files import find_root
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.errors import CannotCheck
from sessioncheck.spec import Binding, Codec, Wire
from sessionspec.replay import DIALECTS

#: The module whose functions fork, compact and replay.
OPERATIONS = segmentlog
_KINDS: dict[type[Exception], str] = {
    segmentlog.NotFound: "not_found",
    segmentlog.Conflict: "conflict",
    segmentlog.UnknownTurn: "unknown_turn",
}


def entry(data: Any, details: Mapping[str, Any]) -> Any:
    return segmentlog.from_json(data, dialect=details.get("dialect", "current"))


# The first conversion reads the store's types. Made here, it spares each forked worker that.
entry({"kind": "turn_end", "ts": 0, "turn_count": 0}, {})


def entries(data: Any, details: Mapping[str, Any]) -> Any:
    return [entry(each, details) for each in data]


def state(data: Any, details: Mapping[str, Any]) -> segmentlog.State:
    fields = {"config": {"stop_sequences": []}, "history": []} | data
    seed = entry(
        fields | {"kind": "segment_start", "ts": 0, "session_id": str(UUID(int=0))}, details
    )
    return segmentlog.State(
        system_prompt=seed.system_prompt,
        config=seed.config,
        history=seed.history,
        user_segments=seed.user_segments or (),
        turn_count=data.get("turn_count", 0),
    )


def items(data: Any, details: Mapping[str, Any]) -> list[Any]:
    return list(state({"history": data}, details).history)


def trace_record(data: Any) -> trace.TraceEntry:
    return (trace.Lifecycle if data["kind"] == "lifecycle" else trace.StreamEvent)(**data)


def record_as_written(data: Any) -> Any:
    return json.loads(encode_trace_line(trace_record(data), CURRENT))


def head(data: Any) -> segmentlog.Head:
    session, segment, tally = data
    return segmentlog.Head(UUID(session), UUID(segment), tally)


def head_data(head: segmentlog.Head) -> Any:
    return [*ids_data([head.session, head.segment]), head.tally]


def entries_data(found: Any) -> Any:
    return segmentlog.to_json(found) if isinstance(found, list) else repr(found)[:200]


def ids(data: Any) -> Any:
    return list(map(UUID, data)) if isinstance(data, list) else data and UUID(data)


def ids_data(found: Any) -> Any:
    """The JSON of one id, of a list of them, or of None."""
    if isinstance(found, list | tuple):
        return [ids_data(each) for each in found]
    if found is None or isinstance(found, UUID):
        return found and str(found)
    return f"{found!r:.80} (not a UUID)"


def to_json(value: Any) -> Any:
    return segmentlog.to_json(value)


def save(store: Any, op: Any, details: Mapping[str, Any], parts: Mapping[str, Any]) -> None:
    """Writes the entry through the `save_` function of its kind."""
    operations = parts.get("operations", segmentlog)
    where = [store, UUID(op["session"]), UUID(op["segment"])]
    options = {"ts": op["entry"]["ts"]}
    if "expected_count" in op:
        options["expected_count"] = op["expected_count"]
    match saved := entry(op["entry"], details):
        case log.Invoke():
            operations.save_invoke(*where, saved.trigger, **options)
        case log.UserInput():
            operations.save_user_input(*where, saved.segments, saved.extensions, **options)
        case log.SystemItemEntry():
            operations.save_system_item(*where, saved.item, **options)
        case log.TurnEnd():
            operations.save_turn_end(*where, saved.turn_count, **options)
        case log.RunCompleted(interrupted=flag):
            operations.save_run_completed(*where, saved.result, interrupted=flag, **options)
        case log.RunErrored(interrupted=flag):
            operations.save_run_errored(*where, saved.message, interrupted=flag, **options)
        case log.PausedTurnAbandoned():
            operations.save_paused_turn_abandoned(*where, **options)
        case log.ConfigChanged():
            operations.save_config_changed(*where, saved.config, **options)
        case log.LlmUsage():
            operations.save_usage(*where, *segmentlog.replay([saved]).usage_history, **options)
        case _:
            operations.save_extension(*where, saved.domain, saved.payload, **options)


def descend(store: Any, calls: list[str], seconds: int, parts: Mapping[str, Any]) -> list[int]:
    """Where each new segment is listed. The calls choose its id, and all start from one source.

    They work in a session of their own, which is gone afterwards.
    """
    operations, own = parts.get("operations", segmentlog), segmentlog.new_id()
    milliseconds = (int(time.time()) + seconds) * 1000
    source = UUID(f"{milliseconds:012x}7fffbfffffffffffffff")
    arguments: dict[str, list[Any]] = {
        "fork_at": [own, source, 0],
        "create_compacted_segment": [own, source, segmentlog.State()],
        "ensure_head_or_fork": [segmentlog.Head(own, source, 0), segmentlog.State()],
    }
    store.create_segment(own, source, [log.TurnEnd(1, 1)])
    try:
        places = []
        for name in calls:
            head = getattr(operations, name)(store, *arguments[name])
            places.append(list(store.list_segments(own)).index(head.segment))
        return places
    finally:
        store.delete_session(own)


def details(store: Any, directory: Path, symbols: Ids) -> Mapping[str, Any]:
    root = find_root(directory, symbols.uuid("s01"), symbols.uuid("g01"))
    if (dialect := getattr(store, "dialect", "current")) not in DIALECTS:
        raise CannotCheck(f"the store has the unknown dialect {dialect!r}")
    claim = {choices.CLAIM: getattr(store, choices.CLAIM, False) is True}
    return {"dialect": dialect, "root": root, **claim}


def lacks(store: Any, details: Mapping[str, Any]) -> Mapping[str, str]:
    if details["root"] is None:
        return {"damage": "the store does not keep <session>/<segment>.jsonl files"}
    return {} if choices.are_made(details) else choices.OPERATIONS


def _corrupt(error: segmentlog.Corrupt, op: Any, details: Mapping[str, Any]) -> Any:
    outcome = {"error": "corrupt", "line": error.line}
    is_elsewhere = "segment" in op and Path(str(error.path)).name != f"{op['segment']}.jsonl"
    if is_elsewhere and details.get("root") is not None:
        outcome["path"] = "another file than the segment's"
    return outcome


def _error_fields(error: Exception) -> Any:
    if isinstance(error, segmentlog.Corrupt):
        return {"kind": "corrupt", "line": error.line, "path": str(error.path)}
    kinds = _KINDS | {ValueError: "refused", BlockingIOError: "busy"}
    return {"kind": next((kind for cls, kind in kinds.items() if isinstance(error, cls)), "failed")}


def _exception(error: Any, given: Mapping[str, Any]) -> Exception:
    segment: Any = given["head"].segment if "head" in given else given.get("segment")
    match error.kind:
        case "not_found":
            return segmentlog.NotFound(segment)
        case "conflict":
            return segmentlog.Conflict(given.get("expected_count", -1), -1)
        case "unknown_turn":
            return segmentlog.UnknownTurn(segment, given.get("turn", -1))
        case "corrupt":
            path = error.fields.get("path", f"{segment}.jsonl")
            return segmentlog.Corrupt(path, error.fields.get("line"), str(error))
        case "refused":
            return ValueError(str(error))
    unnamed: Exception = error
    return unnamed


ENTRIES, IDS = Codec(entries, entries_data), Codec(ids, ids_data)
HEAD, STATE = Codec(head, head_data), Codec(from_native=to_json)
BINDING = Binding(
    codecs={
        **dict.fromkeys(("session", "segment", "new_session", "new_segment"), Codec(UUID, str)),
        "entry": Codec(entry, to_json),
        "entries": Codec(entries, to_json),
        "items": Codec(items, to_json),
        "state": Codec(state, to_json),
        "record": Codec(trace_record, to_json),
        "head": HEAD,
    },
    errors={segmentlog.Corrupt: _corrupt, **_KINDS},
    details=details,
    lacks=lacks,
    symbols=Ids,
    wire=Wire(
        error_fields=_error_fields,
        exception=_exception,
        attributes={"dialect": "current", choices.CLAIM: False},
    ),
)
