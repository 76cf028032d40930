"""How a trace spells ids and checkpoints, and how a saver has them."""

import functools
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

from sessioncheck.contracts.langgraph.objects import as_json

_START = datetime(2025, 6, 1, tzinfo=UTC)
#: `_START`, in the tenths of a microsecond that a UUID counts from 1582.
_START_TICKS = 139_680_288_000_000_000
#: The microseconds from `c1` to `c2`. `c1.0`, `c1.1` and so on come one apart.
_APART = 200_000
#: All the fields that a trace puts in metadata. A saver may add fields of its own.
_METADATA = (
    *("source", "step", "parents", "run_id", "author", "score", "approved", "extra"),
    *("user_id", "app.version"),
)


def _microseconds(id: str) -> int:
    first, _, second = id[1:].partition(".")
    return int(first) * _APART + int(second or -1) + 1


@functools.lru_cache(maxsize=4096)
def checkpoint_id(id: str) -> str:
    """A UUID of version 6, as LangGraph makes them."""
    ticks = f"{_START_TICKS + 10 * _microseconds(id):015x}"
    return str(uuid.UUID(f"{ticks[:12]}6{ticks[12:]}8000{ticks[:2:-1]}"))


def short_id(real: Any) -> Any:
    """The trace's spelling of a checkpoint id. An id that no trace has made stays as it is."""
    try:
        digits = uuid.UUID(real).hex
    except (ValueError, TypeError, AttributeError):
        return real
    first, second = divmod((int(digits[:12] + digits[13:16], 16) - _START_TICKS) // 10, _APART)
    id = f"c{first}.{second - 1}" if second else f"c{first}"
    return id if first >= 0 and checkpoint_id(id) == real else real


def timestamp(id: str, ts: str | None = None) -> str:
    """With `ts="earlier"`, it is before that of any older checkpoint: the clock was set back."""
    since = timedelta(microseconds=_microseconds(id))
    return (_START - since if ts == "earlier" else _START + since).isoformat()


def task_id(task: int) -> str:
    """Task 0 is LangGraph's null task, which stands for the caller."""
    return str(uuid.UUID(int=task))


def config(thread: str, ns: str | None = None, id: str | None = None) -> Any:
    fields = {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": id and checkpoint_id(id)}
    return {"configurable": {name: value for name, value in fields.items() if value is not None}}


def config_of_a_run(where: Any, given: Any, parents: Any) -> Any:
    """The config with the application's values, and the checkpoints of the graphs above."""
    metadata = {name: value for name, value in given.items() if name != "user_id"}
    fields = where["configurable"] | {name: given[name] for name in given.keys() - metadata.keys()}
    if parents:
        fields["checkpoint_map"] = dict(parents)
    return {"configurable": fields} | ({"metadata": metadata} if metadata else {})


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
        "metadata": _shown_metadata(found.metadata),
        "pending_writes": shown_writes(found.pending_writes or []),
    }
    if checkpoint.get("v") != 4:
        answer["v"] = checkpoint.get("v")
    return answer | _odd_time(id, checkpoint.get("ts"))


def _shown_metadata(metadata: Any) -> Any:
    known: Any = {
        name: value.replace("\0", "") if isinstance(value, str) else value
        for name, value in metadata.items()
        if name in _METADATA
    }
    if isinstance(known.get("parents"), dict):
        known["parents"] = {ns: short_id(id) for ns, id in known["parents"].items()}
    return known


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
