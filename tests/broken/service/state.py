import json

from msgspec.structs import replace

from segmentlog.service import SessionKey, SessionNotFound, SessionService
from tests.broken.service.base import Misreading, Renaming, broken


@broken("session-state")
class TakesNullForAbsent(Misreading):
    """A value that is set to null disappears."""

    def changes(self, session):
        return {"state": {n: v for n, v in session.state.items() if v is not None or ":" in n}}


@broken("shared-state")
class ForgetsTheAppsState(Misreading):
    """Merges only the user's state into the session's."""

    def changes(self, session):
        return {"state": {n: v for n, v in session.state.items() if not n.startswith("app:")}}


@broken("state-types")
class KeepsSharedStateAsText(Misreading):
    """Shared state comes back as strings."""

    def changes(self, session):
        spelled = {n: json.dumps(v) for n, v in session.state.items() if n.startswith("user:")}
        return {"state": session.state | {n: v.strip('"') for n, v in spelled.items()}}


class Respelling(Misreading):
    def changes(self, session):
        floats = {name: v for name, v in session.state.items() if isinstance(v, float)}
        return {"state": session.state | {name: self.spelled(v) for name, v in floats.items()}}


@broken("state-values")
class KeepsFifteenDigits(Respelling):
    """Rounds the floats in the state."""

    def spelled(self, number):
        return float(f"{number:.15g}") if abs(number) < 1e300 else number


@broken("signed-zero")
class HasOneZero(Respelling):
    """Keeps numbers as decimals, which have no negative zero."""

    def spelled(self, number):
        return number + 0.0


@broken("temp-not-stored")
class StoresTempStateGivenAtCreation(Misreading):
    """Trims `temp:` state from events, and not from a new session."""

    def create_session(self, app, user, id=None, *, state=None):
        hidden = {name.replace("temp:", "TEMP:"): v for name, v in (state or {}).items()}
        return super().create_session(app, user, id, state=hidden)

    def changes(self, session):
        return {"state": {name.replace("TEMP:", "temp:"): v for name, v in session.state.items()}}


@broken("caller-sees-its-write")
class ReturnsOnlyTheStateGiven(SessionService):
    """The session that `create_session` returns lacks the state shared with it."""

    def create_session(self, *key, state=None):
        return replace(super().create_session(*key, state=state), state=dict(state or {}))


@broken("session-exists")
class CreatesOnAppend(SessionService):
    """An append to a session that never existed makes one."""

    def append_event(self, key, event):
        try:
            return super().append_event(key, event)
        except SessionNotFound:
            return super().append_event(self.create_session(*key).key, event)


@broken("create-keeps-existing")
class CreatesOverTheOldSession(SessionService):
    """Creating a session with a taken id wipes it."""

    def create_session(self, app, user, id=None, **state):
        if id:
            self.delete_session(SessionKey(app, user, id))
        return super().create_session(app, user, id, **state)


@broken("deleted-stays-gone")
class DeletesTheSessionButNotItsEvents(SessionService):
    """The events come back when the id is used again."""

    def delete_session(self, key):
        if session := self.get_session(key):
            self.orphans = {key: session.window[bool(session.summary) :]}
        return super().delete_session(key)

    def create_session(self, *key, **state):
        session = super().create_session(*key, **state)
        for event in getattr(self, "orphans", {}).get(session.key, ()):
            self.append_event(session.key, event)
        return session


@broken("listing")
class ListsEveryUsersSessions(SessionService):
    """Pays no heed to the user when it lists."""

    def list_sessions(self, app, user=None):
        return super().list_sessions(app)


@broken("generated-ids")
class GeneratesOneId(SessionService):
    """A session with no id is always the same session."""

    def create_session(self, app, user, id=None, **state):
        known = self.get_session(SessionKey(app, user, "new")) if id is None else None
        return known or super().create_session(app, user, id or "new", **state)


@broken("ids-with-separators")
class JoinsIdsWithAColon(Renaming):
    """`a:b` and `c` make the same key as `a` and `b:c`."""

    def renamed(self, key):
        return SessionKey(key.app, *f"{key.user}:{key.id}".split(":", 1))


@broken("ids-that-look-alike")
class IgnoresCase(Renaming):
    """Compares session ids as a default SQL collation does."""

    def renamed(self, key):
        return key._replace(id=key.id.lower())


@broken("ids-with-wildcards")
class ListsByPattern(SessionService):
    """Puts the user's id into a glob."""

    def list_sessions(self, app, user=None):
        if user and user.endswith("*"):
            return [key for key in super().list_sessions(app) if key.user.startswith(user[:-1])]
        return super().list_sessions(app, user)
