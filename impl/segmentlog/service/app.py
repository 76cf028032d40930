"""What an app's log says: which sessions exist, the state they share, and which writes count."""

from collections.abc import Mapping
from typing import NamedTuple
from uuid import UUID

from msgspec import Struct, field

from segmentlog.forks import lock_for_module
from segmentlog.service.records import APP, USER, Record, text
from segmentlog.service.values import SessionKey

#: Held while an `App` is read or changed, and never during a call to a store.
lock = lock_for_module()


class User(Struct):
    state: Record = field(default_factory=dict)
    #: The log of each session, and that of the last deleted session of each id.
    sessions: dict[str, UUID] = field(default_factory=dict)
    deleted: dict[str, UUID] = field(default_factory=dict)
    #: For each write to a session and to shared state at once: whether it took effect, and the
    #: number of `changes` before that was decided.
    verdicts: dict[str, tuple[bool, int]] = field(default_factory=dict)
    #: The number of records that concern this user.
    changes: int = 0


class View(NamedTuple):
    """What the app's log says of one session, at one moment."""

    log: UUID | None
    deleted_log: UUID | None
    #: Changes whenever anything does that the session's user can see.
    revision: tuple[int, int]
    shared_state: Record
    #: The user's own, and not a copy: it may have gained later ones.
    verdicts: Mapping[str, tuple[bool, int]]

    def verdict(self, write: str) -> bool | None:
        """Whether the write took effect. None if that was not decided yet."""
        has_effect, after = self.verdicts.get(write, (None, 0))
        return has_effect if after < self.revision[1] else None


class App:
    """Changed in place, so that a record costs the same however many came before it."""

    def __init__(self) -> None:
        self._state: Record = {}
        self._changes = 0
        self._users: dict[str, User] = {}

    def view(self, key: SessionKey) -> View:
        with lock:
            user = self._user(key.user)
            return View(
                user.sessions.get(key.id),
                user.deleted.get(key.id),
                (self._changes, user.changes),
                self._state | user.state,
                user.verdicts,
            )

    def sessions(self, user: str | None) -> list[tuple[str, str]]:
        """Pairs of a user and a session's id. The user None stands for all."""
        with lock:
            names = self._users if user is None else [user]
            return [(name, id) for name in names for id in self._user(name).sessions]

    def user_state(self, user: str) -> Record:
        with lock:
            return dict(self._user(user).state)

    def apply(self, record: Record) -> None:
        """The caller holds the lock. A malformed record raises before it changes anything."""
        name, state = text(record["user"], "a user"), record.get("state", {})
        user = self._user(name)
        for_user = {key: value for key, value in state.items() if key.startswith(USER)}
        for_all = {key: value for key, value in state.items() if key.startswith(APP)}
        match record["type"]:
            case "create":
                user.sessions[text(record["session"], "a session")] = UUID(record["log"])
            case "delete":
                # A repair may have dropped its `create`, which is no reason to fail other sessions.
                if log := user.sessions.pop(text(record["session"], "a session"), None):
                    user.deleted[record["session"]] = log
            case "commit" | "abort":
                verdict = record["type"] == "commit", user.changes
                user.verdicts[text(record["write"], "a write")] = verdict
            case unknown:
                raise ValueError(f"unknown type {unknown!r}")
        self._users[name] = user
        user.state.update(for_user)
        user.changes += 1
        if for_all:
            self._state.update(for_all)
            self._changes += 1

    def _user(self, name: str) -> User:
        return self._users.get(name) or User()
