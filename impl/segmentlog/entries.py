"""Log entries: one per line. `ts` is in Unix milliseconds, and replay ignores it."""

from typing import Literal, TypeAlias
from uuid import UUID

from segmentlog.fields import I32, U32, U64, Json, Tagged, Value, always_written
from segmentlog.inputs import Part
from segmentlog.items import Item
from segmentlog.system import SystemItem

__all__ = [
    "AssistantItem",
    "Config",
    "ConfigChanged",
    "Entry",
    "Extension",
    "InputExtension",
    "Invoke",
    "LlmUsage",
    "Origin",
    "PausedTurnAbandoned",
    "RunCompleted",
    "RunErrored",
    "SegmentStart",
    "SystemItemEntry",
    "ToolResultEntry",
    "TurnEnd",
    "UserInput",
]

Trigger: TypeAlias = Literal[
    "user_send", "notify", "worker_event", "pod_event", "system_reminder", "wakeup"
]
RunResult: TypeAlias = Literal["finished", "paused", "limit_reached", "yielded"]


class Config(Value, frozen=True, omit_defaults=False, kw_only=True):
    """Model settings. The two floats are stored with 32 bits."""

    max_tokens: U32 | None = None
    temperature: float | None = None
    top_p: float | None = None
    top_k: U32 | None = None
    stop_sequences: tuple[str, ...] = ()
    reasoning: str | I32 | None = None


class Origin(Value, frozen=True):
    segment_id: UUID
    at_turn_index: U64


class SegmentStart(Tagged, frozen=True, tag="segment_start", kw_only=True):
    """A header. `user_segments` holds the typed parts of the history's last user messages."""

    ts: U64
    session_id: UUID
    system_prompt: str | None = always_written(None)
    config: Config
    history: tuple[Item, ...]
    forked_from: Origin | None = None
    compacted_from: Origin | None = None
    user_segments: tuple[tuple[Part, ...], ...] | None = None


class Invoke(Tagged, frozen=True, tag="invoke"):
    ts: U64
    trigger: Trigger


class InputExtension(Value, frozen=True):
    domain: str
    payload: Json


class UserInput(Tagged, frozen=True, tag="user_input"):
    ts: U64
    segments: tuple[Part, ...]
    extensions: tuple[InputExtension, ...] = ()


class AssistantItem(Tagged, frozen=True, tag="assistant_item"):
    ts: U64
    item: Item


class ToolResultEntry(Tagged, frozen=True, tag="tool_result"):
    ts: U64
    item: Item


class SystemItemEntry(Tagged, frozen=True, tag="system_item"):
    ts: U64
    item: SystemItem


class TurnEnd(Tagged, frozen=True, tag="turn_end"):
    ts: U64
    turn_count: U64


class RunCompleted(Tagged, frozen=True, tag="run_completed"):
    ts: U64
    interrupted: bool
    result: RunResult


class RunErrored(Tagged, frozen=True, tag="run_errored"):
    ts: U64
    interrupted: bool
    message: str


class PausedTurnAbandoned(Tagged, frozen=True, tag="paused_turn_abandoned"):
    ts: U64


class ConfigChanged(Tagged, frozen=True, tag="config_changed"):
    ts: U64
    config: Config


class LlmUsage(Tagged, frozen=True, tag="llm_usage"):
    ts: U64
    history_len: U64
    input_total_tokens: U64
    cache_read_tokens: U64
    cache_write_tokens: U64
    output_tokens: U64


class Extension(Tagged, frozen=True, tag="extension"):
    ts: U64
    domain: str
    payload: Json


Entry: TypeAlias = (
    SegmentStart
    | Invoke
    | UserInput
    | AssistantItem
    | ToolResultEntry
    | SystemItemEntry
    | TurnEnd
    | RunCompleted
    | RunErrored
    | PausedTurnAbandoned
    | ConfigChanged
    | LlmUsage
    | Extension
)
