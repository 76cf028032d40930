"""The items that make up a conversation's history."""

from typing import Literal, TypeAlias

from segmentlog.fields import Base64, Tagged

Role: TypeAlias = Literal["user", "assistant", "system"]


class Text(Tagged, frozen=True, tag="text"):
    text: str


class Refusal(Tagged, frozen=True, tag="refusal"):
    refusal: str


class Message(Tagged, frozen=True, tag="message"):
    role: Role
    content: tuple[Text | Refusal, ...]

    @classmethod
    def of(cls, role: Role, text: str) -> "Message":
        """A message with one text part."""
        return cls(role, (Text(text),))

    @property
    def text(self) -> str:
        """The parts joined, refusals included."""
        return "".join(p.text if isinstance(p, Text) else p.refusal for p in self.content)


class ToolCall(Tagged, frozen=True, tag="tool_call"):
    call_id: str
    name: str
    arguments: str


class Image(Tagged, frozen=True, tag="image"):
    mime_type: str
    data: Base64


class ToolResult(Tagged, frozen=True, tag="tool_result"):
    call_id: str
    summary: str
    content: str | None = None
    attachments: tuple[Image, ...] = ()
    is_error: bool = False


class Reasoning(Tagged, frozen=True, tag="reasoning"):
    text: str
    summary: tuple[str, ...] = ()
    encrypted_content: str | None = None
    signature: str | None = None


Item: TypeAlias = Message | ToolCall | ToolResult | Reasoning


def is_user_message(item: Item) -> bool:
    return isinstance(item, Message) and item.role == "user"
