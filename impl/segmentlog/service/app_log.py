"""An app's log, in pages: segments of one store session, each with the id after the one before.

Some stores can only read a whole segment. So a page is sealed once it is full, and a handle that
has fallen behind reads no more than the page that it was on and those after it.
"""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from segmentlog.entries import Entry, Extension
from segmentlog.errors import Conflict, Corrupt, StoreError
from segmentlog.service.app import App, lock
from segmentlog.service.journal import DOMAIN, MALFORMED, entry_of, log_named, malformed, record_of
from segmentlog.service.records import Record
from segmentlog.service.tails import Mark, entries_after, entries_from
from segmentlog.store import Store

PAGE_RECORDS = 64
#: Of a version of its own, so that a release which knows no pages stops here and says why.
_SEAL = {"v": 2, "type": "continued"}
_MAX_APPS = 1024


class End(NamedTuple):
    """How far a log has been read."""

    page: UUID
    length: int = 0
    #: On an earlier page, if nothing has been read of this one.
    last: Mark | None = None

    def is_at(self, other: "End") -> bool:
        """Whatever was read last: a page can be sealed twice, and be left after either seal."""
        return (self.page, self.length) == (other.page, other.length)


class Known:
    """All that a handle has read of one app's log."""

    def __init__(self, log: UUID) -> None:
        self.log, self.app, self.end = log, App(), End(log)

    def take(self, end: End, entries: Sequence[Entry]) -> End:
        """Apply those of the entries after `end` that no other thread has."""
        with lock:
            for line, entry in enumerate(entries, end.length + 1):
                before, end = end, End(end.page, line, Mark(end.page, line, entry))
                if self.end.is_at(before):
                    self._apply(entry, end.page, line)
                    self.end = end
        return end

    def turn_page(self, end: End) -> End:
        following = End(page_after(end.page), 0, end.last)
        with lock:
            if self.end.is_at(end):
                self.end = following
        return following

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
        if known is None or not self._read_on(known):
            known = Known(log_named("app", name))
            if not self._read_on(known):
                raise StoreError(f"the log of app {name!r} lost records while it was being read")
        with lock:
            self._known.pop(name, None)
            self._known[name] = known
            if len(self._known) > _MAX_APPS:
                del self._known[next(iter(self._known))]
            return Reading(known, known.end)

    def append(self, after: Reading, record: Record) -> bool:
        """False, with the record not written, if the log no longer has the length that was read.

        The record is not applied until it is read, since only that shows what it came after.
        """
        log, (page, length, _) = after.known.log, after.end
        try:
            if length >= PAGE_RECORDS:
                self._store.append(log, page, entry_of(_SEAL), expected_count=length)
                page, length = page_after(page), 0
            self._store.append(log, page, entry_of(record), expected_count=length)
        except Conflict:
            return False
        return True

    def _read_on(self, known: Known) -> bool:
        """False if what has been read is no longer there."""
        start = end = known.end
        is_final = False
        while (entries := self._entries_after(known.log, end)) is not None:
            end = known.take(end, entries)
            if is_final and not end.length and not self._store.exists(known.log, end.page):
                raise Corrupt(str(end.page), 1, "this page of an app's log is gone")
            if is_final or (end.length and end.last and is_seal(end.last.entry)):
                end, is_final = known.turn_page(end), False
            elif end.last and end == start:
                return True
            elif self._store.exists(known.log, page_after(end.page)):
                # It was sealed just now, or a repair has dropped its seal. It is read once more.
                is_final = True
            else:
                return True
        return False

    def _entries_after(self, log: UUID, end: End) -> list[Entry] | None:
        if end.length and end.last:
            return entries_after(self._store, log, end.last)
        entries = entries_from(self._store, log, end.page, 0)
        # Asked second: if the mark is still there, this page was read from the same history.
        if end.last and entries_after(self._store, log, end.last) is None:
            return None
        return entries


def page_after(page: UUID) -> UUID:
    return UUID(int=page.int + 1)


def is_seal(entry: Entry) -> bool:
    return isinstance(entry, Extension) and entry.domain == DOMAIN and entry.payload == _SEAL
