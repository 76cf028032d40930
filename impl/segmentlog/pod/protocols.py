"""What an application gives a pod: a model client, tools and a summariser."""

from collections.abc import Iterable
from typing import Any, Protocol

from attrs import frozen

from segmentlog.entries import Config
from segmentlog.items import Image, Item, Message, Reasoning, ToolCall


@frozen
class Request:
    system_prompt: str | None
    config: Config
    history: tuple[Item, ...]


@frozen
class Tokens:
    """What one request cost."""

    input_total: int
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


@frozen
class ToolOutput:
    summary: str
    content: str | None = None
    attachments: tuple[Image, ...] = ()


class Model(Protocol):
    def __call__(
        self, request: Request, /
    ) -> Iterable[Message | Reasoning | ToolCall | Tokens | str]:
        """One response, as it arises. A `str` is a streamed fragment, which is not stored."""


class Tool(Protocol):
    def __call__(self, arguments: Any, /) -> ToolOutput | str:
        """Gets the call's parsed JSON. An exception becomes an error result for the model."""


class Summariser(Protocol):
    def __call__(self, items: tuple[Item, ...], /) -> str:
        """The text that stands for the items which a compaction leaves out."""
