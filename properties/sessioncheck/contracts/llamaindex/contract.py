"""The declaration, over the model in `sessionspec.history`."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.llamaindex.messages import IMPORTS, MESSAGE, from_message, to_message
from sessioncheck.spec import (
    JSONB,
    Batch,
    Binding,
    Codec,
    Contract,
    Count,
    Error,
    Id,
    Method,
    Property,
)
from sessionspec import history as model
from sessionspec.history import History, Results

KEPT = Property(
    "add-get",
    "Every added message comes back once, in the order of adding, on any handle.",
    "BaseChatStore.get_messages",
)
UNALTERED = Property(
    "messages-unaltered",
    "A message comes back with its role, its blocks and its additional_kwargs.",
    "BaseChatStore.add_message",
)
SET = Property("set", "Setting leaves exactly the new messages.", "BaseChatStore.set_messages")
DELETE_ALL = Property(
    "delete-messages",
    "Deleting empties the key, which then works on.",
    "BaseChatStore.delete_messages",
)
DELETE_ONE = Property(
    "delete-message",
    "Deleting at an index removes that message alone, and past the end removes none.",
    "BaseChatStore.delete_message",
)
DELETE_LAST = Property(
    "delete-last",
    "Deleting the last message removes it alone.",
    "BaseChatStore.delete_last_message",
)
SEPARATE = Property(
    "keys-are-separate", "No call touches another key, however alike the two are.", "BaseChatStore"
)
KEYS = Property("get-keys", "Each key that has messages is listed once.", "BaseChatStore.get_keys")
RETURNS = Property(
    "returns-the-message",
    "Deleting one message returns it as a ChatMessage, or None if there is none.",
    "BaseChatStore.delete_message",
    "should",
)

_INDEX_ERROR = Error("IndexError")


def _is_no_message(expected: Any, actual: Any) -> bool:
    return expected is not None and not isinstance(actual, dict)


CONTRACT = llamaindex = Contract(
    "llamaindex",
    key={"key": Id(checks=SEPARATE)},
    initial=(),
    resends=True,
    properties=[KEPT, UNALTERED, SET, DELETE_ALL, DELETE_LAST, DELETE_ONE, SEPARATE, KEYS, RETURNS],
    tolerates=JSONB,
    binding=Binding(
        values=Codec(to_message, from_message),
        errors={
            IndexError: lambda error, op: {"error": "IndexError"} if "delete_" in op["op"] else None
        },
        imports=IMPORTS,
    ),
)


@llamaindex.write(
    Method("add_message", "key", "message", twin="async_add_message"),
    message=MESSAGE.checking(UNALTERED),
)
def add_message(history: History, message: Any) -> Results:
    return model.add(history, message)


@llamaindex.read(Method("get_messages", "key", twin="aget_messages"), gives_values=True)
def get_messages(history: History) -> Iterator[Any]:
    return model.get(history)


@llamaindex.write(
    Method("delete_last_message", "key", twin="adelete_last_message"),
    checks=DELETE_LAST,
    gives_values=True,
    tolerates={RETURNS: _is_no_message},
)
def delete_last_message(history: History) -> Results:
    yield from model.pop(history)
    if not history:
        yield RETURNS.broken_by(_INDEX_ERROR), history


@llamaindex.write(
    Method("delete_message", "key", "idx", twin="adelete_message"),
    idx=Count(near=len, offset=-2),
    checks=DELETE_ONE,
    gives_values=True,
    tolerates={RETURNS: _is_no_message},
    overlaps="free",
    cancellable=False,
)
def delete_message(history: History, idx: int) -> Results:
    yield from model.remove(history, idx)
    if idx >= len(history):
        yield RETURNS.broken_by(_INDEX_ERROR), history


@llamaindex.write(
    Method("delete_messages", "key", twin="adelete_messages"),
    checks=DELETE_ALL,
    overlaps="free",
    cancellable=False,
)
def delete_messages(history: History) -> Results:
    return model.clear(history)


@llamaindex.write(
    Method("set_messages", "key", "messages", twin="aset_messages"),
    messages=Batch(MESSAGE, checks=UNALTERED),
    checks=SET,
    partial=model.half_replaced,
    overlaps="never",
)
def set_messages(history: History, messages: list[Any]) -> Results:
    return model.replace(history, messages)


@llamaindex.read(
    Method("get_keys", twin="aget_keys"),
    key=[],
    checks=KEYS,
    observe=model.holding_messages,
    overlaps="free",
)
def get_keys(histories: dict[str, History]) -> Iterator[Any]:
    return model.sessions(histories)
