"""What callers give to the service and get from it."""

import time
from typing import NamedTuple

from msgspec import Struct, field

from segmentlog.fields import Json
from segmentlog.ids import new_id


class SessionKey(NamedTuple):
    app: str
    user: str
    id: str


class Call(Struct, frozen=True):
    """A tool call."""

    id: str
    name: str
    arguments: Json


class Result(Struct, frozen=True):
    """The answer to the call with the same `id`."""

    id: str
    name: str
    response: Json


class Event(Struct, frozen=True):
    """To retry an event, send it again with the same `id`."""

    author: str
    parts: tuple[str | Call | Result, ...] = ()
    #: Changes to the state. A name's prefix gives its scope: `app:`, `user:`, `temp:` or none.
    state: dict[str, Json] = field(default_factory=dict)
    role: str | None = None
    metadata: dict[str, Json] = field(default_factory=dict)
    #: A piece of a streamed answer, which is not stored.
    partial: bool = False
    id: str = field(default_factory=lambda: str(new_id()))
    #: In Unix seconds. It has no bearing on the order of events.
    timestamp: float = field(default_factory=time.time)


class Summary(Struct, frozen=True):
    id: str
    owner: SessionKey
    #: Starts at 1.
    version: int
    #: The id of the version before.
    supersedes: str | None
    text: str
    timestamp: float


class Session(Struct, frozen=True):
    """A session at one moment. Changing it changes nothing that is stored."""

    key: SessionKey
    #: The session's own state, with that of its app and its user.
    state: dict[str, Json]
    #: The latest summary, if there is one, and then the events that it does not replace.
    window: tuple[Event | Summary, ...]
    #: What summaries have replaced, earlier summaries included, oldest first.
    history: tuple[Event | Summary, ...]
    #: Tells this session from an earlier or later one with the same key.
    incarnation: str

    @property
    def summary(self) -> Summary | None:
        return self.window[0] if self.window and isinstance(self.window[0], Summary) else None


class Memory(Struct, frozen=True):
    session_id: str
    event_id: str
    author: str
    text: str
