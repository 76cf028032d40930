"""An agent loop whose live state is always the replay of its log. See `docs/pod.md`."""

from segmentlog.pod.hooks import (
    Abort,
    AbortInfo,
    Cancel,
    Deny,
    Hook,
    Pause,
    PreRequestInfo,
    PromptSubmitInfo,
    ToolCallSummary,
    ToolResultSummary,
    TurnEndInfo,
    Yield,
)
from segmentlog.pod.outcomes import Outcome, Refused
from segmentlog.pod.pod import Pod
from segmentlog.pod.protocols import Model, Request, Summariser, Tokens, Tool, ToolOutput

__all__ = [
    "Abort",
    "AbortInfo",
    "Cancel",
    "Deny",
    "Hook",
    "Model",
    "Outcome",
    "Pause",
    "Pod",
    "PreRequestInfo",
    "PromptSubmitInfo",
    "Refused",
    "Request",
    "Summariser",
    "Tokens",
    "Tool",
    "ToolCallSummary",
    "ToolOutput",
    "ToolResultSummary",
    "TurnEndInfo",
    "Yield",
]
