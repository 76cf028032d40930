"""The checkpoints of a chat, as a run puts them."""

from typing import Any

from sessioncheck.contracts.langgraph.spelling import checkpoint_id, config, timestamp


def put_messages(
    saver: Any, kept: Any, thread: str, id: str, messages: list[str], ns: str = ""
) -> None:
    """A run reads the newest checkpoint once. Each that it puts has the whole list of messages."""
    if (held := kept.get((thread, ns))) is None and (found := saver.get_tuple(config(thread, ns))):
        held = found.config, found.checkpoint, found.metadata["step"]
    nothing: Any = {"channel_values": {}, "channel_versions": {}}
    where, old, step = held or (config(thread, ns), nothing, -2)
    values, versions = old["channel_values"], old["channel_versions"]
    new_versions = {"messages": saver.get_next_version(max(versions.values(), default=None), None)}
    checkpoint = {
        "v": 4,
        "id": checkpoint_id(id),
        "ts": timestamp(id),
        "channel_values": values | {"messages": [*values.get("messages", ()), *messages]},
        "channel_versions": versions | new_versions,
        "versions_seen": {"__input__": {}, "agent": dict(versions)},
        "pending_sends": [],
        "updated_channels": ["messages"],
    }
    metadata: Any = {"source": "loop" if held else "input", "step": step + 1, "parents": {}}
    kept[thread, ns] = saver.put(where, checkpoint, metadata, new_versions), checkpoint, step + 1
