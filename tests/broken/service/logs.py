"""Services that misuse their logs."""

from segmentlog import Corrupt
from segmentlog.service import SessionService
from segmentlog.service.journal import log_named
from tests.broken.service.base import broken


@broken("damage-is-reported")
class TakesDamageForAbsence(SessionService):
    """A session that cannot be read seems not to exist."""

    def get_session(self, key):
        try:
            return super().get_session(key)
        except Corrupt:
            return None


class NeverErasing:
    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        return getattr(self.store, name)

    def delete_session(self, session):
        return True


@broken("no-stray-log")
class OnlyHidesADeletedSession(SessionService):
    """The events of a deleted session stay in the store."""

    def __init__(self, store):
        super().__init__(NeverErasing(store))


@broken("no-unexpected-error")
class FailsOnADeletionWithoutItsCreation(SessionService):
    """One lost record of a session that is gone anyway fails every call for its app."""

    def list_sessions(self, app, user=None):
        listed, log = super().list_sessions(app, user), log_named("app", app)
        pages = reversed(self.store.list_segments(log))
        created = set()
        for record in (e.payload for page in pages for e in self.store.read_all(log, page)):
            if record["type"] == "create":
                created.add((record["user"], record["session"]))
            elif record["type"] == "delete" and (record["user"], record["session"]) not in created:
                raise Corrupt(str(log), 1, "the record is malformed")
        return listed
