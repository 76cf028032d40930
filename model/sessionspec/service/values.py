"""What a session service holds."""

from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import evolve, field, frozen

from sessionspec.values import Error, Json, Weaker, exactly, unordered


class Key(NamedTuple):
    app: str
    user: str
    session: str


#: Who shares a piece of state: `(app,)` or `(app, user)`.
Scope: TypeAlias = tuple[str, ...]


@frozen(cache_hash=True)
class Event:
    #: `id`, `author`, `parts` and `state`, and perhaps `role` and `extra`.
    data: Json = field(eq=exactly)
    #: The caller's timestamp, which never decides the order. None is the time of the call.
    at: float | None = None


@frozen
class Summary:
    version: int
    text: str


@frozen(cache_hash=True)
class Session:
    state: Json = field(factory=dict, eq=exactly)
    summary: Summary | None = None
    events: tuple[Event, ...] = ()
    history: tuple[Event | Summary, ...] = ()

    @property
    def window(self) -> tuple[Event | Summary, ...]:
        return (self.summary, *self.events) if self.summary else self.events

    @property
    def all_events(self) -> list[Event]:
        return [item for item in (*self.history, *self.events) if isinstance(item, Event)]


@frozen
class Copy:
    """A session as a caller read it, and still holds it."""

    session: Session
    #: Someone else has written to the session since, or has deleted it.
    stale: bool = False
    deleted: bool = False


class Memory(NamedTuple):
    session: str
    event: str
    author: str
    text: str


def _in_order(mapping: Mapping[Any, Any]) -> tuple[Any, ...]:
    return tuple(mapping.items())


def _exact_scopes(shared: Mapping[Scope, Json]) -> frozenset[Any]:
    return frozenset((scope, exactly(state)) for scope, state in shared.items() if state)


@frozen(cache_hash=True)
class World:
    #: The session written last comes last.
    sessions: Mapping[Key, Session] = field(factory=dict, eq=_in_order)
    shared: Mapping[Scope, Json] = field(factory=dict, eq=_exact_scopes)
    memories: Mapping[Scope, tuple[Memory, ...]] = field(factory=dict, eq=unordered)
    #: By session, and by the name under which the caller holds them.
    copies: Mapping[tuple[Key, str], Copy] = field(factory=dict, eq=unordered)
    #: Whose logs cannot be read: an app's, a user's memories, or a session's.
    damaged: frozenset[Scope] = frozenset()

    def with_session(self, key: Key, session: Session | None) -> "World":
        """After a write to the session, or its deletion. Either outdates every copy of it."""
        others = {k: s for k, s in self.sessions.items() if k != key}
        outdated = {
            held: Copy(copy.session, stale=True, deleted=copy.deleted or session is None)
            for held, copy in self.copies.items()
            if held[0] == key
        }
        sessions = others if session is None else {**others, key: session}
        return evolve(self, sessions=sessions, copies={**self.copies, **outdated})

    def holding(self, key: Key, name: str) -> "World":
        return evolve(self, copies={**self.copies, (key, name): Copy(self.sessions[key])})


MISSING = Error("missing")
EXISTS = Error("exists")
#: The write holds a value that cannot be stored.
INVALID = Error("invalid")
#: The session has a different event with this id.
ID_TAKEN = Error("id_taken")
STALE = Error("stale")

#: Every answer that a call may give, each with the world that it leaves. The usual one is first.
Allowed: TypeAlias = list[tuple[Json | Error | Weaker, World]]
