"""What a dialect does, and the parts that the dialects share."""

import json
import secrets
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from sessioncheck.provider.request import DialectName, Json, Message, Reply, Request, Tool

# The providers' rule of thumb. Agents that summarise by the reported usage need it to grow.
_CHARACTERS_PER_TOKEN = 4


class Dialect(ABC):
    name: DialectName
    #: How the paths end that ask for a reply, and those that ask for a count of tokens.
    paths: tuple[str, ...]
    counting_paths: tuple[str, ...] = ()

    @abstractmethod
    def read(self, path: str, body: Json) -> Request:
        """The request, with its refusal but no reply yet."""

    @abstractmethod
    def write(self, request: Request, reply: Reply, body: Json) -> Json:
        """The answer in one piece."""

    @abstractmethod
    def stream(self, whole: Json, body: Json) -> Iterator[bytes]:
        """The same answer as server-sent events."""

    @abstractmethod
    def error(self, status: int, message: str) -> Json:
        """The body of an error."""

    def count(self, tokens: int) -> Json:
        return {"input_tokens": tokens}


def event(data: Json, *, named: bool = False) -> bytes:
    name = f"event: {data['type']}\n" if named else ""
    return f"{name}data: {json.dumps(data)}\n\n".encode()


def halves(text: str) -> tuple[str, str]:
    """A stream brings a text in pieces, so that a cut leaves a part of it."""
    return text[: len(text) // 2], text[len(text) // 2 :]


def new_id(prefix: str) -> str:
    return prefix + secrets.token_hex(12)


def size_of(value: object) -> int:
    return len(str(value)) // _CHARACTERS_PER_TOKEN + 1


def usage_of(request: Request, reply: Reply) -> tuple[int, int]:
    """The tokens read and written."""
    return size_of(request.text), size_of(reply.text or [call.arguments for call in reply.calls])


def text_of(content: Any) -> str:
    """The text of a string or of a list of parts. An image or a file is only named."""
    if content is None or isinstance(content, str):
        return content or ""
    return "\n".join(
        part["text"] if "text" in part else part.get("refusal") or f"[{part['type']}]"
        for part in content
    )


def parsed(arguments: str) -> Any:
    try:
        return json.loads(arguments)
    except ValueError:
        return arguments


def split_system(messages: Sequence[Message]) -> tuple[str, tuple[Message, ...]]:
    """The leading instructions, and the rest."""
    leading = [message.text for message in takewhile(lambda m: m.role == "system", messages)]
    return "\n".join(text for text in leading if text), tuple(messages[len(leading) :])


def only_name(tools: Sequence[Tool]) -> str | None:
    """The tool that is forced when some call is required."""
    return tools[0].name if len(tools) == 1 else None
