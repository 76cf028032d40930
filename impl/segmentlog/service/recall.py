"""A user's log of memories, and the search through it."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from segmentlog.service.records import Record
from segmentlog.service.values import Memory

#: A user's memories, oldest first, each with its words.
Memories: TypeAlias = dict[Memory, frozenset[str]]


def fold_memories(before: Memories, records: Sequence[Record]) -> Memories:
    new = (Memory(**item) for record in records for item in record["items"])
    return before | {memory: _words(memory.text) for memory in new}


def memories_of(session_id: str, events: Iterable[Record]) -> Iterator[Memory]:
    for event in events:
        if texts := [part["text"] for part in event["parts"] if part.get("text")]:
            yield Memory(session_id, event["id"], event["author"], " ".join(texts))


def matching(memories: Memories, query: str) -> Iterator[Memory]:
    """The memories with every word of the query, newest first."""
    wanted = _words(query)
    return (memory for memory in reversed(memories) if wanted and wanted <= memories[memory])


def _words(text: str) -> frozenset[str]:
    found: set[str] = set()
    for kind, run in itertools.groupby(text.casefold(), _kind_of):
        if kind == "ideograph":  # written without spaces, so each is taken as a word
            found.update(run)
        elif kind == "letter":
            found.add("".join(run))
    return frozenset(found)


def _kind_of(character: str) -> str | None:
    if "\u4e00" <= character <= "\u9fff":
        return "ideograph"
    return "letter" if character.isalnum() else None
