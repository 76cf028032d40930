"""The `adk` contract: google-adk's session services."""

from collections.abc import Mapping
from typing import ClassVar

from sessioncheck.compare import Json
from sessioncheck.contracts.service import pools, properties
from sessioncheck.contracts.service.framework import Framework
from sessioncheck.contracts.service.syntax import AdkSyntax
from sessioncheck.script import Syntax

_COMPACTION = {
    "start_timestamp": 1.5,
    "end_timestamp": 2.5,
    "compacted_content": {"role": "model", "parts": [{"text": "so far"}]},
}


class Adk(Framework):
    name = "adk"
    properties = properties.ADK
    foreign = frozenset(
        {"save", "set_state", "store_memory", "search_memory"}
        | {"summarise", "read_history", "read_summary", "ask_summary"}
    )
    extras: ClassVar[Mapping[str, Json]] = {
        **pools.GENAI_EXTRAS,
        "model_version": "some",
        "finish_reason": "STOP",
        "avg_logprobs": -0.25,
        "input_transcription": {"text": "tea"},
        "actions": pools.GENAI_EXTRAS["actions"]
        | {"compaction": _COMPACTION, "agent_state": {"step": 1}, "end_of_agent": True},
    }

    def syntax(self) -> Syntax:
        return AdkSyntax()


CONTRACT = Adk
