"""`SessionService`.

A store changes one log at a time, so every write has one append that decides it. That is in the
session's log, unless the write creates or deletes a session or changes shared state: then it is
in the app's log, and what went into the session's log beforehand counts only once it is there.
"""

import itertools
import random
import time

from msgspec.structs import asdict

from segmentlog.errors import Corrupt, InvalidEntry
from segmentlog.fields import Json
from segmentlog.ids import new_id
from segmentlog.service import recall, records
from segmentlog.service.app_log import AppLogs, Reading
from segmentlog.service.errors import EventIdTaken, SessionExists, SessionNotFound, StaleSummary
from segmentlog.service.journal import Journal, log_named
from segmentlog.service.pairs import keeping_pairs
from segmentlog.service.records import Record
from segmentlog.service.transcript import Snapshot, Transcript, fold_transcript, next_summary
from segmentlog.service.values import Event, Memory, Session, SessionKey, Summary
from segmentlog.store import Store

_FIRST_PAUSE, _LONGEST_PAUSE = 0.001, 0.25
_jitter = random.SystemRandom()  # forked writers must not all pause alike


class SessionService:
    """Any number of threads, services and processes may share one store.

    Each write is whole or absent, even if it fails or its process is killed. A value that is not
    JSON raises `InvalidEntry`.
    """

    def __init__(self, store: Store) -> None:
        self.store = store
        self.__apps = AppLogs(store)
        self.__transcripts: Journal[Transcript] = Journal(store, Transcript(), fold_transcript)
        self.__memories: Journal[recall.Memories] = Journal(store, {}, recall.fold_memories)

    def create_session(
        self, app: str, user: str, id: str | None = None, *, state: dict[str, Json] | None = None
    ) -> Session:
        """Without `id`, one is generated. Raises `SessionExists`."""
        key = _checked(SessionKey(app, user, str(new_id()) if id is None else id))
        initial = records.lasting({} if state is None else state)
        start = {"type": "start", "key": list(key), "state": records.own_part(initial)}
        shared, log, transcript = records.shared_part(initial), new_id(), None
        record = {"type": "create", "user": user, "session": key.id, "log": str(log)}
        try:
            while not (view := (known := self.__app(app)).app.view(key)).log:
                transcript = transcript or self.__transcripts.start(log, start)
                if self.__apps.append(known, record | {"state": shared}):
                    after = view._replace(shared_state=view.shared_state | shared)
                    return Snapshot(key, after, transcript).session()
            raise SessionExists(f"{_named(key)} exists already")
        except (SessionExists, InvalidEntry):  # after any other error, the session may exist
            if transcript:
                self.__transcripts.erase(log)
            raise

    def get_session(self, key: SessionKey) -> Session | None:
        try:
            return self.__snapshot(_checked(key)).session()
        except SessionNotFound:
            return None

    def list_sessions(self, app: str, user: str | None = None) -> list[SessionKey]:
        """The sessions of one user or of all, sorted."""
        known = self.__app(app).app
        found = known.sessions(None if user is None else records.name(user, "a user"))
        return sorted(SessionKey(app, *each) for each in found)

    def delete_session(self, key: SessionKey) -> bool:
        """Erase the session, and say whether it existed. Shared state and memories stay."""
        key = _checked(key)
        record = {"type": "delete", "user": key.user, "session": key.id}
        while True:
            known = self.__app(key.app)
            view = known.app.view(key)
            if view.deleted_log:  # the deletion before may have been cut off half way
                self.__transcripts.erase(view.deleted_log)
            if not view.log:
                return False
            if self.__apps.append(known, record):
                self.__transcripts.erase(view.log)
                return True

    def append_event(self, key: SessionKey, event: Event) -> bool:
        """Store the event and apply its state. False for a retry or a partial event.

        Raises `SessionNotFound` or `EventIdTaken`.
        """
        key, new = _checked(key), records.from_event(event)
        shared = records.shared_part(new["state"])
        pause = _FIRST_PAUSE
        while True:
            now = self.__snapshot(key)
            if event.partial or _is_retry(now, new):
                return False
            write = {"write": str(new_id())} if shared else {}
            if not self.__extend(now, {"type": "event", "event": new, **write}):
                continue
            if not shared or self.__decide(now, {"type": "commit", "state": shared, **write}):
                return True
            # Another writer took this one for dead. Let it finish, or we could undo each other.
            time.sleep(_jitter.uniform(0, pause))
            pause = min(2 * pause, _LONGEST_PAUSE)

    def user_state(self, app: str, user: str) -> dict[str, Json]:
        """What the user's sessions share, without the `user:` prefix."""
        state = self.__app(app).app.user_state(records.name(user, "a user"))
        return {key.removeprefix(records.USER): records.copied(v) for key, v in state.items()}

    def summarise(
        self, key: SessionKey, text: str, *, keep: int = 0, seen: Session | None = None
    ) -> Summary:
        """Put a summary in place of the previous one, and of all but the last `keep` events.

        More stay if that keeps a tool call with its result.
        `seen` is the session that the text was written from: events that came after it stay.
        Raises `SessionNotFound`, or `StaleSummary` if another summary came after it.
        """
        key, keep = _checked(key), _count(keep, "keep")
        record: Record = {"type": "summary", "text": records.text(text, "a summary")}
        while True:
            now = self.__snapshot(key)
            current = now.session()
            basis = seen or current
            if (basis.incarnation, basis.summary) != (current.incarnation, current.summary):
                raise StaleSummary(f"{_named(key)} is no longer the one that was summarised")
            replaces = max(sum(isinstance(item, Event) for item in basis.window) - keep, 0)
            replaces = keeping_pairs([e for e in current.window if isinstance(e, Event)], replaces)
            made = record | {"id": str(new_id()), "timestamp": time.time(), "replaces": replaces}
            if self.__extend(now, made):
                return next_summary(key, current.summary, made)

    def store_memory(self, key: SessionKey) -> int:
        """Remember the text of the session's events, history included. Returns how many are new."""
        key = _checked(key)
        spoken = list(recall.memories_of(key.id, self.__snapshot(key).events()))
        while True:
            known = self.__memories.read(log_named("memory", key.app, key.user))
            new = [asdict(memory) for memory in spoken if memory not in known.value]
            if not new or self.__memories.append(known, {"type": "memory", "items": new}):
                return len(new)

    def search_memory(self, app: str, user: str, query: str, *, limit: int = 10) -> list[Memory]:
        """The user's memories that hold every word of the query, in any case, newest first."""
        log = log_named("memory", records.name(app, "an app"), records.name(user, "a user"))
        found = recall.matching(self.__memories.read(log).value, records.text(query, "a query"))
        return list(itertools.islice(found, _count(limit, "limit")))

    def __app(self, app: str) -> Reading:
        return self.__apps.read(records.name(app, "an app"))

    def __snapshot(self, key: SessionKey) -> Snapshot:
        view = self.__app(key.app).app.view(key)
        while log := view.log:
            transcript = self.__transcripts.read(log)
            before, view = view, self.__app(key.app).app.view(key)
            if view.revision == before.revision:
                if not transcript.length:
                    raise Corrupt(str(log), 1, f"the log of {_named(key)} is gone")
                return Snapshot(key, view, transcript)
        raise SessionNotFound(f"{_named(key)} does not exist")

    def __extend(self, now: Snapshot, record: Record) -> bool:
        """Append to the session's log, if the snapshot still holds."""
        if write := now.undecided():
            # Its writer may be dead. If not, it will find the verdict and write again.
            self.__decide(now, {"type": "abort", "write": write})
            return False
        return self.__transcripts.append(now.transcript, record)

    def __decide(self, now: Snapshot, verdict: Record) -> bool:
        """Record the verdict on a write, unless it has one or its session is gone."""
        while True:
            known = self.__app(now.key.app)
            view = known.app.view(now.key)
            if view.verdict(verdict["write"]) is not None or view.log != now.transcript.log:
                return False
            if self.__apps.append(known, verdict | {"user": now.key.user}):
                return True


def _is_retry(now: Snapshot, event: Record) -> bool:
    earlier = now.event(event["id"])
    if earlier and not records.is_same_event(earlier, event):
        raise EventIdTaken(f"{_named(now.key)} has another event with the id {event['id']!r}")
    return earlier is not None


def _checked(key: SessionKey) -> SessionKey:
    if not isinstance(key, tuple) or len(key) != len(SessionKey._fields):
        raise TypeError(f"a key must be a SessionKey, not {type(key).__name__}")
    return SessionKey(*map(records.name, key, ("an app", "a user", "a session's id")))


def _count(value: int, what: str) -> int:
    if type(value) is not int or value < 0:
        raise ValueError(f"{what} must be a whole number from 0 up, not {value!r}")
    return value


def _named(key: SessionKey) -> str:
    return f"session {key.id!r} of user {key.user!r} in app {key.app!r}"
