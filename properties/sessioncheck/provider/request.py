"""A request to a model and its answer, in no provider's words."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

Json = Mapping[str, Any]
DialectName = Literal["chat", "responses", "anthropic", "gemini"]
Role = Literal["system", "user", "assistant", "tool"]


@dataclass(frozen=True)
class ToolCall:
    #: Empty if the request gives none, which only Gemini allows.
    id: str
    name: str
    #: Parsed JSON, or the text itself if it is no JSON.
    arguments: Any


@dataclass(frozen=True)
class ToolResult:
    call_id: str
    text: str
    #: Only Gemini names the tool in a result.
    name: str = ""


@dataclass(frozen=True)
class Message:
    """Calls are in an `assistant` message, and each result is in a `tool` message of its own."""

    role: Role
    text: str = ""
    calls: tuple[ToolCall, ...] = ()
    results: tuple[ToolResult, ...] = ()


@dataclass(frozen=True)
class Tool:
    name: str
    schema: Json


@dataclass(frozen=True)
class Reply:
    """A text, or calls."""

    text: str = ""
    calls: tuple[ToolCall, ...] = ()


@dataclass(frozen=True)
class Request:
    dialect: DialectName
    #: The instructions before the conversation. Later ones are messages with the role `system`.
    system: str = ""
    #: All that the model sees, so also what a request only refers to by an id.
    messages: tuple[Message, ...] = ()
    tools: tuple[Tool, ...] = ()
    streamed: bool = False
    #: The schema that the answer's text must follow. An empty one asks for any JSON.
    answer_schema: Json | None = None
    #: The one tool that the request leaves the model no choice but to call.
    forced_tool: str | None = None
    #: How many calls the request allows in one reply, if it sets a limit: none, or one.
    most_calls: int | None = None
    #: Whether the agent asks for its own ends, such as a summary, and not to answer the user.
    own: bool = False
    #: Why the provider would refuse the request. Then it has no reply.
    refusal: str | None = None
    reply: Reply | None = None

    @property
    def structured(self) -> bool:
        return self.answer_schema is not None or self.forced_tool is not None

    @property
    def text(self) -> str:
        """All that the model reads but the ids and the offered tools, to look for tokens in."""
        parts = [self.system]
        for message in self.messages:
            parts.append(message.text)
            parts += [f"{call.name} {call.arguments}" for call in message.calls]
            parts += [result.text for result in message.results]
        return "\n".join(part for part in parts if part)


@dataclass(frozen=True)
class Trouble:
    """What goes wrong in place of an answer: `Trouble(status=500)` or `Trouble(cut=True)`.

    The clients of OpenAI and Anthropic send a request again after 408, 409, 429, a 5xx or a cut
    body. The agent only sees such a trouble if every attempt meets it.
    """

    status: int | None = None
    #: The connection ends in the middle of the stream, or of the body.
    cut: bool = False

    def __post_init__(self) -> None:
        if self.cut == (self.status is not None):
            raise ValueError("a Trouble is either an error status or a cut")
        if self.status is not None and not 400 <= self.status <= 599:
            raise ValueError(f"{self.status} is no error status")
