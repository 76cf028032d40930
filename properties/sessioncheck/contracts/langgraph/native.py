"""The calls on a saver, made as a graph makes them."""

import copy
import json
import re
import threading
from collections.abc import Sequence
from typing import Any

from sessioncheck.contracts.langgraph.objects import as_json, as_value, with_our_classes
from sessioncheck.contracts.langgraph.spelling import (
    checkpoint_id,
    config,
    config_of_a_run,
    id_in,
    short_id,
    shown,
    shown_writes,
    task_id,
    timestamp,
)

_SPECIAL = ("__error__", "__scheduled__", "__interrupt__", "__resume__")


class SerializerLosesValue(Exception):
    """LangGraph's default serializer does not give the value back, so a saver need not."""


def put(
    saver: Any,
    kept: Any,
    thread: str,
    id: str,
    values: Any,
    ns: str = "",
    parent: str | None = None,
    emptied: Sequence[str] = (),
    metadata: Any = None,
    ts: str | None = None,
    source: str | None = None,
    parents: Any = None,
    from_config: Any = None,
    scribble: bool = False,
) -> Any:
    """Reads a checkpoint, and puts its child. An id that is there already is sent again."""
    _require_round_trip(saver, [*values.values(), metadata])
    base = saver.get_tuple(config(thread, ns))
    is_newest = base is None or base.checkpoint["id"] < checkpoint_id(id)
    if (id in kept or not is_newest) and (known := saver.get_tuple(config(thread, ns, id))):
        return _put_again(saver, known, thread, ns)
    kept[id] = True
    is_older = parent is not None and checkpoint_id(parent) < checkpoint_id(id)
    named = saver.get_tuple(config(thread, ns, parent)) if is_older else None
    if not is_newest:
        older = (
            t for t in saver.list(config(thread, ns)) if t.checkpoint["id"] < checkpoint_id(id)
        )
        base = max(older, key=lambda each: str(each.checkpoint["id"]), default=None)
    base = named or base
    old = base.checkpoint if base else {"channel_values": {}, "channel_versions": {}}
    highest = max(old["channel_versions"].values(), default=None)
    version = saver.get_next_version(highest, None)
    if highest is not None and not version > highest:
        return f"get_next_version gave {version!r} after {highest!r}"
    new_versions = dict.fromkeys(sorted({*values, *emptied}), version)
    inherited = {name: v for name, v in old["channel_values"].items() if name not in emptied}
    checkpoint = {
        "v": 4,
        "id": checkpoint_id(id),
        "ts": timestamp(id, ts),
        "channel_values": inherited | as_value(values),
        "channel_versions": old["channel_versions"] | new_versions,
        "versions_seen": {"__input__": {}, "agent": dict(old["channel_versions"])},
        "pending_sends": [],
        "updated_channels": list(new_versions),
    }
    above = {name: checkpoint_id(each) for name, each in (parents or {}).items()}
    usual: Any = {
        "source": source or ("fork" if named else "loop" if base else "input"),
        "step": base.metadata["step"] + 1 if base else -1,
        "parents": above,
    }
    if source == "absent":  # as in the checkpoint that a graph puts only to hang writes on
        usual = {"step": usual["step"]}
    parent, metadata = short_id(old["id"]) if base else None, metadata or {}
    only_there = {name: v for name, v in (from_config or {}).items() if name not in metadata}
    where = config_of_a_run(config(thread, ns, parent), only_there, above)
    given = [where, checkpoint, usual | metadata, new_versions]
    before = copy.deepcopy(given) if scribble else given
    answer = {"id": id_in(saver.put(*given), thread, ns), "parent": parent}
    return _scribbled_after(answer, given, before) if scribble else answer


def _put_again(saver: Any, known: Any, thread: str, ns: str) -> Any:
    checkpoint, parent = known.checkpoint, id_in(known.parent_config, thread, ns)
    versions = checkpoint["channel_versions"]
    new = {name: versions[name] for name in checkpoint.get("updated_channels") or versions}
    answer = saver.put(config(thread, ns, parent), checkpoint, known.metadata, new)
    return {"id": id_in(answer, thread, ns), "parent": parent}


def put_writes(
    saver: Any,
    thread: str,
    id: str,
    task: int,
    writes: Any,
    ns: str = "",
    path: str | None = None,
    scribble: bool = False,
) -> Any:
    _require_round_trip(saver, [write["value"] for write in writes])
    batch = [
        (w["channel"], _unserialisable(saver) if "unserialisable" in w else as_value(w["value"]))
        for w in as_sent(writes)
    ]
    given = [config(thread, ns, id), batch, task_id(task), *([] if path is None else [path])]
    before = copy.deepcopy(given) if scribble else given
    if batch:  # a graph never sends an empty batch
        saver.put_writes(*given)
    return _scribbled_after(None, given, before) if scribble else None


def as_sent(writes: Any) -> Any:
    """Of several writes to one special channel, a graph sends the last."""
    last = {write["channel"]: at for at, write in enumerate(writes)}
    return [
        write
        for at, write in enumerate(writes)
        if write["channel"] not in _SPECIAL or last[write["channel"]] == at
    ]


def get_tuple(
    saver: Any, thread: str, ns: str | None = None, id: str | None = None, scribble: bool = False
) -> Any:
    """`get_state` leaves the root's namespace out of the config, unless it names a checkpoint."""
    found = saver.get_tuple(config(thread, ns or ("" if id else None), id))
    return _scribbled_after(shown(found), found, found) if scribble else shown(found)


def updated_channels(saver: Any, thread: str, id: str, ns: str = "") -> Any:
    found = saver.get_tuple(config(thread, ns, id))
    return found and found.checkpoint.get("updated_channels")


def list_checkpoints(
    saver: Any,
    thread: str | None = None,
    ns: str | None = "",
    id: str | None = None,
    filter: Any = None,
    before: str | None = None,
    limit: int | None = None,
    bare_before: bool = False,
    scribble: bool = False,
) -> Any:
    """The order across threads and namespaces is free, so each one's are put together."""
    bound = None if before is None else config(thread or "", ns or "", before)
    if before and bare_before:  # as when a graph goes back into a subgraph
        bound = {"configurable": {"checkpoint_id": checkpoint_id(before)}}
    where = None if thread is None else config(thread, ns, id)
    found = saver.list(where, filter=filter, before=bound, limit=limit)
    listing = sorted(map(shown, found), key=lambda each: (str(each["thread"]), str(each["ns"])))
    return _scribbled_after(listing, found, found) if scribble else listing


def channel_history(
    saver: Any, thread: str, channels: list[str], ns: str = "", id: str | None = None
) -> Any:
    found = saver.get_delta_channel_history(config=config(thread, ns, id), channels=channels)
    return {
        channel: as_json(dict(history)) | {"writes": shown_writes(history["writes"])}
        for channel, history in found.items()
    }


def delete_thread(saver: Any, thread: str) -> None:
    saver.delete_thread(thread)


def values_left_behind(saver: Any) -> Any:
    """Deletes a thread, and puts a checkpoint that has the old versions and none of the values."""
    thread = "deleted-thread"
    put(saver, {}, thread, "c0", {"messages": ["secret"]})
    old = saver.get_tuple(config(thread, ""))
    saver.delete_thread(thread)
    try:
        saver.put(config(thread, ""), old.checkpoint | {"channel_values": {}}, old.metadata, {})
        return saver.get_tuple(config(thread, "")).checkpoint["channel_values"]
    except Exception:  # it has noticed that they are gone
        return {}
    finally:
        saver.delete_thread(thread)


def copy_thread(saver: Any, thread: str, to: str) -> None:
    if thread != to and not saver.list(config(to), filter=None, before=None, limit=1):
        saver.copy_thread(thread, to)


def prune(saver: Any, thread: str, strategy: str | None = None) -> None:
    prune_many(saver, [thread], strategy)


def prune_many(saver: Any, threads: list[str], strategy: str | None = None) -> None:
    saver.prune(threads, **({"strategy": strategy} if strategy else {}))


def delete_for_runs(saver: Any, runs: list[str]) -> None:
    saver.delete_for_runs(runs)


def _require_round_trip(saver: Any, values: list[Any]) -> None:
    """Savers serialise a value by itself, or within its checkpoint."""
    if getattr(saver, "runs_in_node", False):  # where the driver asks JavaScript's serializer
        return
    from langgraph.checkpoint.base import BaseCheckpointSaver

    serde = with_our_classes(BaseCheckpointSaver()).serde
    for data in (*values[:100], {"values": values}):
        try:
            back = as_json(serde.loads_typed(serde.dumps_typed(as_value(data))))
            round_trips = json.dumps(back, sort_keys=True) == json.dumps(data, sort_keys=True)
        except Exception:
            round_trips = False
        if not round_trips:
            raise SerializerLosesValue


def _unserialisable(saver: Any) -> Any:
    """A value on which the saver's serializer fails."""
    lock = threading.Lock()
    if serde := getattr(saver, "serde", None):
        try:
            serde.dumps_typed(lock)
        except Exception:
            return lock
    raise SerializerLosesValue


def _scribbled_after(answer: Any, held: Any, before: Any) -> Any:
    """Changes every dictionary and list that the caller holds."""
    answer = copy.deepcopy(answer) if held == before else "the saver changed what it was given"
    pending = [held]
    for each in pending:
        if isinstance(each, dict):
            pending += each.values()
            each.clear()
        elif isinstance(each, list | tuple):
            pending += each
            if isinstance(each, list):
                each.clear()
    return answer


def outcome_of(error: Exception, op: Any) -> Any:
    """The model's name for an error, if it has one."""
    kind = vars(error).get("kind")  # a driver's
    if isinstance(error, SerializerLosesValue) or kind == "refused":
        return {"error": "refused"}
    if op["op"] in ("prune", "prune_many") and isinstance(error, NotImplementedError):
        return {"error": "refused"}
    name = type(error).__name__
    if op["op"] == "put" and (kind == "duplicate" or re.search("Integrity|Unique|Duplicate", name)):
        return {"error": "duplicate"}
    if op["op"] == "list_all" or op.get("ns", "") is None:
        if isinstance(error, NotImplementedError | ValueError):
            return {"error": "unsupported"}
        if isinstance(error, TypeError | KeyError | AttributeError) or name == "TypeError":
            return {"error": "unforeseen"}
    return None
