"""Ways to break a service in a line or two."""

import functools

from msgspec.structs import replace

from segmentlog.service import Event, SessionKey, SessionService
from tests.broken import catalogue

broken = functools.partial(catalogue.broken, part="service")


def events_of(items):
    return [item for item in items if isinstance(item, Event)]


class Rewriting(SessionService):
    """Stores each event as `stored` has it."""

    def append_event(self, key, event):
        return super().append_event(key, self.stored(event))


class Misreading(SessionService):
    """Gives each session with the fields that `changes` returns."""

    def get_session(self, key):
        session = super().get_session(key)
        return session and replace(session, **self.changes(session))


class Renaming(SessionService):
    """Keeps each session under the key that `renamed` gives it."""

    def create_session(self, app, user, id=None, **state):
        key = (app, user, id) if id is None else self.renamed(SessionKey(app, user, id))
        return super().create_session(*key, **state)

    def get_session(self, key):
        return super().get_session(self.renamed(key))

    def append_event(self, key, event):
        return super().append_event(self.renamed(key), event)
