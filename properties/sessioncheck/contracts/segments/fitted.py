"""What the contract adds to the derived one: dialects, the model's invariants, and its reports."""

import itertools
from collections.abc import Iterable, Iterator, Sequence

import attrs

from sessioncheck.contracts.segments import choices, examples  # noqa: F401 (it declares them)
from sessioncheck.contracts.segments.clocks import descend_with_clock_behind
from sessioncheck.contracts.segments.contract import TS, append, log_of, segments
from sessioncheck.contracts.segments.damage import looks_for
from sessioncheck.contracts.segments.forking import ForkingAdapter, every_order, fork_process
from sessioncheck.contracts.segments.properties import SURVIVES_FORK
from sessioncheck.contracts.segments.situations import situations
from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import Op, Outcome, Trace, bare, numbered
from sessioncheck.core.traits import Traits
from sessioncheck.derive.contract import Derived
from sessioncheck.derive.model import outcome_of
from sessioncheck.engine.contract import Adapter, Allowed, CaseDirectory
from sessioncheck.targets.target import Target
from sessionspec import invariants, operations
from sessionspec.replay import DIALECTS
from sessionspec.values import Store

_ORIGINS = {"forked_from": "forked", "compacted_from": "compacted"}
_MAX_SEGMENTS_SHOWN = 40


class Segments(Derived, declared=segments):
    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, attrs.evolve(traits, lacks={**traits.lacks, **_lacks(traits)}))
        self._like_segmentlog = choices.are_made(traits.details)
        self.dialect_name = traits.details.get("dialect", "current")
        if self.dialect_name not in DIALECTS:
            raise CannotCheck(f"{target.name} has the unknown dialect {self.dialect_name!r}")
        self.dialect = DIALECTS[self.dialect_name]

    def open(self, directory: CaseDirectory) -> Adapter:
        return ForkingAdapter(self.words, directory)

    def process_scenarios(self) -> Iterable[Trace]:
        return every_order() if self.offers(fork_process.name) else ()

    def step(self, state: Store, op: Op) -> Sequence[Allowed]:
        allowed = super().step(state, op)
        if self._like_segmentlog:
            return allowed
        if any(each.outcome.get("error") == "corrupt" for each in allowed):
            return [
                *allowed,
                *(Allowed(outcome_of(e), state) for e in choices.other_errors(state, op)),
            ]
        return [each._replace(outcome=self.comparable(state, op, each.outcome)) for each in allowed]

    def cut_off(self, state: Store, op: Op) -> Sequence[tuple[Store, Op]]:
        """Of a delta, some entries may be stored and the next one still on its way."""
        found = [(state, op)]
        if op["op"] == "save_delta" and op.get("expected_count") in (None, log_of(state, op).count):
            key = {"session": op["session"], "segment": op["segment"]}
            for stored, entry in itertools.pairwise(operations.delta_entries(op["items"], TS)):
                state = self.after(state, [append(**key, entry=stored)])
                found.append((state, append(**key, entry=entry)))
        return found

    def comparable(self, state: Store, op: Op, outcome: Outcome) -> Outcome:
        outcome = super().comparable(state, op, outcome)
        return outcome if self._like_segmentlog else choices.without_typed_input(state, op, outcome)

    def tolerated(
        self, state: Store, op: Op, expected: Outcome, actual: Outcome
    ) -> Property | None:
        """Only `segmentlog` promises to survive a fork."""
        if op["op"] == fork_process.name and not self._like_segmentlog:
            return SURVIVES_FORK
        return super().tolerated(state, op, expected, actual)

    def script(self, violation: Violation) -> str | None:
        forks = any(step["op"] == fork_process.name for step in violation.steps)
        return None if forks else super().script(violation)

    def validate(self, op: Op) -> None:
        """An entry of the other dialect is well formed. It only cannot run on this target."""
        problem = self._problem_in(self.dialect_name, op)
        if problem and all(self._problem_in(name, op) for name in DIALECTS):
            raise problem

    def skip_reason(self, op: Op) -> str | None:
        if self._problem_in(self.dialect_name, numbered(bare(op), 0)):
            return f"the trace has entries that the {self.dialect_name} dialect lacks"
        return None

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        bytes_put = [read for op in ops for read in looks_for(op)] if thorough else []
        return super().audit(ops, thorough=thorough) + [r for r in bytes_put if not self.lacking(r)]

    def situations(self, state: Store, op: Op) -> Iterable[str]:
        return situations(state, op)

    def broken_invariants(self, before: Store, step: Op, after: Store) -> Iterable[str]:
        if step["op"] == "create_segment":  # they hold for logs that only grow and shrink
            return ()
        return invariants.broken_by(before, after, self.dialect)

    def lineage(self, steps: Trace) -> list[Json]:
        return list(_lineage(self.after(self.initial(), steps)))

    def _problem_in(self, dialect: str, op: Op) -> ValueError | None:
        try:
            self.validate_for({"dialect": dialect}, op)
        except ValueError as problem:
            return problem
        return None


def _lacks(traits: Traits) -> dict[str, str]:
    if traits.driver is not None:
        names = (fork_process.name, descend_with_clock_behind.name)
        return dict.fromkeys(names, "the store is another program")
    if not traits.processes or traits.awaits:
        return {fork_process.name: "a forked child could not use the store"}
    if not (traits.on_disk or choices.are_made(traits.details)):
        # Whatever a child does to a pool of sockets would be blamed on the parent's later calls.
        return {fork_process.name: "a forked child might share the store's connections"}
    return {}


def _lineage(store: Store) -> Iterator[Json]:
    for key in sorted(store.logs)[:_MAX_SEGMENTS_SHOWN]:
        header: Json = next(iter(store.logs[key].entries), {})
        node: Json = {"id": "/".join(key), "parent": None, "how": None}
        for field in filter(header.__contains__, _ORIGINS):
            origin = header[field]
            node["parent"] = f"{key.session}/{origin['segment_id']}"
            node["how"] = f"{_ORIGINS[field]} at turn {origin['at_turn_index']}"
        yield node


CONTRACT = Segments
