"""Puts the parts of the contract together."""

import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from random import Random

from sessioncheck.adapters.pod import PodAdapter
from sessioncheck.compare import Difference
from sessioncheck.contract import Adapter, Contract, Place, Race, Traits
from sessioncheck.contracts.pod import properties, shrinking, small, sweeps
from sessioncheck.contracts.pod.machine import PodMachine
from sessioncheck.contracts.pod.ops import READ_LOGS, submit, validate
from sessioncheck.contracts.pod.situations import situations
from sessioncheck.errors import CannotCheck
from sessioncheck.properties import Property
from sessioncheck.steps import CRASHES, Op, Outcome, Trace, bare, handle_of
from sessioncheck.target import Target
from sessionspec.pod import invariants, operations
from sessionspec.pod.operations import Performed
from sessionspec.pod.values import Pod, World
from sessionspec.replay import DIALECTS


class Pods(Contract[World]):
    name = "pod"
    properties = tuple(properties.PROPERTIES.values())
    survives = CRASHES
    # Few, since each is a whole run.
    required_scenes = 4
    sample = (submit(), READ_LOGS)

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        self._dialect_name = traits.details.get("dialect", "current")
        if self._dialect_name not in DIALECTS:
            raise CannotCheck(f"{target.name} has the unknown dialect {self._dialect_name!r}")
        self._dialect = DIALECTS[self._dialect_name]
        self._last: tuple[World, Op, Performed] | None = None
        self.required_sweeps = sum(1 for _ in sweeps.required(Random(0), self._writes))

    def open(self, place: Place) -> Adapter:
        return PodAdapter(self.target, place)

    def initial(self) -> World:
        return World()

    def step(self, state: World, op: Op) -> Sequence[tuple[Outcome, World]]:
        if self.is_read(op):
            return [({"ok": [[line.data for line in log] for log in state.logs]}, state)]
        done = self._perform(state, op)
        return [({"ok": done.seen}, done.world)]

    def interrupted(self, state: World, op: Op) -> Sequence[World]:
        return [state] if self.is_read(op) else list(self._perform(state, op).cut_short())

    refused = interrupted

    def reopened(self, state: World, handle: str) -> World:
        return state.without(handle)

    def key(self, op: Op) -> Hashable | None:
        return None

    def blame(self, steps: Trace, state: World, found: Difference) -> Property:
        op = steps[-1]
        if self.is_read(op):
            return properties.PROPERTIES["run-is-logged"]
        return properties.PROPERTIES[properties.blame(op, state, self._perform(state, op), found)]

    def situations(self, state: World, op: Op) -> Iterable[str]:
        if self.is_read(op):
            return ()
        pod = state.pods.get(self._pod_of(op), Pod())
        return set(situations(state, pod, op, self._perform(state, op)))

    def broken_invariants(self, before: World, after: World) -> Iterable[str]:
        return invariants.broken_by(before, after, self._dialect)

    def validate(self, op: Op) -> None:
        if all(self._fault_in(op, dialect) for dialect in DIALECTS):
            validate(op, self._dialect_name)

    def obstacle(self, op: Op) -> str | None:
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

    def machine(self) -> type[PodMachine]:
        return PodMachine

    def damage_machine(self) -> str:
        return "damaged files are the business of the segments contract"

    def sweeps(self, random: Random) -> Iterable[Trace]:
        every = itertools.chain(
            sweeps.required(random, self._writes), sweeps.optional(self._writes)
        )
        return ([*steps, READ_LOGS] for steps in every)

    def scenes(self) -> Sequence[Trace]:
        return small.scenes()

    def races(self) -> Sequence[Race]:
        """None: a run is many store calls. A mishap puts another writer between any two of them."""
        return ()

    def opening(self) -> Trace:
        return small.OPENING

    def alphabet(self, state: World) -> Sequence[Op]:
        return small.ALPHABET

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
