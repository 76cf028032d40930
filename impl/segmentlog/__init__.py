"""An append-only store for agent conversations, as JSON lines in segments.

The kinds of entry are in `segmentlog.entries`, typed input in `segmentlog.inputs`, system items
in `segmentlog.system` and trace records in `segmentlog.trace`. The session service is
`segmentlog.service`. Other modules are internal.
"""

from segmentlog import entries, inputs, system, trace
from segmentlog.backends.memory import MemoryStore
from segmentlog.backends.redis import RedisStore
from segmentlog.backends.sqlite import SqliteStore
from segmentlog.codec.encode import from_json, to_json
from segmentlog.entries import Config, Entry
from segmentlog.errors import (
    Conflict,
    Corrupt,
    DialectWarning,
    InvalidEntry,
    NotFound,
    StoreError,
    UnknownTurn,
)
from segmentlog.fs.store import FsStore
from segmentlog.ids import new_id
from segmentlog.items import Image, Item, Message, Reasoning, Refusal, Text, ToolCall, ToolResult
from segmentlog.operations import (
    create,
    create_compacted_segment,
    ensure_head_or_fork,
    fork,
    fork_at,
    restore,
    restore_by_segment,
)
from segmentlog.saving import (
    save_config_changed,
    save_delta,
    save_extension,
    save_invoke,
    save_paused_turn_abandoned,
    save_run_completed,
    save_run_errored,
    save_system_item,
    save_turn_end,
    save_usage,
    save_user_input,
)
from segmentlog.state import Head, State, Usage, replay
from segmentlog.store import Store

__all__ = [
    "Config",
    "Conflict",
    "Corrupt",
    "DialectWarning",
    "Entry",
    "FsStore",
    "Head",
    "Image",
    "InvalidEntry",
    "Item",
    "MemoryStore",
    "Message",
    "NotFound",
    "Reasoning",
    "RedisStore",
    "Refusal",
    "SqliteStore",
    "State",
    "Store",
    "StoreError",
    "Text",
    "ToolCall",
    "ToolResult",
    "UnknownTurn",
    "Usage",
    "create",
    "create_compacted_segment",
    "ensure_head_or_fork",
    "entries",
    "fork",
    "fork_at",
    "from_json",
    "inputs",
    "new_id",
    "replay",
    "restore",
    "restore_by_segment",
    "save_config_changed",
    "save_delta",
    "save_extension",
    "save_invoke",
    "save_paused_turn_abandoned",
    "save_run_completed",
    "save_run_errored",
    "save_system_item",
    "save_turn_end",
    "save_usage",
    "save_user_input",
    "system",
    "to_json",
    "trace",
]
