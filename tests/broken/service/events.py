import copy

from msgspec.structs import replace

from segmentlog import InvalidEntry, new_id
from segmentlog.service import Call, SessionService
from tests.broken.service.base import Misreading, Rewriting, broken, events_of


@broken("events-kept")
class ShowsTheLastHundred(Misreading):
    """Events past a round number become invisible."""

    def changes(self, session):
        return {"window": session.window[-100:]}


@broken("append-order")
class ShowsTheNewestFirst(Misreading):
    """Reads in descending order, and forgets to turn the result round."""

    def changes(self, session):
        return {"window": session.window if session.summary else session.window[::-1]}


@broken("order-same-tick")
class BreaksTiesById(Misreading):
    """Puts events with one timestamp in the order of their ids."""

    def changes(self, session):
        is_tied = len({item.timestamp for item in session.window}) == 1
        return {"window": sorted(session.window, key=lambda e: e.id)} if is_tied else {}


@broken("order-clock-skew")
class SortsByTimestamp(Misreading):
    """Trusts the callers' clocks for the order."""

    def changes(self, session):
        return {} if session.summary else {"window": sorted(session.window, key=_time)}


def _time(item):
    return item.timestamp


@broken("summary-first")
class SortsTheSummaryByItsTime(Misreading):
    """The summary reloads after the events that it precedes."""

    def changes(self, session):
        return {"window": sorted(session.window, key=_time)} if session.summary else {}


@broken("event-content")
class KeepsOnlyTheNameOfACall(Rewriting):
    """Drops a tool call's arguments."""

    def stored(self, event):
        parts = [replace(p, arguments={}) if isinstance(p, Call) else p for p in event.parts]
        return replace(event, parts=parts)


@broken("event-fields")
class HasNoColumnForMetadata(Rewriting):
    """Drops an event's metadata."""

    def stored(self, event):
        return replace(event, metadata={})


@broken("empty-text-kept")
class DropsEmptyParts(Rewriting):
    """Takes empty text for no text."""

    def stored(self, event):
        return replace(event, parts=[part for part in event.parts if part != ""])


@broken("partial-not-stored")
class StoresEveryChunk(Rewriting):
    """Pays no heed to `partial`."""

    def stored(self, event):
        return replace(event, partial=False)


@broken("retry-stored-once")
class ForgetsSummarisedIds(SessionService):
    """Looks for an earlier copy of an event in the active window only."""

    def append_event(self, key, event):
        session = self.get_session(key)
        if session and event.id in [e.id for e in events_of(session.history)]:
            event = replace(event, id=str(new_id()))
        return super().append_event(key, event)


@broken("redelivery-stored-once")
class ComparesBeforeItTrims(SessionService):
    """A copy with its `temp:` state differs from what is stored, and so is stored again."""

    def append_event(self, key, event):
        if super().append_event(key, event) or not any("temp:" in name for name in event.state):
            return True
        return super().append_event(key, replace(event, id=str(new_id())))


@broken("failed-write-is-absent")
class KeepsWhatItCanOfABadEvent(SessionService):
    """Writes the shared state, and then finds that the event cannot be written."""

    def append_event(self, key, event):
        try:
            return super().append_event(key, event)
        except InvalidEntry:
            shared = {name: v for name, v in event.state.items() if name.startswith("user:")}
            self.delete_session(self.create_session(key.app, key.user, state=shared).key)
            raise


@broken("no-aliasing", level="implied")
class GivesOutItsCache(SessionService):
    """Gives every caller the same object, for as long as the session is unchanged."""

    def __init__(self, store):
        super().__init__(store)
        self.given = []

    def get_session(self, key):
        session = super().get_session(key)
        for pristine, given in self.given:
            if repr(pristine) == repr(session):
                return given
        self.given.append((copy.deepcopy(session), session))
        return session
