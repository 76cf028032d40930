"""The declaration, over the model in `sessionspec.history`."""

import re
from collections.abc import Iterator
from typing import Any

from sessioncheck.spec import (
    JSONB,
    Attribute,
    Batch,
    Binding,
    Codec,
    Contract,
    Id,
    Int,
    Json,
    ListOf,
    Method,
    OneOf,
    Optional,
    Payload,
    Property,
    Text,
    same,
)
from sessionspec import history as model
from sessionspec.history import History, Results

KEPT = Property(
    "add-get",
    "Every added message comes back once, in the order of adding, on any handle.",
    "BaseChatMessageHistory.messages",
)
UNALTERED = Property(
    "messages-unaltered",
    "A message comes back with its class, content, id, name, tool calls, artifact and metadata.",
    "BaseChatMessageHistory.add_messages",
)
CLEAR = Property(
    "clear", "Clearing empties the history, which then works on.", "BaseChatMessageHistory.clear"
)
SEPARATE = Property(
    "sessions-are-separate",
    "No call touches another session, however alike the two ids are.",
    "RunnableWithMessageHistory.get_session_history",
)
REPEATED_ID = Property(
    "repeated-id-kept",
    "A message is added even if an earlier one has its id.",
    "what callers commonly assume",
    "implied",
)

_PART = OneOf(
    {"type": "text", "text": Text()},
    {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}},
    {"type": "image", "base64": "iVBORw0KGgo=", "mime_type": "image/png"},
)
_CALL = {"type": "tool_call", "id": "c{n}", "name": "f", "args": {"a": Json()}}
_USAGE = {"input_tokens": Int(0), "output_tokens": 1, "total_tokens": 2}
_THOUGHT = OneOf(
    {"type": "reasoning", "reasoning": Text(), "extras": {"signature": "c2ln"}},
    {"type": "text", "text": "a"},
)
_CUT_OFF = {"type": "invalid_tool_call", "id": "c1", "name": "f", "args": '{"a', "error": "cut off"}
_CHUNK = "AIMessageChunk"
#: After streaming, the answer that is stored is the sum of its chunks, and still a chunk.
_STREAMED = OneOf(
    {"type": _CHUNK, "content": Text(), "id": "run-{n}", "chunk_position": Optional("last")},
    {
        "type": _CHUNK,
        "content": "",
        "id": "run-{n}",
        "tool_calls": [{"type": "tool_call", "id": "c1", "name": "f", "args": {"a": 1}}],
        "tool_call_chunks": [
            {"type": "tool_call_chunk", "id": "c1", "name": "f", "args": '{"a": 1}', "index": 0}
        ],
        "usage_metadata": Optional(_USAGE),
        "response_metadata": Optional({"finish_reason": "tool_calls"}),
    },
)
MESSAGE = Payload(
    OneOf(
        {"type": OneOf("human", "ai", "system"), "content": Text()},
        {"type": "human", "content": ListOf(_PART), "id": "m{n}", "name": Optional(Text())},
        {
            "type": "ai",
            "content": Text(),
            "tool_calls": ListOf(_CALL, least=1),
            "usage_metadata": Optional(_USAGE),
        },
        {
            "type": "ai",
            "content": "a",
            "additional_kwargs": {"a": Json()},
            "response_metadata": Optional({"model_name": Text()}),
        },
        {
            "type": "tool",
            "content": Text(),
            "tool_call_id": "c{n}",
            "id": Optional("m{n}"),
            "name": Optional("f"),
            "status": Optional("error"),
            "artifact": Optional({"a": Json()}),
        },
        {"type": "chat", "role": "critic", "content": Text()},
        _STREAMED,
        {"type": "ai", "content": ListOf(_THOUGHT), "id": "m{n}", "invalid_tool_calls": [_CUT_OFF]},
    )
)


def to_message(data: Any) -> Any:
    from langchain_core.messages import messages_from_dict

    return messages_from_dict([{"type": data["type"], "data": data}])[0]


def from_message(message: Any) -> Any:
    """The message as JSON, without the fields that are unset."""
    fields = {n: v for n, v in message if n == "content" or v not in (None, [], {})}
    return {
        n: v for n, v in fields.items() if (n, v) not in [("status", "success"), ("example", False)]
    }


def _is_stub(error: Exception) -> bool:
    """The SQL stores are opened for sync or for async use, and fail in these ways in the other."""
    other_half = r"\ba?sync (mode|connection)\b|Session' object does not support the .*context"
    return isinstance(error, NotImplementedError) or re.search(other_half, str(error)) is not None


def _as_given(history: History, messages: list[Any]) -> list[Any]:
    """A store may give an id to a message that has none, and make a whole message of a chunk."""
    ids = {message.get("id") for message in history}
    chunks = [message for message in history if message["type"] == _CHUNK]

    def as_given(message: Any) -> Any:
        message = {n: v for n, v in message.items() if n != "id" or v in ids}
        return next((chunk for chunk in chunks if same(_whole(chunk), message)), message)

    return list(map(as_given, messages))


def _whole(chunk: Any) -> Any:
    kept = {n: v for n, v in chunk.items() if n not in ("tool_call_chunks", "chunk_position")}
    return kept | {"type": "ai"}


CONTRACT = langchain = Contract(
    "langchain",
    key={"session": Id(checks=SEPARATE)},
    initial=(),
    resends=True,
    properties=[KEPT, UNALTERED, CLEAR, SEPARATE, REPEATED_ID],
    tolerates=JSONB,
    binding=Binding(
        factory_takes=["session"],
        values=Codec(to_message, from_message),
        is_stub=_is_stub,
        imports=["langchain_core.messages"],
    ),
)


@langchain.write(
    Method("add_messages", "messages", twin="aadd_messages"),
    messages=Batch(MESSAGE, checks=UNALTERED),
)
def add_messages(history: History, messages: list[Any]) -> Results:
    [(_, longer)] = model.add_many(history, messages)
    yield None, longer
    if any("id" in message for message in messages):
        yield from ((REPEATED_ID.broken_by(None), once) for once in model.each_id_once(longer))


@langchain.read(Attribute("messages", twin="aget_messages"), gives_values=True, observe=_as_given)
def get_messages(history: History) -> Iterator[Any]:
    return model.get(history)


@langchain.write(Method("clear", twin="aclear"), checks=CLEAR, overlaps="free", cancellable=False)
def clear(history: History) -> Results:
    return model.clear(history)


@langchain.write(
    Method("add_message", "message", optional=True), message=MESSAGE.checking(UNALTERED)
)
def add_message(history: History, message: Any) -> Results:
    return add_messages.model(history, [message])  # type: ignore[no-any-return]
