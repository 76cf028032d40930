"""Reads what a log has gained since a handle last looked, and notices if it has lost anything.

A log can go back, as when a server restarts from a snapshot, and then grow to any length. So a
count says nothing of its content. An entry does: it has the time of its write, and is written once,
in one place. While it is in that place, so is everything that was read before it.
"""

from typing import NamedTuple
from uuid import UUID

from segmentlog.entries import Entry
from segmentlog.errors import NotFound
from segmentlog.store import Store


class Mark(NamedTuple):
    """The last entry that has been read, with its place. `line` starts at 1."""

    segment: UUID
    line: int
    entry: Entry


def entries_after(store: Store, log: UUID, mark: Mark) -> list[Entry] | None:
    """The rest of the mark's segment. None if the mark is no longer there."""
    entries = entries_from(store, log, mark.segment, mark.line - 1)
    return entries[1:] if entries[:1] == [mark.entry] else None


def entries_from(store: Store, log: UUID, segment: UUID, start: int) -> list[Entry]:
    """A segment that does not exist is empty."""
    try:
        if has_read_from(store):
            entries: list[Entry] = store.read_from(log, segment, start)  # type: ignore[attr-defined]
            return entries
        return store.read_all(log, segment)[start:]
    except NotFound:
        return []


def has_read_from(store: object) -> bool:
    """Not if it would go round the `read_all` of a subclass or a wrapper, which may decrypt."""
    for kind in type(store).__mro__:
        if "read_from" in vars(kind) or "read_all" in vars(kind):
            return "read_from" in vars(kind)
    return False
