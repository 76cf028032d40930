"""The store under LlamaIndex's `Memory`, over the model in `sessionspec.archive`."""

from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.contracts.llamaindex.messages import IMPORTS, MESSAGE, from_message, to_message
from sessioncheck.spec import (
    JSONB,
    Batch,
    Binding,
    Codec,
    Contract,
    Count,
    Id,
    Method,
    OneOf,
    Op,
    Param,
    Property,
    on,
)
from sessionspec import archive as model
from sessionspec.archive import Queue, Results

KEPT = Property(
    "add-get",
    "Every added message comes back once, in the order of adding, on any handle.",
    "AsyncDBChatStore.get_messages",
)
UNALTERED = Property(
    "messages-unaltered",
    "A message comes back with its role, its blocks and its additional_kwargs.",
    "AsyncDBChatStore.add_message",
)
COUNT = Property(
    "count", "The count is that of the messages with the status.", "AsyncDBChatStore.count_messages"
)
ARCHIVE = Property(
    "archive",
    "Archiving moves the oldest active messages to the archive, and returns them.",
    "AsyncDBChatStore.archive_oldest_messages",
)
SET = Property(
    "set", "Setting leaves exactly the new messages active.", "AsyncDBChatStore.set_messages"
)
DELETE = Property(
    "delete-messages",
    "Deleting removes the messages with the status, or all if none is given, and no others.",
    "AsyncDBChatStore.delete_messages",
)
SEPARATE = Property(
    "keys-are-separate",
    "No call touches another key, however alike the two are.",
    "AsyncDBChatStore",
)
KEYS = Property(
    "get-keys", "Each key that has messages is listed once.", "AsyncDBChatStore.get_keys"
)

#: The status None stands for both active and archived.
STATUS = OneOf("active", None, "archived")
#: `Memory` adds only active messages.
_ACTIVE = Param("status", lambda: "active")


def to_status(status: str | None) -> Any:
    from llama_index.core.storage.chat_store.base_db import MessageStatus

    return status and MessageStatus(status)


CONTRACT = memory = Contract(
    "llamaindex-memory",
    key={"key": Id(checks=SEPARATE)},
    initial=Queue(),
    resends=True,
    properties=[KEPT, UNALTERED, COUNT, ARCHIVE, SET, DELETE, SEPARATE, KEYS],
    tolerates=JSONB,
    binding=Binding(
        is_async=True,
        values=Codec(to_message, from_message),
        codecs={"status": Codec(to_status)},
        imports=[*IMPORTS, "llama_index.core.storage.chat_store.base_db"],
    ),
)


@memory.write(
    Method("add_messages", "key", "messages", status=_ACTIVE),
    messages=Batch(MESSAGE, checks=UNALTERED),
)
def add_messages(queue: Queue, messages: list[Any]) -> Results:
    return model.add(queue, messages)


@memory.read(Method("get_messages", "key", status="status"), status=STATUS, gives_values=True)
def get_messages(queue: Queue, status: str | None) -> Iterator[Any]:
    yield model.having(queue, status)


def _has_a_rival(alongside: Sequence[Op]) -> bool:
    return any(other["op"] == "archive_oldest_messages" for other in alongside)


def _unless_raced(queue: Queue, answer: Any, alongside: Sequence[Op] = ()) -> Any:
    return None if _has_a_rival(alongside) else answer


@memory.write(
    Method("archive_oldest_messages", "key", n="n"),
    n=Count(near=lambda queue: len(queue.active), least=1),
    checks=ARCHIVE,
    gives_values=True,
    observe=_unless_raced,
)
def archive_oldest_messages(queue: Queue, n: int, alongside: Sequence[Op] = ()) -> Results:
    """Two calls that overlap may pick the same messages, which loses nothing."""
    if not _has_a_rival(alongside):
        yield from model.archive(queue, n)
        return
    for fewer in range(min(n, len(queue.active)), -1, -1):
        yield from ((None, after) for _, after in model.archive(queue, fewer))


@memory.write(
    Method("add_message", "key", "message", status=_ACTIVE), message=MESSAGE.checking(UNALTERED)
)
def add_message(queue: Queue, message: Any) -> Results:
    return model.add(queue, [message])


@memory.write(
    Method("delete_messages", "key", status="status"),
    status=OneOf(None, "active", "archived"),
    checks=DELETE,
    overlaps="free",
    cancellable=False,
)
def delete_messages(queue: Queue, status: str | None) -> Results:
    return model.delete(queue, status)


@memory.write(
    Method("set_messages", "key", "messages", status=_ACTIVE),
    messages=Batch(MESSAGE, checks=UNALTERED),
    checks=SET,
    partial=model.half_replaced,
    overlaps="never",
)
def set_messages(queue: Queue, messages: list[Any]) -> Results:
    return model.replace(queue, messages)


@memory.read(
    Method("count_messages", "key", status="status"), status=STATUS, checks=COUNT, audit="thorough"
)
def count_messages(queue: Queue, status: str | None) -> Iterator[int]:
    yield len(model.having(queue, status))


@memory.read(
    Method("get_keys"), key=[], checks=KEYS, observe=model.holding_messages, overlaps="free"
)
def get_keys(queues: dict[str, Queue]) -> Iterator[Any]:
    yield model.holding_messages(queues, list(queues))


def _with_an_archive() -> Iterator[list[Op]]:
    """Each write on a key that has both kinds of message."""
    start = [add_messages(count=5), archive_oldest_messages(n=2)]
    reads = [
        read(status=status)
        for read in (get_messages, count_messages)
        for status in ("active", "archived", None)
    ]
    for write in (
        archive_oldest_messages(n=2),
        *(delete_messages(status=status) for status in ("active", "archived", None)),
        set_messages(count=2, first=5),
    ):
        yield [*start, on("B", write), add_messages(count=1, first=9), *reads, get_keys()]


memory.examples(_with_an_archive)
