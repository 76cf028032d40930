"""How a trace spells ids, values and checkpoints, and how a saver has them.

A value that is not JSON is an object with one field, such as `{"$bytes": "00ff"}`.
"""

import functools
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

_START = datetime(2025, 6, 1, tzinfo=UTC)
#: The same moment, in the tenths of a microsecond that a UUID counts from 1582.
_START_TICKS = 139_680_288_000_000_000
#: The microseconds from `c1` to `c2`. `c1.0`, `c1.1` and so on come one apart.
_APART = 200_000
#: All that a trace puts there. A saver may add fields of its own.
_METADATA = ("source", "step", "parents", "run_id", "author", "score", "approved", "extra")
_FIELDS_OF_A_MESSAGE = ("type", "content", "id", "tool_calls")


def _microseconds(id: str) -> int:
    first, _, second = id[1:].partition(".")
    return int(first) * _APART + int(second or -1) + 1


@functools.lru_cache(maxsize=4096)
def checkpoint_id(id: str) -> str:
    """A UUID of version 6, as LangGraph makes them."""
    ticks = f"{_START_TICKS + 10 * _microseconds(id):015x}"
    return str(uuid.UUID(f"{ticks[:12]}6{ticks[12:]}8000{ticks[:2:-1]}"))


def short_id(real: Any) -> Any:
    """One that no trace has made stays as it is."""
    try:
        digits = uuid.UUID(real).hex
    except (ValueError, TypeError, AttributeError):
        return real
    first, second = divmod((int(digits[:12] + digits[13:16], 16) - _START_TICKS) // 10, _APART)
    id = f"c{first}.{second - 1}" if second else f"c{first}"
    return id if first >= 0 and checkpoint_id(id) == real else real


def timestamp(id: str, ts: str | None = None) -> str:
    """It is "earlier" than that of any older checkpoint if the clock has been set back."""
    since = timedelta(microseconds=_microseconds(id))
    return (_START - since if ts == "earlier" else _START + since).isoformat()


def task_id(task: int) -> str:
    """Task 0 is LangGraph's null task, which stands for the caller."""
    return str(uuid.UUID(int=task))


def config(thread: str, ns: str | None = None, id: str | None = None) -> Any:
    fields = {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": id and checkpoint_id(id)}
    return {"configurable": {name: value for name, value in fields.items() if value is not None}}


def as_value(data: Any) -> Any:
    if isinstance(data, list):
        return [as_value(each) for each in data]
    if not isinstance(data, dict):
        return data
    match data:
        case {"$bytes": digits}:
            return bytes.fromhex(digits)
        case {"$datetime": text}:
            return datetime.fromisoformat(text)
        case {"$set": members}:
            return set(members)
        case {"$uuid": text}:
            return uuid.UUID(text)
        case {"$numbered": pairs}:
            return dict(pairs)
        case {"$message": fields}:
            from langchain_core.messages import AIMessage

            return AIMessage(**as_value(fields))
    return {name: as_value(field) for name, field in data.items()}


def as_json(value: Any) -> Any:
    if isinstance(value, list):
        return [as_json(each) for each in value]
    if isinstance(value, dict):
        if any(type(name) is int for name in value):
            return {"$numbered": sorted(map(list, value.items()), key=str)}
        return {name: as_json(field) for name, field in value.items()}
    if isinstance(value, bytes):
        return {"$bytes": value.hex()}
    if isinstance(value, datetime):
        return {"$datetime": value.isoformat()}
    if isinstance(value, set):
        return {"$set": sorted(value, key=str)}
    if isinstance(value, uuid.UUID):
        return {"$uuid": str(value)}
    if type(value).__name__ == "AIMessage":
        return {"$message": {name: as_json(getattr(value, name)) for name in _FIELDS_OF_A_MESSAGE}}
    return value


def shown(found: Any) -> Any:
    """A `CheckpointTuple` as the model has it. A field that is as it must be is left out."""
    if found is None:
        return None
    where, checkpoint = found.config["configurable"], found.checkpoint
    thread, ns, id = where["thread_id"], where.get("checkpoint_ns", ""), short_id(checkpoint["id"])
    versions, seen = _ranked(checkpoint["channel_versions"], checkpoint.get("versions_seen", {}))
    answer = {
        "thread": thread,
        "ns": ns,
        "id": id if where.get("checkpoint_id") == checkpoint["id"] else [id, where],
        "parent": id_in(found.parent_config, thread, ns),
        "channel_values": as_json(checkpoint["channel_values"]),
        "channel_versions": versions,
        "versions_seen": seen,
        "metadata": {
            name: value.replace("\0", "") if isinstance(value, str) else value
            for name, value in found.metadata.items()
            if name in _METADATA
        },
        "pending_writes": shown_writes(found.pending_writes or []),
    }
    if checkpoint.get("v") != 4:
        answer["v"] = checkpoint.get("v")
    return answer | _odd_time(id, checkpoint.get("ts"))


def shown_writes(writes: Any) -> Any:
    return [[_task(task), channel, as_json(value)] for task, channel, value in writes]


def id_in(link: Any, thread: str, ns: str) -> Any:
    """The id that a config names or, if it leads to another thread or namespace, all of it."""
    if not link:
        return None
    where = link["configurable"]
    is_here = (where.get("thread_id"), where.get("checkpoint_ns", "")) == (thread, ns)
    return short_id(where["checkpoint_id"]) if is_here and where.get("checkpoint_id") else where


def _task(real: Any) -> Any:
    try:
        return uuid.UUID(real).int
    except (ValueError, TypeError, AttributeError):
        return real


def _ranked(versions: Any, seen: Any) -> Any:
    """A graph only ever compares versions, so each is shown as its rank."""
    try:
        every = sorted({*versions.values(), *(v for each in seen.values() for v in each.values())})
    except TypeError:
        return versions, seen

    def ranks(of: Any) -> Any:
        return {channel: every.index(version) + 1 for channel, version in of.items()}

    return ranks(versions), {node: ranks(each) for node, each in seen.items()}


def _odd_time(id: Any, ts: Any) -> Any:
    try:
        moment = datetime.fromisoformat(ts).astimezone(UTC).isoformat()
        return {timestamp(id, "earlier"): {"ts": "earlier"}, timestamp(id): {}}[moment]
    except (ValueError, TypeError, KeyError):
        return {"ts": ts}
