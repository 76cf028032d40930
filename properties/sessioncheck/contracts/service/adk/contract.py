"""Binds the operations of a session service to google-adk."""

from sessioncheck.contracts.service import native as common
from sessioncheck.contracts.service import properties
from sessioncheck.contracts.service.adk import native
from sessioncheck.contracts.service.events import is_spelled_as_dumped
from sessioncheck.contracts.service.operations import declare
from sessioncheck.contracts.service.values import GENAI_EXTRAS, GENAI_PARTS, Event
from sessioncheck.spec import Binding

_COMPACTION = {
    "start_timestamp": 1.5,
    "end_timestamp": 2.5,
    "compacted_content": {"role": "model", "parts": [{"text": "so far"}]},
}
_EXTRAS = {
    **GENAI_EXTRAS,
    "model_version": "some",
    "finish_reason": "STOP",
    "avg_logprobs": -0.25,
    "input_transcription": {"text": "tea"},
    "actions": GENAI_EXTRAS["actions"]
    | {"compaction": _COMPACTION, "agent_state": {"step": 1}, "end_of_agent": True},
}

CONTRACT = declare(
    "adk",
    properties.ADK,
    lambda name: getattr(native, name, None) or getattr(common, name, None),
    Binding(
        is_async=True,
        methods=["create_session", "get_session", "append_event", "flush"],
        leaves_out={"save", "set_state", "store_memory", "search_memory"}
        | {"summarise", "read_history", "read_summary", "ask_summary"},
        errors={Exception: common.outcome_of},
        wrap=native.opened,
        lacks=native.lacks,
        imports=["google.adk.events", "google.adk.sessions"],
    ),
    Event(_EXTRAS, GENAI_PARTS, lambda event: is_spelled_as_dumped(native.event_class(), event)),
    lenient=True,
)
