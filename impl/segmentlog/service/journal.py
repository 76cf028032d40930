"""Append-only logs of records, each in a store session of its own."""

import json
import time
from collections.abc import Callable, Sequence
from typing import Generic, NamedTuple, TypeVar
from uuid import UUID, uuid5

from segmentlog.entries import Entry, Extension
from segmentlog.errors import Conflict, Corrupt, NotFound
from segmentlog.service.records import Record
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
    """What the first `length` records of a log add up to."""

    log: UUID
    length: int
    value: T


class Journal(Generic[T]):
    """Logs of one kind. `fold` adds records to a value, and leaves that value as it was."""

    def __init__(self, store: Store, empty: T, fold: Callable[[T, Sequence[Record]], T]) -> None:
        self._store = store
        self._empty = empty
        self._fold = fold
        # These logs only grow, so a log of the same length is the same log.
        self._remembered: dict[UUID, Read[T]] = {}

    def read(self, log: UUID) -> Read[T]:
        """A log that does not exist is empty."""
        known = self._remembered.get(log)
        try:
            if known and known.length == self._store.read_entry_count(log, log):
                return known
            entries = self._store.read_all(log, log)
        except NotFound:
            return self._blank(log)
        if known is None or known.length > len(entries):
            known = self._blank(log)
        new = enumerate(entries[known.length :], known.length + 1)
        return self._extend(known, [record_of(entry, log, line) for line, entry in new])

    def start(self, log: UUID, record: Record) -> Read[T]:
        """For a log that nobody else knows of yet."""
        return self._append(self._blank(log), record)

    def append(self, after: Read[T], record: Record) -> Read[T] | None:
        """None, with nothing written, if the log is no longer as it was read."""
        try:
            return self._append(after, record)
        except Conflict:
            return None

    def erase(self, log: UUID) -> None:
        self._remembered.pop(log, None)
        self._store.delete_session(log)

    def _blank(self, log: UUID) -> Read[T]:
        return Read(log, 0, self._empty)

    def _append(self, after: Read[T], record: Record) -> Read[T]:
        self._store.append(after.log, after.log, entry_of(record), expected_count=after.length)
        return self._extend(after, [record])

    def _extend(self, known: Read[T], records: Sequence[Record]) -> Read[T]:
        try:
            value = self._fold(known.value, records)
        except MALFORMED as error:
            if half := len(records) // 2:  # narrows it down to the line
                return self._extend(self._extend(known, records[:half]), records[half:])
            raise malformed(error, known.log, known.length + 1) from None
        if len(self._remembered) >= _MAX_REMEMBERED and known.log not in self._remembered:
            self._remembered = {}
        read = self._remembered[known.log] = Read(known.log, known.length + len(records), value)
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
