"""A session's log, read together with its app's."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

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


class Transcript(NamedTuple):
    """A session's records, and what an append would otherwise have to go through them all for."""

    records: tuple[Record, ...] = ()
    #: Those that count only with a verdict in the app's log.
    writes: tuple[str, ...] = ()
    #: Of aborted events too.
    event_ids: frozenset[str] = frozenset()


def fold_transcript(before: Transcript, new: Sequence[Record]) -> Transcript:
    """A malformed record fails here, where its line is known, and not once it is used."""
    for record in new:
        _require(record, _FIELDS[record["type"]])
        records.text(record.get("write", ""), "a write")
        if record["type"] == "event":
            _require(record["event"], _EVENT_FIELDS)
            records.to_event(record["event"])
    return Transcript(
        before.records + tuple(new),
        before.writes + tuple(record["write"] for record in new if "write" in record),
        before.event_ids | {record["event"]["id"] for record in new if record["type"] == "event"},
    )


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
        write: str | None = self.transcript.value.records[-1].get("write")
        return None if write in self.app.verdicts else write

    def effective(self) -> Iterator[Record]:
        every, verdicts = self.transcript.value.records, self.app.verdicts
        return (r for r in every if "write" not in r or verdicts.get(r["write"]))

    def events(self) -> list[Record]:
        return [record["event"] for record in self.effective() if record["type"] == "event"]

    def event(self, id: str) -> Record | None:
        if id not in self.transcript.value.event_ids:
            return None
        return next((event for event in self.events() if event["id"] == id), None)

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


def next_summary(owner: SessionKey, previous: Summary | None, record: Record) -> Summary:
    version, supersedes = (previous.version + 1, previous.id) if previous else (1, None)
    return Summary(record["id"], owner, version, supersedes, record["text"], record["timestamp"])
