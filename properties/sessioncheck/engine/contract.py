"""A contract fitted to one target: all that the engine and the checks know of either.

`derive` makes one out of a declared contract. Subclassing it is the low-level interface.
"""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar, Generic, NamedTuple, TypeAlias, TypeVar

import attrs

from sessioncheck.core.compare import Difference, Json
from sessioncheck.core.errors import explain
from sessioncheck.core.linearizability import Call
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import (
    BUSY,
    LOCAL_HANDLES,
    RAISED,
    UNKNOWN,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_operation,
    numbered,
    without,
)
from sessioncheck.core.traits import Traits
from sessioncheck.engine.template import Template
from sessioncheck.spec.context import Chooser
from sessioncheck.spec.contract import Contract, Race
from sessioncheck.targets.errors import is_unknown
from sessioncheck.targets.target import Target

State = TypeVar("State")
History: TypeAlias = list[Call[Op, Outcome]]


@attrs.frozen
class CaseDirectory:
    """Where one case keeps its data."""

    path: Path
    #: Differs between cases. Ids are derived from it, so that no two cases share one.
    nonce: int
    #: Call this after each part of a long operation, to show that the store has not hung.
    beat: Callable[[], None]
    #: With a server: where the handle that is being opened must connect.
    url: str | None = None


class Allowed(NamedTuple):
    """What a call may answer, and the state that it then leaves."""

    outcome: Outcome
    state: Any
    #: The weaker property that a store breaks if it does this.
    breaks: Property | None = None


class Left(NamedTuple):
    """A state that a call may leave without having answered."""

    state: Any
    breaks: Property | None = None


class Wanted(NamedTuple):
    """The kind of trace that a check wants drawn."""

    length: int
    handles: Sequence[str] = LOCAL_HANDLES
    #: It also damages the stored files.
    damage: bool = False
    #: It ends in a `concurrently` step.
    race: bool = False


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
        """The same."""
        return {}

    def perform(self, op: Op) -> Outcome:
        try:
            return {"ok": self.call(op)}
        except Exception as error:
            return self.outcome_of(error, op)

    def outcome_of(self, error: Exception, op: Op) -> Outcome:
        if is_unknown(error):
            return {"error": UNKNOWN, "exception": explain(error)}
        is_busy = isinstance(error, BlockingIOError) or vars(error).get("kind") == BUSY
        kind = BUSY if is_busy else RAISED
        return self.error(error, op) or {"error": kind, "exception": explain(error)}

    def record(self, op: Op) -> History:
        """Perform the operation, and return the indivisible calls that it was made of."""
        start = time.monotonic_ns()
        outcome = self.perform(op)
        return [Call(op, outcome, start, time.monotonic_ns())]


class FittedContract(ABC, Generic[State]):
    name: ClassVar[str]
    #: How to find it again: a built-in's name, `file.py:NAME` or `package.module:NAME`.
    origin: ClassVar[str | None] = None
    properties: ClassVar[Sequence[Property]]
    #: The contract whose methods the target must have, and a driver must offer.
    store: ClassVar[Contract]
    #: The crashes that a store must survive, out of `steps.CRASHES`.
    survives: Sequence[str] = ()
    #: Whether a store must stay whole when the disk fails. If not, it need only say so.
    recovers = True
    #: Whether coping with a handle in another process is a `must`.
    spans_processes = True
    #: How many `short_scenarios`, and how many ways to run the `races`, are tried with no time
    #: left.
    minimum_of_short_scenarios = 12
    minimum_of_races = 24
    #: Whether a request may be held up until after the next write.
    tries_late_writes = True
    #: The bytes of disk that one case may need.
    room = 48 * 2**20

    def __init__(self, target: Target, traits: Traits) -> None:
        self.target = target
        self.traits = traits
        #: Set if the processes that open the store come from a clean interpreter.
        self.template: Template | None = None

    @abstractmethod
    def open(self, directory: CaseDirectory) -> Adapter:
        """Open a handle. Raises `CannotCheck` if the target is of another shape."""

    # The model

    @abstractmethod
    def initial(self) -> State: ...

    @abstractmethod
    def step(self, state: State, op: Op) -> Sequence[Allowed]:
        """All that is allowed of any valid call, the usual answer first."""

    @abstractmethod
    def interrupted(self, state: State, op: Op) -> Sequence[Left]:
        """Every state that `op` may leave if it fails or is cut off."""

    def cut_off(self, state: State, op: Op) -> Sequence[tuple[State, Op]]:
        """After an unknown outcome: each state reached so far, with the write that may yet land."""
        return [(state, op)]

    def refused(self, state: State, op: Op) -> Sequence[Left]:
        """Every state that `op` may leave if its outcome is `REFUSED`."""
        return [Left(state)]

    def reopened(self, state: State, handle: str) -> State:
        """The state once `handle` is closed or killed, for a model of what a handle holds."""
        return state

    def comparable(self, state: State, op: Op, outcome: Outcome) -> Outcome:
        """The outcome without what the contract leaves free, where `step` cannot list that."""
        return outcome

    def tolerated(
        self, state: State, op: Op, expected: Outcome, actual: Outcome
    ) -> Property | None:
        """The weaker property that is all that `actual` breaks, where `step` cannot list it."""
        return None

    def judged(self, history: History) -> History:
        """The concurrent calls about which the contract has something to say."""
        return history

    def leniencies(self) -> Sequence[tuple[Property, Callable[[History], History]]]:
        """Weaker properties of concurrent calls, each with a way to overlook that it is broken."""
        return ()

    def key(self, op: Op) -> Hashable | None:
        """Calls with different keys are independent. One with none may bear on any other."""
        return None

    @abstractmethod
    def name_failure(self, calls: Trace, state: State, found: Difference) -> Property:
        """The `must` that the last call's outcome, from `state`, shows to be broken."""

    def situations(self, state: State, op: Op) -> Iterable[str]:
        """What is notable about running `op` here, to show how far a search reached."""
        return ()

    def broken_invariants(self, before: State, step: Op, after: State) -> Iterable[str]:
        """The model's own invariants that a step over the `alphabet` broke."""
        return ()

    # Operations

    @abstractmethod
    def validate(self, op: Op) -> None:
        """Raises `ValueError` unless the model defines `op`."""

    def lacking(self, op: Op) -> str | None:
        """The name, in `Traits.lacks`, of something that `op` needs."""
        return next((name for name in (op["op"], *op) if name in self.traits.lacks), None)

    def skip_reason(self, op: Op) -> str | None:
        """Any other reason why a valid `op` cannot run on this target."""
        return None

    def calls(self, step: Op) -> Iterable[Op]:
        """The single calls that a step stands for. The model and the store see only those."""
        if "repeat" not in step:
            return [step]
        return (numbered(without(step, "repeat"), n) for n in range(step["repeat"]))

    @abstractmethod
    def is_read(self, op: Op) -> bool: ...

    def is_external(self, op: Op) -> bool:
        """Whether `op` goes to the store's files behind its back."""
        return False

    def size(self, op: Op) -> int:
        """About how many entries one call adds, if that is so many that it may get slow."""
        return 0

    def may_cancel(self, op: Op) -> bool:
        """Whether an async store must cope with a caller that cancels `op`."""
        return False

    @abstractmethod
    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        """Reads that show all that `ops` may have stored, and in every way if `thorough`."""

    @abstractmethod
    def follow_up(self, op: Op) -> list[Op]:
        """Writes that show whether the store works again after `op` was interrupted."""

    # Traces. A scenario is a fixed one.

    @abstractmethod
    def sample(self) -> tuple[Trace, Op]:
        """A first write or two, and a read whose answer they change."""

    @abstractmethod
    def draw(self, choose: Chooser, wanted: Wanted) -> Trace: ...

    @abstractmethod
    def scenarios(self) -> Iterable[Trace]:
        """Complete with their reads. All are run, however short the time."""

    def process_scenarios(self) -> Iterable[Trace]:
        """More of them, which start processes, and so are spread among the quicker ones."""
        return ()

    def large_scenarios(self) -> Iterable[Trace]:
        """Those that are left out for a slow store."""
        return ()

    def further_scenarios(self) -> Iterable[Trace]:
        """Those that are run if there is time."""
        return ()

    def damage_scenarios(self) -> Iterable[Trace] | str:
        """Those that go through every kind of damage to the stored files, or why there are none."""
        return f"the {self.name} contract does not say how its data is stored"

    @abstractmethod
    def short_scenarios(self) -> Sequence[Trace]:
        """They end in each kind of call, for faults to strike. The most telling come first."""

    def races(self) -> Sequence[Race]:
        """Small concurrent programs, the most telling first."""
        return ()

    def has_races(self) -> bool:
        """Asked before any check starts, so it is worth answering without making them all."""
        return bool(self.races())

    def free_scenarios(self) -> Sequence[Trace]:
        """Those whose calls overlap unsupervised, and so are worth running more than once."""
        return ()

    def large_write(self, text: str) -> tuple[Trace, Op] | None:
        """The steps that make a thing, and a write that adds the text to it, for a `repeat`."""
        return None

    @abstractmethod
    def opening(self) -> Trace:
        """The steps from which sequences are enumerated."""

    @abstractmethod
    def alphabet(self, steps: Trace, state: State) -> Sequence[Op]:
        """The few steps that are enumerated after these."""

    # Shrinking

    def simpler(self, op: Op) -> Iterator[Op]:
        """Operations to try in place of `op`. Invalid ones are passed over."""
        return iter(())

    def realigned(self, original: Trace, edited: Trace) -> Iterable[Trace]:
        """`edited`, with counts and the like moved to mean what they meant in `original`."""
        return ()

    def tidied(self, steps: Trace) -> Iterable[Trace]:
        """The same trace with plainer ids, the plainest first."""
        return ()

    def is_unrelated(self, op: Op, other: Op) -> bool:
        """Whether the two name different things in the store."""
        return False

    # Reporting

    def script(self, violation: Violation) -> str | None:
        """The steps as a program that needs the store alone."""
        return None

    def symbolic(self, text: str, directory: CaseDirectory) -> str:
        """A message or a path, with the ids of this case spelled as the trace spells them."""
        return text

    def lineage(self, steps: Trace) -> list[Json]:
        """The segments that the steps make, each with its `id`, `parent` and `how` it descends."""
        return []

    def calls_in(self, steps: Trace) -> list[Op]:
        return [call for s in in_sequence(steps) if is_operation(s) for call in self.calls(s)]

    def after(self, state: State, steps: Trace) -> State:
        """The state that the steps usually lead to."""
        for step in in_sequence(steps):
            if is_operation(step):
                for call in () if self.is_read(step) else self.calls(step):
                    state = self.step(state, call)[0].state
            elif not self.traits.volatile:
                state = self.reopened(state, handle_of(step))
        return state
