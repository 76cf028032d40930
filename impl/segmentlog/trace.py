"""Trace entries: diagnostics kept beside a log, which the store never reads back."""

from typing import Literal, TypeAlias

from segmentlog.fields import U64, Json, Value, always_written

__all__ = ["Lifecycle", "StreamEvent", "TraceEntry"]


class Lifecycle(Value, frozen=True, kw_only=True):
    ts: U64
    turn: U64
    llm_call: U64 | None = None
    kind: Literal["lifecycle"] = always_written("lifecycle")
    label: str
    data: Json = None


class StreamEvent(Value, frozen=True, kw_only=True):
    """`event` is the provider's event as JSON, such as `{"Status": {"status": "Started"}}`."""

    ts: U64
    turn: U64
    llm_call: U64 | None = None
    kind: Literal["stream_event"] = always_written("stream_event")
    event: Json


TraceEntry: TypeAlias = Lifecycle | StreamEvent
