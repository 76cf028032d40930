from unittest import mock

from msgspec.structs import replace

from segmentlog.service import SessionService, StaleSummary, service
from tests.broken.service.base import Misreading, broken, events_of


@broken("summary-keeps-history")
class DiscardsWhatItSummarised(Misreading):
    """The events that a summary replaces are gone."""

    def changes(self, session):
        return {"history": ()}


@broken("summary-keeps-pairs")
class CutsBetweenACallAndItsResult(SessionService):
    """Keeps exactly as many events as it is told to."""

    def summarise(self, key, text, **options):
        with mock.patch.object(service, "keeping_pairs", lambda events, cut: cut):
            return super().summarise(key, text, **options)


@broken("summary-is-latest")
class ForgetsThePredecessor(Misreading):
    """No summary says which one it supersedes."""

    def changes(self, session):
        if not session.summary:
            return {}
        return {"window": (replace(session.summary, supersedes=None), *session.window[1:])}


@broken("stale-rewrite-loses-nothing")
class LetsAnOlderSummaryWin(SessionService):
    """A summary of an earlier state overwrites a newer summary."""

    def summarise(self, key, text, *, keep=0, seen=None):
        current = self.get_session(key)
        is_same = seen and current and seen.incarnation == current.incarnation
        return super().summarise(key, text, keep=keep, seen=None if is_same else seen)


@broken("stale-session-revives-nothing")
class SummarisesWhoeverHasTheId(SessionService):
    """The summary of a deleted session lands on the new one with its id."""

    def summarise(self, key, text, *, keep=0, seen=None):
        if seen and (current := self.get_session(key)):
            seen = replace(seen, incarnation=current.incarnation)
        return super().summarise(key, text, keep=keep, seen=seen)


@broken("held-session-stays-true")
class TakesEverySessionForStale(SessionService):
    """Refuses a summary of a session that nobody has touched."""

    def summarise(self, key, text, *, keep=0, seen=None):
        if seen and seen == self.get_session(key) and events_of(seen.window):
            raise StaleSummary
        return super().summarise(key, text, keep=keep, seen=seen)


@broken("summary-is-latest")
class SummarisesTheUsersOtherSessionsToo(SessionService):
    """A summary lands on the wrong session."""

    def summarise(self, key, text, **options):
        for other in set(self.list_sessions(key.app, key.user)) - {key}:
            super().summarise(other, text, keep=10**6)
        return super().summarise(key, text, **options)
