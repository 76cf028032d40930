"""A contract's cases: the traces, races and reads from which the checks make their plan."""

import functools
import itertools
import json
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from sessioncheck.core.steps import Op, Trace, first_call, on, operations, without
from sessioncheck.derive import programs, rules, scenarios, simplify, twins
from sessioncheck.derive.audit import addresses_of, audit
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.model import Model
from sessioncheck.derive.scenarios import made
from sessioncheck.spec.context import Chooser, call_by_name
from sessioncheck.spec.contract import Race, Use

#: Examples come after this many derived traces of their kind, which keeps them in the minimum.
_BEFORE_EXAMPLES = 7
#: The writes that follow a trace are numbered from here, so that their values are new.
_PAST_ANY_TRACE = 90_000


class Cases:
    def __init__(self, model: Model) -> None:
        self.model, self.traits, self.words = model, model.traits, Vocabulary(model)
        self._declared = model.declared
        #: A coarse contract has only its examples.
        self._derives = not model.declared.coarse

    # What follows other steps

    def audit(self, steps: Trace, handle: str = "A", *, thorough: bool = False) -> list[Op]:
        """Reads, through one handle, of all that the steps may have stored."""
        return [on(handle, op) for op in audit(self.model, operations(steps), thorough=thorough)]

    def follow_up(self, step: Op, handle: str = "A", round: int = 1) -> list[Op]:
        """Writes that show whether the store works again after the step. Each round has others."""
        draft, op = Draft(self.words), first_call(step)
        draft.skip_numbers(_PAST_ANY_TRACE + 100 * (round - 1))
        words = self.words
        address = words.home | addresses_of(self.model, op)[-1]
        chosen = words.keys_made_by(words.create)
        if chosen and op["op"] == words.create.name:  # its id may never have been learnt
            address |= {id: id.name(_PAST_ANY_TRACE + round) for id in chosen}
        writes = draft.fill(1, address).steps
        if chosen and op["op"] != words.create.name:  # which would make another thing
            writes = writes[1:]
        if twins.ASYNC in op:
            writes = twins.awaited(writes)
        # A store that promises to recover must also take the same call again.
        if self.model.recovers and self._declared.strict and self._derives:
            writes = [op, *writes]
        return [on(handle, write) for write in writes]

    # Fixed traces, each kind with the most telling first

    def sample(self) -> tuple[Trace, Op]:
        """A first write or two, and a read whose answer they change."""
        draft = Draft(self.words).fill(1)
        read = draft.usual(self.words.reads[0])
        return draft.steps, twins.awaited([read])[0] if self.model.has_twins else read

    def scenarios(self) -> Iterable[Trace]:
        """Complete with their reads. They are the minimum."""
        return self._one_way(is_awaited=False)

    def scenarios_the_other_way(self) -> Iterable[Trace]:
        """For a store with async twins: each call through the method that `scenarios` left out."""
        return self._one_way(is_awaited=True) if self.model.has_twins else ()

    def making_scenarios(self) -> list[Trace]:
        """They have the store make ids and cursors, which it may take from the clock."""
        kinds = (made.new_ids, made.walks, made.each_in_turn)
        first = (next(kind(self.words), None) for kind in kinds)
        return [draft.steps for draft in first if draft]

    def large_scenarios(self) -> Iterable[Trace]:
        return self._both_ways(scenarios.large_scenarios(self.words) if self._derives else ())

    def further_scenarios(self) -> Iterable[Trace]:
        derived = scenarios.further_scenarios(self.words) if self._derives else ()
        further = itertools.chain(self.examples("further"), derived)
        if not self.model.has_twins:
            return further
        return (twins.in_pattern(steps, each) for steps in further for each in twins.PATTERNS)

    @functools.cached_property
    def short_scenarios(self) -> list[Trace]:
        """They end in each kind of call, for faults to strike."""
        short = programs.short_scenarios(self.words) if self._derives else ()
        derived = list({_outline(steps): steps for steps in short}.values())
        examples = [s for s in self.examples("faults") if self._can_run(operations(s))]
        every = [*derived[:_BEFORE_EXAMPLES], *examples, *derived[_BEFORE_EXAMPLES:]]
        return list(self._both_ways(every))

    def free_scenarios(self) -> Iterable[Trace]:
        """Those whose calls overlap unsupervised, and so are worth running more than once."""
        return self._both_ways(self.examples("concurrency"))

    @functools.cached_property
    def races(self) -> list[Race]:
        derived = list(programs.races(self.words)) if self._derives else []
        examples = [
            race
            for race in self._declared.races
            if self._can_run([op for steps in (race.setup, *race.tasks) for op in steps])
        ]
        every = [*derived[:_BEFORE_EXAMPLES], *examples, *derived[_BEFORE_EXAMPLES:]]
        return list(twins.both_races(every)) if self.model.has_twins else every

    def first_uses(self) -> list[Race]:
        """Races on a new store, for handles that have not been opened."""
        first = programs.first_uses(self.words) if self._derives else ()
        races = [
            race
            for race in first
            if all(self.model.overlaps(op) != "never" for task in race.tasks for op in task)
        ]
        return list(twins.both_races(races))[: 2 * len(races)] if self.model.has_twins else races

    def has_races(self) -> bool:
        """Asked before any check starts, so it is worth answering without making them all."""
        is_derived = self._derives and next(programs.races(self.words), None) is not None
        return is_derived or bool(self.races)

    def examples(self, use: Use) -> Iterator[Trace]:
        return itertools.chain.from_iterable(self._lists_of_examples(use))

    # Drawn and enumerated traces

    def draw(self, choose: Chooser, wanted: rules.Wanted) -> Trace:
        steps = rules.draw_trace(self.words, choose, wanted)
        if not self.model.has_twins:
            return steps
        return twins.in_pattern(steps, choose.several(lambda: choose.chance(0.5), most=5, least=1))

    def opening(self) -> Trace:
        """The steps from which sequences are enumerated."""
        return self._declared.opening or Draft(self.words).fill(2).steps

    def alphabet(self, steps: Trace, state: Any) -> Sequence[Op]:
        """The few steps that are enumerated after these."""
        draft = Draft(self.words).resume(steps, state)
        draft.skip_numbers(10 * len(steps))  # so that equal states have equal futures
        alphabet = self._declared.alphabet or programs.alphabet(draft)
        return twins.in_pattern(alphabet, twins.PATTERNS[0]) if self.model.has_twins else alphabet

    def simpler(self, op: Op) -> Iterator[Op]:
        """Operations for the shrinker to try in place of `op`. Some may be invalid."""
        if twins.ASYNC not in op:
            return simplify.simpler(self.words, op)
        sync = without(op, twins.ASYNC)
        simpler = (each | {twins.ASYNC: True} for each in simplify.simpler(self.words, sync))
        return itertools.chain([sync], simpler)

    def _lists_of_examples(self, use: Use) -> list[Iterator[Trace]]:
        def offered(traces: Callable[..., Iterable[Trace]]) -> Iterator[Trace]:
            for steps in call_by_name(traces, [], {"details": self.traits.details}):
                if not any(map(self.model.left_out, operations(steps))):
                    yield list(steps)

        return list(map(offered, self._declared.examples_for(use)))

    def _one_way(self, *, is_awaited: bool) -> Iterator[Trace]:
        """With twins, the scenarios take turns at being sync and async on handle A."""
        examples = self._lists_of_examples("sequential")
        every: Iterator[Trace] = itertools.chain(*examples)
        if self._derives:
            every = scenarios.scenarios(self.words, examples)
        for steps in every:
            if self.model.has_twins:
                sync_on_a, async_on_a = twins.by_handle([steps])
                steps = async_on_a if is_awaited else sync_on_a
            yield steps
            is_awaited = not is_awaited

    def _both_ways(self, traces: Iterable[Trace]) -> Iterable[Trace]:
        return twins.by_handle(traces) if self.model.has_twins else traces

    def _can_run(self, ops: Trace) -> bool:
        has_faults = any("fault" in op for op in ops)
        return all(self.model.offers(op["op"], *op) for op in ops) and (
            self.traits.calls_are_visible or not has_faults
        )


def _outline(steps: Trace) -> str:
    """The same for traces that differ only in the numbers of their values."""
    return json.dumps([{n: _size(v) for n, v in step.items()} for step in steps])


def _size(value: object) -> object:
    if isinstance(value, list):
        return [len(value), len(repr(value)) // 1000]
    return len(repr(value)) // 1000 if isinstance(value, dict) else value
