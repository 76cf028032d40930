"""An app's log, in pages: segments of one store session, each with the id after the one before.

A store can only read a whole segment. So a page is sealed once it is full, and a handle that has
fallen behind reads no more than the page that it was on and those after it.
"""

import contextlib
from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from segmentlog.entries import Entry, Extension
from segmentlog.errors import Conflict, Corrupt, NotFound
from segmentlog.service.app import App, lock
from segmentlog.service.journal import DOMAIN, MALFORMED, entry_of, log_named, malformed, record_of
from segmentlog.service.records import Record
from segmentlog.store import Store

PAGE_RECORDS = 64
#: Of a version of its own, so that a release which knows no pages stops here and says why.
_SEAL = {"v": 2, "type": "continued"}
_MAX_APPS = 1024


class End(NamedTuple):
    """How far a log has been read."""

    page: UUID
    length: int = 0
    last: Entry | None = None


class Known:
    """All that a handle has read of one app's log."""

    def __init__(self, log: UUID) -> None:
        self.log, self.app, self.end = log, App(), End(log)

    def take(self, page: UUID, first: int, entries: Sequence[Entry], *, is_sealed: bool) -> None:
        """Apply those entries, from index `first` of the page on, that no other thread has."""
        with lock:
            for index, entry in enumerate(entries, first):
                if self.end.length == index and self.end.page == page:
                    self._apply(entry, page, index + 1)
                    self.end = End(page, index + 1, entry)
            if is_sealed and self.end.page == page:
                self.end = End(page_after(page))

    def _apply(self, entry: Entry, page: UUID, line: int) -> None:
        if not is_seal(entry):
            record = record_of(entry, page, line)
            try:
                self.app.apply(record)
            except MALFORMED as error:
                raise malformed(error, page, line) from None


class Reading(NamedTuple):
    """Another thread may bring `app` past `end`. An append after `end` then fails, as it must."""

    known: Known
    end: End

    @property
    def app(self) -> App:
        return self.known.app


class AppLogs:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._known: dict[str, Known] = {}

    def read(self, name: str) -> Reading:
        """A log that does not exist is empty."""
        known = self._known.get(name)
        if known is None or not self._catch_up(known):
            known = Known(log_named("app", name))
            self._read_on(known)
        with lock:
            self._known.pop(name, None)
            self._known[name] = known
            if len(self._known) > _MAX_APPS:
                del self._known[next(iter(self._known))]
            return Reading(known, known.end)

    def append(self, after: Reading, record: Record) -> bool:
        """False, with the record not written, if the log is no longer as it was read."""
        known, (page, length, _) = after
        try:
            if length >= PAGE_RECORDS:
                self._append(known, page, length, entry_of(_SEAL))
                page, length = page_after(page), 0
            self._append(known, page, length, entry_of(record))
        except Conflict:
            return False
        return True

    def _append(self, known: Known, page: UUID, length: int, entry: Entry) -> None:
        self._store.append(known.log, page, entry, expected_count=length)
        known.take(page, length, [entry], is_sealed=is_seal(entry))

    def _catch_up(self, known: Known) -> bool:
        end, length = known.end, 0
        with contextlib.suppress(NotFound):
            length = self._store.read_entry_count(known.log, end.page)
        return length == end.length or self._read_on(known)

    def _read_on(self, known: Known) -> bool:
        """False if what has been read is no longer there, as after a repair."""
        while True:
            page, length, last = known.end
            # A repair may have dropped the seal. Asked first, since the page is final by then.
            has_next = self._store.exists(known.log, page_after(page))
            try:
                entries = self._store.read_all(known.log, page)
            except NotFound:
                if has_next:
                    raise Corrupt(str(page), 1, "this page of an app's log is gone") from None
                entries = []
            if length and entries[length - 1 : length] != [last]:
                return False
            is_sealed = has_next or any(map(is_seal, entries[-1:]))
            known.take(page, length, entries[length:], is_sealed=is_sealed)
            if not is_sealed:
                return True


def page_after(page: UUID) -> UUID:
    return UUID(int=page.int + 1)


def is_seal(entry: Entry) -> bool:
    return isinstance(entry, Extension) and entry.domain == DOMAIN and entry.payload == _SEAL
