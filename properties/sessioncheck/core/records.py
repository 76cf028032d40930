"""What the runner saw of a case. The judges know nothing else of it."""

import enum
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypeAlias

from sessioncheck.core.compare import Json
from sessioncheck.core.costs import Usage
from sessioncheck.core.linearizability import Call
from sessioncheck.core.places import Place
from sessioncheck.core.steps import Op, Outcome

History: TypeAlias = list[Call[Op, Outcome]]
#: Relative paths in order, each with its content, or None for a directory.
Tree: TypeAlias = tuple[tuple[str, bytes | None], ...]


class Effect(enum.Enum):
    """What a fault does, which is all that a judge may assume of it."""

    DISK_FAILS = enum.auto()
    PROCESS_DIES = enum.auto()
    CALLER_CANCELS = enum.auto()
    CONNECTION_BREAKS = enum.auto()
    SERVER_RESTARTS = enum.auto()
    SERVER_REFUSES = enum.auto()
    #: An agent's model, or the service behind one of its effects.
    SERVICE_FAILS = enum.auto()

    @property
    def cuts_connections(self) -> bool:
        return self in (Effect.CONNECTION_BREAKS, Effect.SERVER_RESTARTS)


class Strike(NamedTuple):
    """A fault that has fired."""

    fault: Json
    effect: Effect
    #: It is known to have met a call of the store. If not, only a failure shows that it did.
    is_seen: bool = True
    #: It strikes at the same point each time.
    repeats: bool = True
    #: What a reader needs to know of where it struck.
    notes: Sequence[str] = ()
    place: Place | None = None


class Decision(NamedTuple):
    """A moment at which a scheduler could have let more than one task go on."""

    #: The tasks that could have gone on, besides the one that did.
    others: tuple[int, ...]
    #: Whether choosing one of them interrupts a task that could have gone on.
    preempts: bool
    #: False where a switch seldom shows anything, such as between two reads under a lock.
    telling: bool


class Began(NamedTuple):
    """The next step of the trace is about to run."""

    step: Op


class Called(NamedTuple):
    """One call has ended, and no other overlapped it."""

    op: Op
    outcome: Outcome
    #: Which of the calls of its step it is.
    number: int = 0
    #: With a `fault` or a `dry_run`: the calls of the store's own that a fault could strike.
    used: Sequence[str] = ()
    strike: Strike | None = None
    #: The seconds by which the clock jumped forward, since the call waited for it.
    caught_up: int = 0


class Retried(NamedTuple):
    """A call failed after a connection broke, and is made again."""

    op: Op


class StayedBroken(NamedTuple):
    """A handle whose connection broke kept failing like this, and a new one worked."""

    outcome: Outcome


class Closed(NamedTuple):
    """These handles were closed or killed. Their next calls are on new ones."""

    handles: Sequence[str]


class Overlapped(NamedTuple):
    """The tasks of a `concurrently` step have ended."""

    #: By task.
    calls: list[History]
    #: Which task did what: for a reader, and call by call.
    notes: Sequence[str] = ()
    timeline: Sequence[tuple[int, str]] = ()
    decisions: Sequence[Decision] = ()
    #: False if anything ran unsupervised.
    exact: bool = False
    #: Where each task was at each switch, and when a fault struck one.
    places: Sequence[Place] = ()


class Followed(NamedTuple):
    """A call after a `concurrently` step has ended. It was made of these, with their times."""

    op: Op
    calls: History


class Recovered(NamedTuple):
    """The store was opened on a disk that a crash in the last step could leave."""

    #: The last moment at which a crash leaves that disk, on the clock of a `Call`.
    moment: float
    notes: Sequence[str]
    answers: Sequence[tuple[Op, Outcome]]
    #: How opening or closing it failed, if it did.
    failure: str | None = None
    #: After a second crash: which of the step's earlier recoveries that one cut off.
    cut_off: int | None = None
    #: Where in the store's source the last change before each crash was made.
    places: Sequence[Place] = ()
    #: The disk itself, if the worker was asked to keep it.
    disk: Tree | None = None


class Held(NamedTuple):
    """Open files and threads after a few calls, and those that then grew to the last call."""

    first_calls: int
    first: Counter[str]
    last_calls: int
    last: Counter[str]


class Measured(NamedTuple):
    """What some calls used, by operation, once the history had so many items."""

    items: int
    samples: Mapping[str, Sequence[Usage]]
    #: The calls since the last such record, and what all of the step's have used.
    calls: int
    total: Usage


class Unmeasured(NamedTuple):
    """A call of a step with a `cost` has failed, which ends that step."""

    operation: str
    items: int
    outcome: Outcome


class HandleBroke(NamedTuple):
    """Opening or closing a handle raised, or its process ended."""

    message: str
    #: The steps that show it, if it came before the first.
    steps: Sequence[Op] = ()


class Unaccounted(NamedTuple):
    """The calls that were seen do not explain this path on the disk."""

    path: str
    when: str


class Ended(NamedTuple):
    """The last step has run. The handles are closed next."""


Record: TypeAlias = (
    Began
    | Called
    | Retried
    | StayedBroken
    | Closed
    | Overlapped
    | Followed
    | Recovered
    | Held
    | Measured
    | Unmeasured
    | HandleBroke
    | Unaccounted
    | Ended
)
