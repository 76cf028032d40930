"""A session's log, read together with its app's."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeAlias

from segmentlog.forks import lock_for_module
from segmentlog.service import records
from segmentlog.service.app import View
from segmentlog.service.journal import Read
from segmentlog.service.records import Record
from segmentlog.service.values import Event, Session, SessionKey, Summary

_Fields: TypeAlias = dict[str, tuple[type, ...]]

_FIELDS: dict[str, _Fields] = {
    "start": {"state": (dict,)},
    "event": {"event": (dict,)},
    "summary": {"id": (str,), "text": (str,), "timestamp": (float, int), "replaces": (int,)},
}
_EVENT_FIELDS: _Fields = {
    **dict.fromkeys(("id", "author"), (str,)),
    **dict.fromkeys(("state", "metadata"), (dict,)),
    "parts": (list,),
    "role": (str, type(None)),
    "timestamp": (float, int),
}


#: Held while a `_Growing` is extended.
_lock = lock_for_module()


class _Growing:
    """Records that are only ever added to, so that the transcripts of one log can share them."""

    def __init__(self) -> None:
        self.records: list[Record] = []
        #: The places of the events of each id, aborted ones too.
        self.places: dict[str, list[int]] = {}

    def extend(self, new: Iterable[Record]) -> None:
        for record in new:
            if record["type"] == "event":
                self.places.setdefault(record["event"]["id"], []).append(len(self.records))
            self.records.append(record)


class Transcript(NamedTuple):
    """A session's records: the first `length` of those that are `shared`."""

    length: int = 0
    shared: _Growing = _Growing()

    def records(self) -> list[Record]:
        return self.shared.records[: self.length]

    def last(self) -> Record:
        return self.shared.records[self.length - 1]

    def of_event(self, id: str) -> list[Record]:
        return [
            self.shared.records[at] for at in self.shared.places.get(id, ()) if at < self.length
        ]

    def plus(self, new: Sequence[Record]) -> "Transcript":
        """Another thread may have added the same already, or others if the log has gone back."""
        with _lock:
            shared, length = self.shared, self.length + len(new)
            added = shared.records[self.length : length]
            if not self.length or added != list(new[: len(added)]):
                shared, added = _Growing(), []
                shared.extend(self.records())
            shared.extend(new[len(added) :])
        return Transcript(length, shared)


def fold_transcript(before: Transcript, new: Sequence[Record]) -> Transcript:
    """A malformed record fails here, where its line is known, and not once it is used."""
    for record in new:
        _require(record, _FIELDS[record["type"]])
        records.text(record.get("write", ""), "a write")
        if record["type"] == "event":
            _require(record["event"], _EVENT_FIELDS)
            records.to_event(record["event"])
    return before.plus(new)


def _require(record: Record, fields: _Fields) -> None:
    for name, kinds in fields.items():
        if not isinstance(record[name], kinds):
            raise TypeError(f"{name} cannot be of type {type(record[name]).__name__}")


class Snapshot(NamedTuple):
    """Both logs at one moment."""

    key: SessionKey
    app: View
    transcript: Read[Transcript]

    def undecided(self) -> str | None:
        """The write that waits for its verdict. Nothing is appended behind one, so it is last."""
        write: str | None = self.transcript.value.last().get("write")
        return write if write and self.app.verdict(write) is None else None

    def effective(self) -> Iterator[Record]:
        return filter(self._counts, self.transcript.value.records())

    def events(self) -> list[Record]:
        return [record["event"] for record in self.effective() if record["type"] == "event"]

    def event(self, id: str) -> Record | None:
        namesakes = filter(self._counts, self.transcript.value.of_event(id))
        return next((record["event"] for record in namesakes), None)

    def session(self) -> Session:
        state: Record = {}
        summary: Summary | None = None
        active: list[Event] = []
        history: list[Event | Summary] = []
        for record in self.effective():
            if record["type"] == "summary":
                history += [summary] if summary else []
                history += active[: record["replaces"]]
                del active[: record["replaces"]]
                summary = next_summary(self.key, summary, record)
            elif record["type"] == "event":
                active.append(records.to_event(records.copied(record["event"])))
                state |= records.own_part(record["event"]["state"])
            else:
                state |= record["state"]
        state |= self.app.shared_state
        window: tuple[Event | Summary, ...] = (summary, *active) if summary else tuple(active)
        incarnation = str(self.transcript.log)
        return Session(self.key, records.copied(state), window, tuple(history), incarnation)

    def _counts(self, record: Record) -> bool:
        return "write" not in record or bool(self.app.verdict(record["write"]))


def next_summary(owner: SessionKey, previous: Summary | None, record: Record) -> Summary:
    version, supersedes = (previous.version + 1, previous.id) if previous else (1, None)
    return Summary(record["id"], owner, version, supersedes, record["text"], record["timestamp"])
