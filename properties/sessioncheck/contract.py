"""What the engine needs from a contract. Checks know contracts through this alone."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import attrs

from sessioncheck.compare import Difference, Json
from sessioncheck.errors import describe
from sessioncheck.linearizability import Call
from sessioncheck.properties import Property
from sessioncheck.steps import BUSY, RAISED, Op, Outcome, Trace, handle_of

if TYPE_CHECKING:
    from sessioncheck.generate.machine import Machine
    from sessioncheck.script import Syntax
    from sessioncheck.target import Target

State = TypeVar("State", bound=Hashable)
History: TypeAlias = list[Call[Op, Outcome]]


@attrs.frozen
class Traits:
    """What a first look at the target showed."""

    #: Data lives in one handle only.
    volatile: bool = False
    #: A handle in another process sees the same data.
    processes: bool = False
    #: The data is in files, and every change to them is a call that the engine can see.
    transparent: bool = False
    #: What the adapter found out, for the contract's own use.
    details: Mapping[str, Json] = attrs.field(factory=dict)
    #: Its methods are coroutines.
    awaits: bool = False
    #: The operations and fields that it does not offer, each with the reason to report.
    lacks: Mapping[str, str] = attrs.field(factory=dict)
    #: If it is another program, what that said of itself.
    driver: Mapping[str, Json] | None = None
    #: The data is in the directory that the factory is given.
    on_disk: bool = False

    @property
    def schedulable(self) -> bool:
        return self.transparent or self.awaits


@attrs.frozen
class Place:
    """Where one case keeps its data."""

    directory: Path
    #: Differs between cases. Ids are derived from it, so that no two cases share one.
    nonce: int
    #: Call this after each part of a long operation, to show that the store has not hung.
    beat: Callable[[], None]


class Race(NamedTuple):
    """A small concurrent program: what comes first, then the operations of each task."""

    setup: Trace
    tasks: Sequence[Trace]


class Adapter(ABC):
    """One handle on the store. Several threads may use it at once."""

    @abstractmethod
    def call(self, op: Op) -> Json:
        """Carry out the operation, and return its result as JSON data."""

    @abstractmethod
    def close(self) -> None: ...

    def error(self, error: Exception, op: Op) -> Outcome | None:
        """The outcome of an error that the contract names."""
        return None

    def prepare(self, op: Op) -> None:  # noqa: B027 (optional)
        """Open whatever `op` will need, before it runs at the same time as others."""

    def lacks(self) -> Mapping[str, str]:
        """See `Traits`. Asked of an open handle that has carried out the contract's `sample`."""
        return {}

    def details(self) -> Mapping[str, Json]:
        """Asked of a closed handle that has carried out the contract's `sample`."""
        return {}

    def perform(self, op: Op) -> Outcome:
        try:
            return {"ok": self.call(op)}
        except Exception as error:
            return self.outcome_of(error, op)

    def outcome_of(self, error: Exception, op: Op) -> Outcome:
        busy = isinstance(error, BlockingIOError | TimeoutError) or vars(error).get("kind") == BUSY
        kind = BUSY if busy else RAISED
        return self.error(error, op) or {"error": kind, "exception": describe(error)}

    def record(self, op: Op) -> list[Call[Op, Outcome]]:
        """Perform the operation, and return the indivisible calls that it was made of."""
        start = time.monotonic_ns()
        outcome = self.perform(op)
        return [Call(op, outcome, start, time.monotonic_ns())]


class Contract(ABC, Generic[State]):
    """A model, a way to draw operations, named properties and an adapter, for one target."""

    name: ClassVar[str]
    properties: ClassVar[Sequence[Property]]
    #: The crashes that a store must survive, out of `steps.CRASHES`.
    survives: Sequence[str] = ()
    #: Whether a store must stay whole when the disk fails. If not, it need only say so.
    recovers = True
    #: Whether a store must cope with a handle in another process.
    spans_processes = True
    #: How many of the `sweeps`, and of the `scenes` under faults and crashes, run even when the
    #: time is spent.
    required_sweeps = 10
    required_scenes = 10
    #: The same for the `races`, each counted once for each way of sharing handles.
    required_programs = 16
    #: The bytes of disk that one case may need.
    room = 48 * 2**20
    #: One write, and a read whose answer that write changes.
    sample: ClassVar[tuple[Op, Op]]

    def __init__(self, target: "Target", traits: Traits) -> None:
        self.target = target
        self.traits = traits

    @abstractmethod
    def open(self, place: Place) -> Adapter:
        """Open a handle. Raises `CannotCheck` if the target is of another shape."""

    # The model

    @abstractmethod
    def initial(self) -> State: ...

    @abstractmethod
    def step(self, state: State, op: Op) -> Sequence[tuple[Outcome, State]]:
        """Every allowed outcome with its next state, the usual one first, for any valid `op`."""

    @abstractmethod
    def interrupted(self, state: State, op: Op) -> Sequence[State]:
        """Every state that `op` may leave if it fails or is cut off."""

    def refused(self, state: State, op: Op) -> Sequence[State]:
        """Every state that `op` may leave if its outcome is `REFUSED`."""
        return [state]

    def reopened(self, state: State, handle: str) -> State:
        """The state once `handle` is closed or killed, for a model of what a handle holds."""
        return state

    def comparable(self, state: State, op: Op, outcome: Outcome) -> Outcome:
        """The outcome without what the contract leaves free, where `step` cannot list that."""
        return outcome

    def flaw(self, state: State) -> Property | None:
        """The weaker property that a store has broken if it is in this state."""
        return None

    def judged(self, history: History) -> History:
        """The concurrent calls about which the contract has something to say."""
        return history

    def leniencies(self) -> Sequence[tuple[Property, Callable[[History], History]]]:
        """Weaker properties of concurrent calls, each with a way to overlook that it is broken."""
        return ()

    @abstractmethod
    def key(self, op: Op) -> Hashable | None:
        """Calls with different keys are independent. None: not judged among concurrent calls."""

    @abstractmethod
    def blame(self, steps: Trace, state: State, found: Difference) -> Property:
        """The property that the last step's outcome, from `state`, shows to be broken."""

    def situations(self, state: State, op: Op) -> Iterable[str]:
        """What is notable about running `op` here, to show how far a search reached."""
        return ()

    def broken_invariants(self, before: State, after: State) -> Iterable[str]:
        """The model's own invariants that a step over the `alphabet` broke."""
        return ()

    # Operations

    @abstractmethod
    def validate(self, op: Op) -> None:
        """Raises `ValueError` unless the model defines `op`."""

    def obstacle(self, op: Op) -> str | None:
        """Why a valid `op` cannot run on this target."""
        return None

    @abstractmethod
    def is_read(self, op: Op) -> bool: ...

    def is_external(self, op: Op) -> bool:
        """Whether `op` goes to the store's files behind its back."""
        return False

    @abstractmethod
    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        """Reads that show all that `ops` may have stored, and in every way if `thorough`."""

    def bulk(self, op: Op) -> int:
        """About how many entries `op` adds, if that is so many that calls may get slow."""
        return 0

    def may_cancel(self, op: Op) -> bool:
        """Whether an async store must cope with a caller that cancels `op`."""
        return False

    def follow_up(self, op: Op) -> list[Op]:
        """Writes that show whether the store works again after `op` was interrupted."""
        return [op]

    # Searching

    @abstractmethod
    def machine(self) -> type["Machine[Any]"]: ...

    def damage_machine(self) -> type["Machine[Any]"] | str:
        """A machine whose rules also damage the stored files, or why there is none."""
        return f"the {self.name} contract does not say how its data is stored"

    def damage_sweeps(self) -> Iterable[Trace]:
        """Traces, complete with their reads, that go through every kind of damage."""
        return ()

    def sweeps(self, random: Random) -> Iterable[Trace]:
        """Traces, complete with their reads, that go through every extreme of value and size."""
        return ()

    def heavy_sweeps(self) -> Iterable[Trace]:
        """Sweeps so large that they are left out for a slow store."""
        return ()

    @abstractmethod
    def scenes(self) -> Sequence[Trace]:
        """Short traces that end, between them, in every kind of write from every kind of state."""

    @abstractmethod
    def races(self) -> Sequence[Race]:
        """Small concurrent programs, the most telling first."""

    def bursts(self) -> Sequence[Trace]:
        """Traces with an operation that overlaps calls by itself, and so has a free `schedule`."""
        return ()

    @abstractmethod
    def opening(self) -> Trace:
        """The steps from which sequences are enumerated."""

    @abstractmethod
    def alphabet(self, state: State) -> Sequence[Op]:
        """The few steps that are enumerated from `state`."""

    # Shrinking

    def simpler(self, op: Op) -> Iterator[Op]:
        """Operations to try in place of `op`. Invalid ones are passed over."""
        return iter(())

    def realign(self, original: Trace, edited: Trace) -> Trace:
        """`edited`, with counts and the like moved to mean what they meant in `original`."""
        return edited

    def tidy(self, steps: Trace) -> Trace:
        """The same trace, easier to read."""
        return steps

    # Reporting

    def syntax(self) -> "Syntax | None":
        """How to write operations in the store's native interface."""
        return None

    def symbolic(self, text: str, place: Place) -> str:
        """A message or a path, with the ids of this case spelled as the trace spells them."""
        return text

    def lineage(self, steps: Trace) -> list[Json]:
        """The segments that the steps make, each with its `id`, `parent` and `how` it descends."""
        return []

    def after(self, state: State, steps: Trace) -> State:
        """The state that the steps usually lead to."""
        for step in steps:
            if step["op"] == "concurrently":
                state = self.after(state, [op for task in step["tasks"] for op in task["ops"]])
            elif step["op"] != "reopen":
                state = self.step(state, step)[0][1]
            elif not self.traits.volatile:
                state = self.reopened(state, handle_of(step))
        return state
