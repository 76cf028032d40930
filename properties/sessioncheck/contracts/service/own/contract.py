"""The `service` contract: the shared declaration, and on the low-level interface what it adds."""

from collections.abc import Iterable, Iterator, Sequence

from sessioncheck.contracts.segments.contract import segments
from sessioncheck.contracts.service import properties
from sessioncheck.contracts.service.operations import declare
from sessioncheck.contracts.service.own import answers, native, ops
from sessioncheck.contracts.service.own.examples import examples
from sessioncheck.contracts.service.own.ops import held_by
from sessioncheck.contracts.service.situations import situations
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.contracts.service.values import Event
from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import Op, Outcome, Trace
from sessioncheck.derive import rules
from sessioncheck.derive.contract import Derived
from sessioncheck.derive.draft import Draft
from sessioncheck.engine.contract import Allowed, Left, Wanted
from sessioncheck.spec import Binding
from sessioncheck.spec.context import Chooser
from sessioncheck.spec.operation import Operation
from sessionspec.service.values import World

#: What a wrong answer to each of these operations breaks.
_SHOWN_BY = {
    "read_strays": "no-stray-log",
    "read_times": "timestamps",
    "try_assigning": "values-are-frozen",
}
#: The same, for any wrong answer from then on.
_CAUSED_BY = {
    "damage": "damage-is-reported",
    "lose_creations": "damage-is-reported",
    "overlap": "overlap-is-atomic",
    "offer": "bad-argument-is-refused",
}
_MOST_STORE_CALLS = 8
_KEEPS_PAIRS = Property(
    "summary-keeps-pairs",
    "A summary never parts a tool call from its result, be that written or still due.",
    "docs/service.md",
)

service = declare(
    "service",
    [*properties.SERVICE, _KEEPS_PAIRS],
    lambda name: native.perform,
    Binding(
        leaves_out={"save", "set_state", "ask_summary", "last", "since", "in_order"}
        | {"append via", "append show"},
        errors={native.Named: lambda error: error.args[0]},
        wrap=native.Handle,
    ),
    Event({"custom_metadata": {"a": [1, 1.0, None]}}, (), lambda event: True),
    lenient=False,
)
service.examples(examples)


class OwnService(Derived, declared=service):
    minimum_of_races = 8  # each has many schedules, and `overlap` reaches the same windows

    def operation(self, op: Op) -> Operation:
        """Each further operation is, to the engine, like a plain write or read of a session."""
        if op["op"] in ops.FURTHER:
            return service.operations["delete" if op["op"] in ops.FURTHER_WRITES else "read_state"]
        return super().operation(op)

    def step(self, state: World, op: Op) -> Sequence[Allowed]:
        return [Allowed(*each) for each in answers.step(state, op, self._shared_step)]

    def interrupted(self, state: World, op: Op) -> Sequence[Left]:
        if op["op"] == "overlap":
            return list(map(Left, [state, *answers.partway(state, op, self._shared_step)]))
        return super().interrupted(state, op)

    def name_failure(self, calls: Trace, state: World, found: Difference) -> Property:
        last = calls[-1]
        causes = (_CAUSED_BY[op["op"]] for op in reversed(calls) if op["op"] in _CAUSED_BY)
        if name := _SHOWN_BY.get(last["op"]) or next(causes, None):
            return self.by_name[name]
        if last.get("tell") and found.path:
            return self.by_name["return-values"]
        if any("refuse" in op for op in calls):
            return self.by_name["failed-write-is-absent"]
        has_call = any("call" in p for op in calls for p in op.get("event", {}).get("parts", ()))
        if has_call and any(op["op"] == "summarise" for op in calls):
            return _KEEPS_PAIRS
        return super().name_failure(calls, state, found)

    def situations(self, state: World, op: Op) -> Iterable[str]:
        return situations(state, op)

    def validate(self, op: Op) -> None:
        ops.validate(op, super().validate)

    def skip_reason(self, op: Op) -> str | None:
        if any("native" in part for part in op.get("event", {}).get("parts", ())):
            return "the service contract has no native parts"
        return super().skip_reason(op) or next(
            filter(None, map(self.skip_reason, held_by(op))), None
        )

    def audit(self, ops: Trace, *, thorough: bool) -> list[Op]:
        return super().audit(
            [inner for op in ops for inner in held_by(op) or [op]], thorough=thorough
        )

    def draw(self, choose: Chooser, wanted: Wanted) -> Trace:
        """A long trace may end in a call that others cut in on."""
        steps = super().draw(choose, wanted)
        if choose.mix.small or not choose.uses("overlap"):
            return steps
        tasks = rules.draw_tasks(Draft(self.words).add(*steps), choose, [1] * choose.between(2, 3))
        call, *others = (op for [op] in tasks)
        others = [op for op in others if key_of(op).app == key_of(call).app]
        # Storing memories is a read of the session and then a write, so it is not one step.
        if call["op"] == "store_memory" or not all(map(ops.may_overlap, (call, *others))):
            return steps
        before = sorted(choose.between(2, _MOST_STORE_CALLS) for _ in others)
        return [*steps, ops.overlap(call, others, before)]

    def simpler(self, op: Op) -> Iterator[Op]:
        yield from super().simpler(op)
        if op["op"] == "overlap":
            yield from held_by(op)
            for index in range(len(op["others"])):
                yield op | {n: op[n][:index] + op[n][index + 1 :] for n in ("others", "before")}

    def script(self, violation: Violation) -> None:
        return None

    def _shared_step(self, state: World, op: Op) -> tuple[Outcome, World]:
        [allowed] = super().step(state, op)
        return allowed.outcome, allowed.state


OwnService.store = segments  # the target is a store, over which the service runs
CONTRACT = OwnService
