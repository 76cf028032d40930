import contextlib

from segmentlog.service import SessionService
from tests.broken.service.base import broken


class Unconditional:
    """A store whose appends take no heed of `expected_count`."""

    def __init__(self, store):
        self.store = store

    def __getattr__(self, name):
        return getattr(self.store, name)

    def append(self, session, segment, entry, *, expected_count=None):
        self.store.append(session, segment, entry)


@broken("linearizable", check="concurrency")
class ChecksThenAppends(SessionService):
    """Another writer can come between its look at a log and its append."""

    def __init__(self, store):
        super().__init__(Unconditional(store))


@broken("overlap-is-atomic")
class LooksThenDeletes(SessionService):
    """Two callers can both be told that it was they who deleted a session."""

    def delete_session(self, key):
        existed = key in self.list_sessions(key.app, key.user)
        super().delete_session(key)
        return existed


class InTwoSteps(SessionService):
    def append_event(self, key, event):
        shared = {n: v for n, v in event.state.items() if n.startswith(("app:", "user:"))}
        session = self.get_session(key)
        if shared and session and event.id not in [item.id for item in session.window]:
            carrier = self.create_session(key.app, key.user, state=shared)
            with contextlib.suppress(OSError):
                self.delete_session(carrier.key)
        return super().append_event(key, event)


@broken("failure-is-atomic", check="faults")
class SharesStateBeforeAFailingAppend(InTwoSteps):
    """Writes the shared state first, and the event after it."""


@broken("survives-kill", check="crash")
class SharesStateBeforeAKill(InTwoSteps):
    """Writes the shared state first, and the event after it."""
