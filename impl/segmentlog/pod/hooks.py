"""What hooks see and answer. All that they see is immutable, so they cannot change the context."""

from collections.abc import Callable
from typing import Any

from attrs import frozen

from segmentlog.pod.protocols import ToolOutput


@frozen
class PromptSubmitInfo:
    input_text: str
    turn_index: int


@frozen
class PreRequestInfo:
    item_count: int
    #: None unless the pod has a threshold.
    estimated_tokens: int | None
    turn_index: int
    tool_calls_this_turn: int


@frozen
class ToolCallSummary:
    call_id: str
    tool_name: str
    #: Parsed JSON, with read-only mappings for objects and tuples for arrays.
    arguments: Any


@frozen
class ToolResultSummary:
    call_id: str
    tool_name: str
    is_error: bool
    #: Without its attachments.
    output: ToolOutput


@frozen
class TurnEndInfo:
    turn_index: int
    tool_calls_count: int
    final_text_preview: str


@frozen
class AbortInfo:
    reason: str


@frozen
class Cancel:
    """End the run, and roll it back if the model has done nothing yet."""

    reason: str


@frozen
class Yield:
    """End the run before the request. It can be resumed."""


@frozen
class Deny:
    """Skip the tool, and give the model an error result with this reason."""

    reason: str


@frozen
class Abort:
    """End the run as an error."""

    reason: str


@frozen
class Pause:
    """End the run here. It can be resumed."""


class Hook:
    """Override any of these. None means "go on"; after any other answer, no later hook runs."""

    def on_prompt_submit(self, info: PromptSubmitInfo) -> Cancel | None:
        return None

    def pre_llm_request(
        self, info: PreRequestInfo, remind: Callable[[str], None]
    ) -> Cancel | Yield | None:
        """`remind` asks for a system message, which the pod logs if every hook goes on."""
        return None

    def pre_tool_call(self, info: ToolCallSummary) -> Deny | Abort | Pause | None:
        return None

    def post_tool_call(self, info: ToolResultSummary) -> Abort | None:
        return None

    def on_turn_end(self, info: TurnEndInfo) -> Pause | None:
        return None

    def on_abort(self, info: AbortInfo) -> None:
        """Every hook hears of a run that was cancelled or failed."""
