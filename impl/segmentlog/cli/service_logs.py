"""The session service's logs: records that it cannot read, and records that have been lost."""

import contextlib
from collections.abc import Iterator
from typing import NamedTuple
from uuid import UUID

from segmentlog.cli.catalog import Catalog, Log, read_blocks
from segmentlog.cli.verify import Finding
from segmentlog.entries import Entry, Extension
from segmentlog.errors import Corrupt, NotFound
from segmentlog.fs.logfile import LogFile
from segmentlog.service.app import App
from segmentlog.service.app_log import is_seal, page_after
from segmentlog.service.journal import DOMAIN, MALFORMED, malformed, record_of
from segmentlog.service.recall import fold_memories
from segmentlog.service.records import Record
from segmentlog.service.transcript import Transcript, fold_transcript

_MAX_PAGES = 2**32
#: The version of the ids that the service derives from names, for an app's or a user's log.
_NAMED = 5


def is_the_services(log: Log, file: LogFile) -> bool:
    """Whether the session service wrote the log, going by its ids and a record near its start."""
    if not 0 <= log.segment.int - log.session.int < _MAX_PAGES:
        return False
    _, outcomes = next(read_blocks(file, lambda size: None), (None, []))
    return any(isinstance(entry, Extension) and entry.domain == DOMAIN for entry in outcomes)


def problem_in(entry: Entry, log: Log) -> str | None:
    """Why the service cannot read this entry of one of its logs."""
    if is_seal(entry):
        return None
    try:
        record = record_of(entry, log.segment, 0)
        if log.session.version != _NAMED:
            fold_transcript(Transcript(), [record])
        elif "items" in record:
            fold_memories({}, [record])
        else:
            App().apply(record)
    except Corrupt as error:
        return error.reason
    except MALFORMED as error:
        return malformed(error, log.segment, 0).reason
    return None


def is_of_a_later_release(entry: Entry) -> bool:
    if not (isinstance(entry, Extension) and entry.domain == DOMAIN):
        return False
    version = entry.payload.get("v") if isinstance(entry.payload, dict) else None
    return type(version) is int and version > 1


class _Place(NamedTuple):
    path: str
    line: int


def findings(catalog: Catalog) -> list[tuple[str, Finding]]:
    """Each finding with its log's path. Logs are read one by one, so a writer can cause some."""
    links = _Links()
    for log in reversed(catalog.logs):  # an app's first page first
        with contextlib.suppress(OSError, NotFound), log.open() as file:  # `verify` reports those
            if is_the_services(log, file):
                links.read(log, file)
    return [*links.found, *links.loose_ends(catalog)]


class _Links:
    def __init__(self) -> None:
        self.found: list[tuple[str, Finding]] = []
        #: By the app's log, the user and the session's id: the session's log and its `create`.
        self._live: dict[tuple[UUID, str, str], tuple[UUID, _Place]] = {}
        self._created: set[UUID] = set()
        self._verdicts: set[str] = set()
        #: Each session's log: its path, its key if that is known, and its number of records.
        self._transcripts: dict[UUID, tuple[str, object, int]] = {}
        #: The events that need a verdict, since another record follows them.
        self._followed: dict[str, tuple[UUID, _Place]] = {}
        self._pages: dict[UUID, UUID] = {}

    def read(self, log: Log, file: LogFile) -> None:
        if log.session.version != _NAMED:
            return self._read_transcript(log, file)
        if log.segment != self._pages.get(log.session, log.session):
            self._damage(_Place(log.path, 1), "the page before this one of an app's log is gone")
        self._pages[log.session] = page_after(log.segment)
        for place, record in self._records(log, file):
            if "items" not in record:
                self._take_of_app(log.session, place, record)

    def loose_ends(self, catalog: Catalog) -> Iterator[tuple[str, Finding]]:
        for (_, user, id), (log, place) in self._live.items():
            if log not in self._transcripts and not _has_content(catalog, log):
                text = f"the log of {_session(user, id)} is gone, or the record of its deletion is"
                yield place.path, Finding("damage", place.line, text)
        for log, (path, key, length) in self._transcripts.items():
            if log not in self._created:
                text = f"no app's log has the creation of this session, {key!r:.200}"
                # With nothing but a start, it may be what a crash in `create_session` left.
                yield path, Finding("damage" if length > 1 else "note", None, text)
        for write, (log, place) in self._followed.items():
            if write not in self._verdicts and log in self._created:
                text = "the app's log has lost the verdict on this event, so it is left out"
                yield place.path, Finding("damage", place.line, text)

    def _take_of_app(self, app: UUID, place: _Place, record: Record) -> None:
        if record["type"] in ("commit", "abort"):
            self._verdicts.add(record["write"])
            return
        key = app, record["user"], record["session"]
        earlier = self._live.pop(key, None)
        if record["type"] == "create":
            self._live[key] = UUID(record["log"]), place
            self._created.add(UUID(record["log"]))
        elif earlier is None:
            lost = f"the record that created {_session(*key[1:])} is lost"
            self._damage(place, f"{lost}, with any shared state that it set; it is deleted here")

    def _read_transcript(self, log: Log, file: LogFile) -> None:
        key, length = None, 0
        waiting: dict[str, tuple[UUID, _Place]] = {}
        for length, (place, record) in enumerate(self._records(log, file), 1):
            if length == 1 and record["type"] != "start":
                self._damage(place, "the session's start is lost, with the state that it set")
            key = key or record.get("key")
            self._followed.update(waiting)
            waiting = {str(record["write"]): (log.session, place)} if "write" in record else {}
        self._transcripts[log.session] = log.path, key, length

    def _records(self, log: Log, file: LogFile) -> Iterator[tuple[_Place, Record]]:
        for block, outcomes in read_blocks(file, lambda size: None):
            for number, entry in enumerate(outcomes, block.first_line):
                if entry is None or isinstance(entry, str) or is_seal(entry):
                    continue
                if problem := problem_in(entry, log):
                    self._damage(_Place(log.path, number), problem)
                else:
                    yield _Place(log.path, number), record_of(entry, log.segment, number)

    def _damage(self, place: _Place, text: str) -> None:
        self.found.append((place.path, Finding("damage", place.line, text)))


def _has_content(catalog: Catalog, log: UUID) -> bool:
    """If the log has content, what is wrong with it has been reported already."""
    return any(each.size for each in catalog.sessions.get(log, ()))


def _session(user: str, id: str) -> str:
    return f"session {id!r:.80} of user {user!r:.80}"
