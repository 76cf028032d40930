"""Services that keep the right data, and are wrong in what they take or give."""

from msgspec import Struct
from msgspec.structs import astuple, replace

from segmentlog.service import SessionService
from tests.broken.service.base import Rewriting, broken


@broken("return-values")
class SaysThatItStoredARetry(SessionService):
    """Answers true for an event that it has left out."""

    def append_event(self, key, event):
        super().append_event(key, event)
        return True


@broken("bad-argument-is-refused")
class TakesANegativeKeepForNone(SessionService):
    """Summarises everything when it is told to keep fewer than no events."""

    def summarise(self, key, text, *, keep=0, seen=None):
        return super().summarise(key, text, keep=0 if keep == -1 else keep, seen=seen)


class LooseMemory(Struct):
    session_id: str
    event_id: str
    author: str
    text: str


@broken("values-are-frozen")
class GivesMemoriesThatCanBeAssigned(SessionService):
    """An assignment to a memory succeeds, and is silently lost."""

    def search_memory(self, *query, **limit):
        return [LooseMemory(*astuple(m)) for m in super().search_memory(*query, **limit)]


@broken("timestamps")
class KeepsWholeSeconds(Rewriting):
    """Cuts the fraction off an event's timestamp."""

    def stored(self, event):
        return replace(event, timestamp=int(event.timestamp))
