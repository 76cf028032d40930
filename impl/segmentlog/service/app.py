"""An app's log: which sessions exist, the state that they share, and which writes count."""

from collections.abc import Sequence
from uuid import UUID

from msgspec import Struct, field

from segmentlog.service.records import APP, USER, Record


class User(Struct):
    state: Record = field(default_factory=dict)
    #: The log of each session, oldest first, and that of the last deleted session of each id.
    sessions: dict[str, UUID] = field(default_factory=dict)
    deleted: dict[str, UUID] = field(default_factory=dict)
    #: For each write to a session and to shared state at once, whether it took effect.
    verdicts: dict[str, bool] = field(default_factory=dict)

    def copy(self) -> "User":
        return User(dict(self.state), dict(self.sessions), dict(self.deleted), dict(self.verdicts))


class App(Struct):
    state: Record = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict)
    #: The number of records that concern each user, and under None those that concern all.
    changes: dict[str | None, int] = field(default_factory=dict)

    def user(self, name: str) -> User:
        return self.users.get(name) or User()

    def revision(self, user: str) -> tuple[int, int]:
        """Changes whenever anything does that this user can see."""
        return self.changes.get(None, 0), self.changes.get(user, 0)


def fold_app(before: App, records: Sequence[Record]) -> App:
    app = App(dict(before.state), dict(before.users), dict(before.changes))
    for name in {record["user"] for record in records}:
        app.users[name] = before.user(name).copy()
    for record in records:
        user = app.users[record["user"]]
        match record["type"]:
            case "create":
                user.sessions[record["session"]] = UUID(record["log"])
            case "delete":
                user.deleted[record["session"]] = user.sessions.pop(record["session"])
            case "commit" | "abort":
                user.verdicts[record["write"]] = record["type"] == "commit"
            case unknown:
                raise ValueError(f"unknown type {unknown!r}")
        state = record.get("state", {})
        user.state.update({key: v for key, v in state.items() if key.startswith(USER)})
        for_all = {key: v for key, v in state.items() if key.startswith(APP)}
        app.state.update(for_all)
        for concerned in (record["user"], None) if for_all else (record["user"],):
            app.changes[concerned] = app.changes.get(concerned, 0) + 1
    return app
