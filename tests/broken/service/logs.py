"""Services that misuse their logs."""

from segmentlog import Corrupt
from segmentlog.service import SessionService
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
