"""What the runner saw of a conversation with an agent. Its judges know nothing else of it."""

import enum
from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import attrs

from sessioncheck.core.steps import Op

#: Where a fault can strike a turn: a request to the model, an effect, or just after the reply.
MODEL, EFFECT, REPLY = "model", "effect", "reply"
#: Starts the kind of a call that the agent's store makes, to its files or to its server.
STORE = "store."
STORE_REQUEST = f"{STORE}request"
#: The situation in which a kill has left an effect behind, but no turn for `resume` to go on with.
NOTHING_TO_RESUME = "an effect ran, and there is nothing to resume"


@attrs.frozen(kw_only=True)
class AgentTraits:
    """What a first conversation with an agent showed."""

    #: The names of the tools that the model may call.
    tools: Sequence[str] = ()
    resumes: bool = False
    is_async: bool = False
    #: The tools whose calls wait for an approval.
    approved: Sequence[str] = ()
    #: Its second turn shows the model something of its first.
    remembers: bool = True
    #: In the long conversation, the turn in which a window or a summary starts.
    compacts_at: int | None = None
    #: Why the calls to its files cannot be struck, if they cannot.
    files_unseen_because: str | None = None
    #: Its requests to a server go through the relay.
    wired: bool = False
    #: The API in which it asks the model, if its first turn asked only for a plain answer.
    dialect: str | None = None
    streams: bool = False
    #: The JSON schema of each tool's parameters, by the tool's name.
    schemas: Mapping[str, Any] = attrs.Factory(dict)


class Line(NamedTuple):
    """One part of what the model was sent, without the ids that differ from run to run."""

    role: Literal["tools", "system", "user", "assistant", "call", "result"]
    text: str
    tokens: tuple[str, ...] = ()
    #: It holds what the model wrote for the agent's own ends, such as a summary.
    is_digest: bool = False

    def __str__(self) -> str:
        return f"{self.role}: {self.text}"


class Asked(NamedTuple):
    """A request to the model."""

    lines: tuple[Line, ...]
    #: The agent asked for its own ends, and not to answer the user.
    is_own: bool = False
    refusal: str | None = None

    @property
    def tokens(self) -> set[str]:
        return {token for line in self.lines for token in line.tokens}


class Acted(NamedTuple):
    """An effect that reached its service. `what` and `key` are spelled as JSON."""

    what: str
    key: str | None
    tokens: tuple[str, ...] = ()


class Ending(enum.Enum):
    RETURNED = enum.auto()
    RAISED = enum.auto()
    KILLED = enum.auto()
    #: It was stopped, since it kept asking the model.
    ENDLESS = enum.auto()


@attrs.define(eq=False)
class Played:
    """One operation: a `send` with its approvals, a `resume` or a `restart`."""

    #: The index of its step. Two operations that overlap share one.
    index: int
    op: Op
    events: list[Asked | Acted] = attrs.Factory(list)
    ending: Ending = Ending.RETURNED
    reply: str | None = None
    error: str = ""
    has_waited_for_approval: bool = False
    #: Where its fault struck, in the user's words. Empty if none did.
    struck: str = ""
    #: The calls that a fault could strike, if the step has a `fault` or a `dry_run`.
    calls: list[str] = attrs.Factory(list)
    #: The session of an operation that ran while this one was under way.
    alongside: int | None = None

    @property
    def asked(self) -> list[Asked]:
        return [event for event in self.events if isinstance(event, Asked)]

    @property
    def prompts(self) -> list[Asked]:
        """The requests that are meant to answer the user."""
        return [request for request in self.asked if not request.is_own]

    @property
    def acted(self) -> list[Acted]:
        return [event for event in self.events if isinstance(event, Acted)]
