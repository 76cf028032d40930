"""A declared contract, fitted to a target: its model, with all that follows from it."""

import functools
import importlib.util
import itertools
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sessioncheck.core.compare import Difference
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import Op, Trace, operations, without
from sessioncheck.core.traits import Traits
from sessioncheck.derive import bursts, programs, rules, scenarios, script, simplify, twins
from sessioncheck.derive.adapter import DeclaredAdapter
from sessioncheck.derive.audit import addresses_of, audit
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.model import Model
from sessioncheck.engine.contract import Adapter, CaseDirectory, Wanted
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.context import Chooser, call_by_name
from sessioncheck.spec.contract import Check, Contract, Race
from sessioncheck.spec.shapes import Payload
from sessioncheck.targets.target import Target

#: Examples come after this many derived traces of their kind, which keeps them in the minimum.
_BEFORE_EXAMPLES = 7
_MANY_STEPS = 3000
_PAST_ANY_TRACE = 90_000


class Derived(Model):
    """A subclass names its contract: `class Mine(Derived, declared=contract)`."""

    def __init_subclass__(cls, declared: Contract | None = None) -> None:
        if declared:
            cls.declared, cls.store = declared, declared.over or declared
            cls.name, cls.properties = declared.name, declared.properties
            cls.origin = vars(cls).get("origin", declared.name)

    def __init__(self, target: Target, traits: Traits) -> None:
        super().__init__(target, traits)
        binding = self.declared.binding
        for module in [
            *binding.imports,
            *filter(importlib.util.find_spec, binding.optional_imports),
        ]:
            try:
                importlib.import_module(module)
            except ImportError as error:
                raise CannotCheck(
                    f"the {self.name} contract needs its framework ({describe(error)}); in a clone "
                    f'of sessioncheck, `pip install ".[{self.name}]"` adds it'
                ) from None
        if binding.unsupported and (reason := binding.unsupported()):
            raise CannotCheck(reason)

    @functools.cached_property
    def words(self) -> Vocabulary:
        return Vocabulary(self)

    def open(self, directory: CaseDirectory) -> Adapter:
        return DeclaredAdapter(self.words, directory)

    def name_failure(self, calls: Trace, state: Any, found: Difference) -> Property:
        derived = max(self._in_play(calls, found), key=self.properties.index, default=None)
        if hook := self.declared.name_failure:
            offered = {"calls": calls, "state": state, "found": found, "after": self.after}
            offered |= {"ask": self.ask, "derived": derived}
            named = self.by_name.get(call_by_name(hook, [], offered) or "")
            derived = named or derived
        # The level comes from the model alone, so no name can make a failure weaker.
        if derived and derived.level == "must":
            return derived
        return next(listed for listed in self.properties if listed.level == "must")

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        ops = [inner for op in ops for inner in self.held_by(op) or [op]]
        reads = audit(self, ops, thorough=thorough)
        for op in ops:
            if shown_by := self.operation(op).shown_by:
                further = call_by_name(shown_by, [op], {"thorough": thorough})
                reads += [read for read in further if read not in reads and not self.lacking(read)]
        return twins.awaited(reads) if ops and twins.ASYNC in ops[-1] else reads

    def follow_up(self, op: Op) -> list[Op]:
        draft, words = Draft(self.words), self.words
        draft.skip_numbers(_PAST_ANY_TRACE)
        known = op["op"] in self.declared.operations
        address = words.home | (addresses_of(self, op)[-1] if known else {})
        # A store that promises to recover must also take the same call again.
        again = [op] if self.recovers and self.declared.strict and not self.declared.coarse else []
        writes = draft.fill(1, address).steps
        return [*again, *(twins.awaited(writes) if twins.ASYNC in op else writes)]

    def sample(self) -> tuple[Trace, Op]:
        draft = Draft(self.words).fill(1)
        read = draft.usual(self.words.reads[0])
        return draft.steps, twins.awaited([read])[0] if self.has_twins else read

    def draw(self, choose: Chooser, wanted: Wanted) -> Trace:
        steps = rules.draw_trace(self.words, choose, wanted)
        if not self.has_twins:
            return steps
        return twins.by_turns(steps, choose.several(lambda: choose.chance(0.5), most=5, least=1))

    def scenarios(self) -> Iterable[Trace]:
        yield from self._both_ways(self.examples("sequential"))
        if self.has_twins and self.target.server:
            yield from self._on_a_server[0]
        elif not self.declared.coarse:
            yield from self._both_ways(scenarios.scenarios(self.words))
        yield from self._both_ways(self.examples("last"))

    def large_scenarios(self) -> Iterable[Trace]:
        if self.declared.coarse:
            return ()
        return self._both_ways(scenarios.large_scenarios(self.words))

    def further_scenarios(self) -> Iterable[Trace]:
        derived = () if self.declared.coarse else scenarios.further_scenarios(self.words)
        further = itertools.chain(self.examples("further"), derived)
        if not self.has_twins:
            return further
        mixed = (twins.by_turns(s, turns) for s in further for turns in twins.PATTERNS)
        return itertools.chain(self._on_a_server[1] if self.target.server else (), mixed)

    def damage_scenarios(self) -> Iterable[Trace] | str:
        damage = [each for each in self.declared.operations.values() if each.kind == "damage"]
        if not damage:
            return super().damage_scenarios()
        lacking = self.lacking({"op": damage[0].name})
        return self.traits.lacks[lacking] if lacking else self.examples("corruption")

    def short_scenarios(self) -> Sequence[Trace]:
        return self._short_scenarios

    def races(self) -> Sequence[Race]:
        return self._races

    def has_races(self) -> bool:
        if self.declared.coarse:
            return False
        return next(programs.races(self.words), None) is not None or super().has_races()

    def free_scenarios(self) -> Sequence[Trace]:
        return list(self._both_ways(self.examples("concurrency")))

    def large_write(self, text: str) -> tuple[Trace, Op] | None:
        return bursts.large_write(self.words, text)

    def opening(self) -> Trace:
        return self.declared.opening or Draft(self.words).fill(2).steps

    def alphabet(self, steps: Trace, state: Any) -> Sequence[Op]:
        draft = Draft(self.words).resume(steps, state)
        draft.skip_numbers(10 * len(steps))  # so that equal states have equal futures
        alphabet = self.declared.alphabet or programs.alphabet(draft)
        return twins.by_turns(alphabet, twins.PATTERNS[0]) if self.has_twins else alphabet

    def simpler(self, op: Op) -> Iterator[Op]:
        if twins.ASYNC not in op:
            return simplify.simpler(self.words, op)
        sync = without(op, twins.ASYNC)
        simpler = (each | {twins.ASYNC: True} for each in simplify.simpler(self.words, sync))
        return itertools.chain([sync], simpler)

    def realigned(self, original: Trace, edited: Trace) -> Iterable[Trace]:
        return simplify.realigned(self, original, edited)

    def tidied(self, steps: Trace) -> Iterable[Trace]:
        return simplify.tidied(self, steps)

    def is_unrelated(self, op: Op, other: Op) -> bool:
        return any(
            op.get(name) != other.get(name)
            for name in self.declared.key.keys() & op.keys() & other.keys()
        )

    def script(self, violation: Violation) -> str | None:
        declared = map(self.operation, operations(violation.steps))
        if self.declared.binding.scripted and all(each.scripted for each in declared):
            return script.write(violation, self.words)
        return None

    def symbolic(self, text: str, directory: CaseDirectory) -> str:
        symbols = self.declared.binding.symbols
        return symbols(directory.nonce).in_text(text) if symbols else text

    @functools.cached_property
    def _on_a_server(self) -> tuple[list[Trace], list[Trace]]:
        """The scenarios that are always run, and those that are run if there is time.

        If both ways would take too long, the scenarios take turns at each way.
        """
        derived = list(scenarios.scenarios(self.words))
        both = list(self._both_ways(derived))
        if sum(map(len, derived)) <= _MANY_STEPS:
            return both, []
        # Each pair of scenarios goes the other way, so that two shards get as much of each.
        chosen = [2 * index + index // 2 % 2 for index in range(len(derived))]
        return [both[at] for at in chosen], [both[at ^ 1] for at in chosen]

    @functools.cached_property
    def _short_scenarios(self) -> list[Trace]:
        short = () if self.declared.coarse else programs.short_scenarios(self.words)
        derived = list({_outline(s): s for s in short}.values())
        examples = [s for s in self.examples("faults") if self._can_stage(operations(s))]
        every = [*derived[:_BEFORE_EXAMPLES], *examples, *derived[_BEFORE_EXAMPLES:]]
        return list(self._both_ways(every))

    @functools.cached_property
    def _races(self) -> list[Race]:
        if self.declared.coarse:
            return []
        derived = list(programs.races(self.words))
        examples = [
            race
            for race in self.declared.races
            if self._can_stage([op for steps in (race.setup, *race.tasks) for op in steps])
        ]
        every = [*derived[:_BEFORE_EXAMPLES], *examples, *derived[_BEFORE_EXAMPLES:]]
        return list(twins.both_races(every)) if self.has_twins else every

    def _both_ways(self, traces: Iterable[Trace]) -> Iterable[Trace]:
        return twins.by_handle(traces) if self.has_twins else traces

    def examples(self, check: Check) -> Iterator[Trace]:
        for traces in self.declared.examples_for(check):
            for steps in call_by_name(traces, [], {"details": self.traits.details}):
                if not any(self.left_out(op) for op in operations(steps)):
                    yield list(steps)

    def _can_stage(self, ops: Trace) -> bool:
        has_faults = any("fault" in op for op in ops)
        return all(self.offers(op["op"], *op) for op in ops) and (
            self.traits.calls_are_visible or not has_faults
        )

    def _in_play(self, calls: Trace, found: Difference) -> Iterator[Property]:
        """The properties that the last call, and the writes before it, have to do with."""
        named: dict[Any, set[Any]] = {}
        for op in calls:
            operation, is_last = self.operation(op), op is calls[-1]
            if operation.checks and (is_last or operation.kind != "read"):
                yield operation.checks
            for name, shape in operation.arguments.items():
                if shape.checks is None:
                    continue
                if name in self.declared.key:
                    named.setdefault(shape.checks, set()).add((name, op.get(name)))
                elif isinstance(shape, Batch | Payload):
                    if _is_within_a_value(found):
                        yield shape.checks
                elif name in op and (is_last or name in operation.ids):
                    yield shape.checks
        for separate, pairs in named.items():
            if len(pairs) > len({name for name, _ in pairs}):
                yield separate


def fitted_class(contract: Contract, found_at: str | None = None) -> type[Derived]:
    class Fitted(Derived, declared=contract):
        origin = found_at

    return Fitted


def _is_within_a_value(found: Difference) -> bool:
    """As against one that is missing, doubled or out of place in the list that a read gives."""
    is_changed = found.kind == "changed" and found.path != "result"
    return is_changed or re.match(r"result\[\d+\][.\[]", found.path) is not None


def _outline(steps: Trace) -> str:
    """The same for traces that differ only in the numbers of their values."""
    return json.dumps([{n: _size(v) for n, v in step.items()} for step in steps])


def _size(value: object) -> object:
    if isinstance(value, list):
        return [len(value), len(repr(value)) // 1000]
    return len(repr(value)) // 1000 if isinstance(value, dict) else value
