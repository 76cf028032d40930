"""Append-only logs of records, each in a store session of its own."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID, uuid5

from segmentlog.entries import Entry, Extension
from segmentlog.errors import Conflict, Corrupt
from segmentlog.service.records import Record
from segmentlog.service.tails import Mark, entries_after, entries_from
from segmentlog.store import Store

T = TypeVar("T")

DOMAIN = "segmentlog.service"
VERSION = 1
#: What using a malformed record raises.
MALFORMED = (KeyError, TypeError, AttributeError, ValueError)
_NAMESPACE = UUID("5d0c7a52-3f0e-4c59-9b1d-6e8f2a41c7b3")
_MAX_REMEMBERED = 64


def log_named(*names: str) -> UUID:
    return uuid5(_NAMESPACE, json.dumps(names))


class Read(NamedTuple, Generic[T]):
    """What the records of a log add up to, as far as `last`."""

    log: UUID
    last: Mark | None
    value: T

    @property
    def length(self) -> int:
        return self.last.line if self.last else 0


class Journal(Generic[T]):
    """Logs of one kind. `fold` adds records to a value, and leaves that value as it was."""

    def __init__(self, store: Store, empty: T, fold: Callable[[T, Sequence[Record]], T]) -> None:
        self._store = store
        self._empty = empty
        self._fold = fold
        self._remembered: dict[UUID, Read[T]] = {}

    def read(self, log: UUID) -> Read[T]:
        """A log that does not exist is empty."""
        known = self._remembered.get(log)
        if known and known.last:
            new = entries_after(self._store, log, known.last)
            if new is not None:
                return self._extend(known, new)
            self._remembered.pop(log, None)
        return self._extend(self._blank(log), entries_from(self._store, log, log, 0))

    def start(self, log: UUID, record: Record) -> Read[T]:
        """For a log that nobody else knows of yet."""
        entry = entry_of(record)
        self._store.append(log, log, entry, expected_count=0)
        return self._extend(self._blank(log), [entry])

    def append(self, after: Read[T], record: Record) -> bool:
        """False, with nothing written, if the log no longer has the length that was read.

        The record is not remembered until it is read, since only that shows what it came after.
        """
        try:
            self._store.append(after.log, after.log, entry_of(record), expected_count=after.length)
        except Conflict:
            return False
        return True

    def erase(self, log: UUID) -> None:
        self._remembered.pop(log, None)
        self._store.delete_session(log)

    def _blank(self, log: UUID) -> Read[T]:
        return Read(log, None, self._empty)

    def _extend(self, known: Read[T], entries: Sequence[Entry]) -> Read[T]:
        if not entries:
            return known
        log, first = known.log, known.length + 1
        records = [record_of(entry, log, line) for line, entry in enumerate(entries, first)]
        try:
            value = self._fold(known.value, records)
        except MALFORMED as error:
            if half := len(entries) // 2:  # narrows it down to the line
                return self._extend(self._extend(known, entries[:half]), entries[half:])
            raise malformed(error, log, first) from None
        if len(self._remembered) >= _MAX_REMEMBERED and log not in self._remembered:
            self._remembered = {}
        last = Mark(log, known.length + len(entries), entries[-1])
        read = self._remembered[log] = Read(log, last, value)
        return read


def entry_of(record: Record) -> Entry:
    return Extension(time.time_ns() // 1_000_000, DOMAIN, {"v": VERSION, **record})


def malformed(error: Exception, log: UUID, line: int) -> Corrupt:
    return Corrupt(str(log), line, f"the record is malformed: {type(error).__name__}: {error}")


def record_of(entry: Entry, log: UUID, line: int) -> Record:
    if not (isinstance(entry, Extension) and entry.domain == DOMAIN):
        raise Corrupt(str(log), line, "not a record of the session service")
    version = entry.payload.get("v") if isinstance(entry.payload, dict) else None
    if version != VERSION:
        raise Corrupt(str(log), line, f"a record of version {version}; this reads {VERSION}")
    record: Record = entry.payload
    return record
