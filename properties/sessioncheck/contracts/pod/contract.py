"""Puts the parts of the contract together."""

from collections.abc import Iterable, Iterator, Sequence

from sessioncheck.contracts.pod import properties, scenarios, short, shrinking
from sessioncheck.contracts.pod.adapter import PodAdapter
from sessioncheck.contracts.pod.ops import READ_LOGS, submit, validate
from sessioncheck.contracts.pod.rules import PodRules
from sessioncheck.contracts.pod.situations import situations
from sessioncheck.contracts.segments import choices
from sessioncheck.contracts.segments.contract import segments
from sessioncheck.core.compare import Difference
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import CRASHES, Op, Trace, bare, handle_of
from sessioncheck.core.traits import Traits
from sessioncheck.engine.contract import (
    Adapter,
    Allowed,
    CaseDirectory,
    FittedContract,
    History,
    Left,
    Wanted,
)
from sessioncheck.spec.context import Chooser
from sessioncheck.targets.target import Target
from sessionspec.pod import invariants, operations
from sessionspec.pod.operations import Performed
from sessionspec.pod.values import Pod, World
from sessionspec.replay import DIALECTS


class Pods(FittedContract[World]):
    name = "pod"
    properties = tuple(properties.PROPERTIES.values())
    survives = CRASHES
    store = segments
    minimum_of_short_scenarios = 4  # each is a whole run

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        self._dialect_name = traits.details.get("dialect", "current")
        if self._dialect_name not in DIALECTS:
            raise CannotCheck(f"{target.name} has the unknown dialect {self._dialect_name!r}")
        self._dialect = DIALECTS[self._dialect_name]
        # The pod needs a store whose failed writes stay failed, and only ours promise that.
        self.tries_late_writes = choices.are_made(traits.details)
        self._last: tuple[World, Op, Performed] | None = None

    def open(self, directory: CaseDirectory) -> Adapter:
        return PodAdapter(self.target, directory)

    def initial(self) -> World:
        return World()

    def step(self, state: World, op: Op) -> Sequence[Allowed]:
        if self.is_read(op):
            return [Allowed({"ok": [[line.data for line in log] for log in state.logs]}, state)]
        done = self._perform(state, op)
        return [Allowed({"ok": done.seen}, done.world)]

    def interrupted(self, state: World, op: Op) -> Sequence[Left]:
        return list(
            map(Left, [state] if self.is_read(op) else self._perform(state, op).cut_short())
        )

    refused = interrupted

    def reopened(self, state: World, handle: str) -> World:
        return state.without(handle)

    def judged(self, history: History) -> History:
        """None: a run is many store calls. A mishap puts another writer between any two of them."""
        return []

    def name_failure(self, calls: Trace, state: World, found: Difference) -> Property:
        op = calls[-1]
        if self.is_read(op):
            return properties.PROPERTIES["run-is-logged"]
        return properties.PROPERTIES[properties.blame(op, state, self._perform(state, op), found)]

    def situations(self, state: World, op: Op) -> Iterable[str]:
        if self.is_read(op):
            return ()
        pod = state.pods.get(self._pod_of(op), Pod())
        return set(situations(state, pod, op, self._perform(state, op)))

    def broken_invariants(self, before: World, step: Op, after: World) -> Iterable[str]:
        return invariants.broken_by(before, after, self._dialect)

    def validate(self, op: Op) -> None:
        if all(self._fault_in(op, dialect) for dialect in DIALECTS):
            validate(op, self._dialect_name)

    def skip_reason(self, op: Op) -> str | None:
        if self._fault_in(op, self._dialect_name):
            return f"the trace has values that the {self._dialect_name} dialect lacks"
        return None

    def is_read(self, op: Op) -> bool:
        return bool(op["op"] == "read_logs")

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        # Live state needs no read of its own: every other operation's outcome shows it.
        return [READ_LOGS]

    def follow_up(self, op: Op) -> list[Op]:
        return [submit("again")]

    def sample(self) -> tuple[Trace, Op]:
        return [submit()], READ_LOGS

    def draw(self, choose: Chooser, wanted: Wanted) -> Trace:
        return PodRules(self, choose, wanted.handles).draw(wanted.length)

    def scenarios(self) -> Iterable[Trace]:
        return ([*steps, READ_LOGS] for steps in scenarios.required(self._writes))

    def further_scenarios(self) -> Iterable[Trace]:
        return ([*steps, READ_LOGS] for steps in scenarios.optional(self._writes))

    def damage_scenarios(self) -> str:
        return "damaged files are the business of the segments contract"

    def short_scenarios(self) -> Sequence[Trace]:
        return short.scenarios()

    def opening(self) -> Trace:
        return short.OPENING

    def alphabet(self, steps: Trace, state: World) -> Sequence[Op]:
        return short.ALPHABET

    def simpler(self, op: Op) -> Iterator[Op]:
        return shrinking.simpler(op)

    def _pod_of(self, op: Op) -> str:
        return "A" if self.traits.volatile else handle_of(op)

    def _perform(self, state: World, op: Op) -> Performed:
        """The engine asks several questions about each step, so the last answer is kept."""
        last = self._last
        if last is None or last[0] is not state or last[1] is not op:
            done = operations.perform(state, self._pod_of(op), op, self._dialect)
            last = self._last = (state, op, done)
        return last[2]

    def _writes(self, steps: Trace) -> int:
        return self._perform(self.after(World(), steps[:-1]), steps[-1]).writes

    def _fault_in(self, op: Op, dialect: str) -> bool:
        try:
            validate(bare(op), dialect)
        except ValueError:
            return True
        return False


CONTRACT = Pods
