"""Makes a failing trace as short and plain as it can in the time given."""

import itertools
import json
import math
import time
from collections.abc import Iterable, Iterator

import attrs

from sessioncheck.core import properties
from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    FREE,
    LOCAL_HANDLES,
    REFUSED,
    Op,
    Trace,
    bare,
    handle_of,
    in_sequence,
    is_operation,
    numbered,
    on,
    operations,
    without,
)
from sessioncheck.engine import deadline, schedules
from sessioncheck.engine.fitting import skip_reason
from sessioncheck.engine.result import Result
from sessioncheck.engine.validation import validate
from sessioncheck.engine.worker import HUNG, Worker
from sessioncheck.spec.simpler import cuts, simpler_json
from sessioncheck.world import clock
from sessioncheck.world.crashes import ROLLED_BACK
from sessioncheck.world.faults import is_on_the_wire, is_repeatable

_HANG_SECONDS = 0.2  # enough to guess that a candidate hangs; the result is confirmed in full
_FREE_RUNS = 25
_CONFIRMING_SECONDS = 5
_TIMEOUTS_AFTER_A_CUT = 7
_SCHEDULES_PER_CANDIDATE = 60
_SCHEDULES_TO_PIN_A_RACE = 400

CUT_SHORT = "shrinking was cut short, so some of these steps may not be needed"


def shrink(worker: Worker, violation: Violation, seconds: float) -> Violation | None:
    """The smallest violation of the same kind that repeats in a new process, if any does."""
    try:
        return _shrink(worker, violation, min(seconds, deadline.seconds_left() / 2))
    except deadline.Passed:
        if violation.difference.kind == HUNG:  # it may have been a stall
            raise
        return attrs.evolve(violation, notes=(*violation.notes, CUT_SHORT))


def _shrink(worker: Worker, violation: Violation, seconds: float) -> Violation | None:
    hangs = violation.difference.kind == HUNG
    # One process for all candidates is far quicker, unless the store carries state between them.
    for isolated in (True,) if hangs else (False, True):
        shrinker = _Shrinker(worker, violation, seconds, isolated)
        smallest = shrinker.run()
        if confirmed := _confirm(worker, smallest):
            notes = (*confirmed.notes, CUT_SHORT) if shrinker.was_cut_short else confirmed.notes
            return attrs.evolve(confirmed, notes=notes)
        if smallest is violation or not is_repeatable(smallest.steps):
            break
    return None if smallest is violation else _confirm(worker, violation)


def _confirm(worker: Worker, violation: Violation) -> Violation | None:
    worker.stop()
    timeout = patience_for(violation.steps, worker.timeout)
    give_up_at = time.monotonic() + _CONFIRMING_SECONDS
    for _ in range(1 if violation.exact else 4 * _FREE_RUNS):
        if found := _same_kind(worker.run(violation.steps, timeout), violation.steps, violation):
            return found
        if time.monotonic() > give_up_at:
            break
    return None


def patience_for(steps: Trace, timeout: float) -> float:
    """The time for a call before a hang is certain. A lock that a cut has left may yet expire."""
    return timeout * _TIMEOUTS_AFTER_A_CUT if is_cut(steps) else timeout


def is_cut(steps: Trace) -> bool:
    return any(step.get("fault") and is_on_the_wire(step["fault"]) for step in steps)


def _same_kind(result: Result, steps: Trace, like: Violation) -> Violation | None:
    """Only at the last step, so that shrinking one bug cannot slide into a shallower one."""
    for found in result.violations:
        is_alike = _looks_like(found.difference, like.difference) and found.excused <= like.excused
        # Or a waiver for a shallow bug could swallow this one.
        is_alike &= found.is_singled_out == like.is_singled_out
        if is_alike and len(found.steps) == len(steps):
            return found
    return None


def _looks_like(found: Difference, like: Difference) -> bool:
    # Any error on an odd value counts as a refusal. On a plain one it shows as what it is.
    has_raised = isinstance(found.actual, dict) and "exception" in found.actual
    return found.kind == like.kind or (like.actual == REFUSED and has_raised)


class _OutOfTime(Exception):
    pass


class _Shrinker:
    def __init__(
        self, worker: Worker, violation: Violation, seconds: float, isolated: bool
    ) -> None:
        self._worker = worker
        self._contract = worker.contract
        self._best = violation
        self._isolated = isolated
        self._deadline = time.monotonic() + seconds
        self._tried: set[int] = set()
        self.was_cut_short = False

    def run(self) -> Violation:
        # The name rests on what is done before and after the time limit.
        limit, self._deadline = self._deadline, math.inf
        if _leaves_this_thread(self._best.steps):
            self._try_any(self._on_fewer_handles())
        self._drop_the_machinery()
        self._deadline = limit
        try:
            self._look_for_an_earlier_cause()
            self._pin_the_schedule()
            before = None
            while before is not self._best:
                before = self._best
                self._delete_steps()
                self._simplify_steps()
        except _OutOfTime:
            self.was_cut_short = True
        self._deadline = math.inf
        while self.was_cut_short and self._try_any(self._without_what_names_it()):
            pass
        self._try_any(self._contract.tidied(self._best.steps))
        return self._best

    def _without_what_names_it(self) -> Iterator[Trace]:
        """The trace without each group of steps that the property's name rests on.

        If that fails as well, the steps do not show what the name says.
        """
        contract, best = self._contract, self._best
        *earlier, last = best.steps
        if best.excused or best.property not in contract.properties or not is_operation(last):
            return
        groups = [[s for s in earlier if is_operation(s) and contract.is_unrelated(s, last)]]
        groups += [[s for s in earlier if s["op"] == n] for n in {s["op"]: 0 for s in earlier}]
        for group in filter(None, groups):
            rest = [step for step in earlier if step not in group]
            state, calls = (
                contract.after(contract.initial(), rest),
                contract.calls_in([*rest, last]),
            )
            if contract.name_failure(calls, state, best.difference) != best.property:
                yield [*rest, last]

    def _drop_the_machinery(self) -> None:
        """A bug that needs no fault, crash or race should not be reported as one that does."""
        steps = self._best.steps
        plain = [without(step, "fault", "crash", "clock") for step in in_sequence(steps)]
        if plain == steps:
            return
        if "crash" in steps[-1]:
            plain += self._contract.audit(operations(plain), thorough=False)
        found = list(filter(self._may_stand_in, self._run(plain).violations))
        kind = self._best.difference.kind
        alike = [
            v for v in found if v.difference.kind == kind or (kind == ROLLED_BACK and not v.excused)
        ]
        # After a wrong answer to a write the trace shows nothing more, whatever its kind.
        others = [v for v in found if self._ends_in_write(v) or self._fails_anyway(v)]
        self._best = next(iter(alike or others), self._best)
        # A call that failed may have left nothing, which is as if it had not been made.
        if self._best.steps is steps and "fault" not in steps[-1]:
            self._try_edit([step for step in steps if "fault" not in step])

    def _look_for_an_earlier_cause(self) -> None:
        """A write that answers wrongly may only be reacting to data that was already wrong."""
        *earlier, last = self._best.steps
        if not is_operation(last) or "fault" in last or "crash" in last:
            return
        if not self._contract.is_read(last) and (
            reads := self._contract.audit([last], thorough=False)
        ):
            steps = [*earlier, on(handle_of(last), reads[0])]
            found = (v for v in self._run(steps).violations if len(v.steps) == len(steps))
            self._best = next(filter(self._may_stand_in, found), self._best)

    def _may_stand_in(self, other: Violation) -> bool:
        """A warning, or an answer that a waiver allows, must not swallow a failure."""
        # These two say only that the store never promised what the steps ask of it.
        is_unpromised = other.property in (properties.ACROSS_THREADS, properties.ACROSS_PROCESSES)
        is_as_grave = other.excused <= self._best.excused or is_unpromised
        return is_as_grave and other.is_singled_out <= self._best.is_singled_out

    def _fails_anyway(self, plain: Violation) -> bool:
        """At the same read. A fault allows more answers, so it may differ in another way."""
        steps = self._best.steps
        is_after_a_fault = any("fault" in step for step in steps[:-1])
        return is_after_a_fault and not plain.excused and len(plain.steps) == len(steps)

    def _ends_in_write(self, violation: Violation) -> bool:
        last = violation.steps[-1]
        return not (is_operation(last) and self._contract.is_read(last))

    def _pin_the_schedule(self) -> None:
        steps = self._best.steps
        traits = self._contract.traits
        if not is_repeatable(steps) and (traits.schedulable or traits.wired):
            scheduled: Op = {"schedule": []}
            scheduled |= {"wire": True} if traits.wired else {}
            pinned = [s | scheduled if "tasks" in s and "burst" not in s else s for s in steps]
            if pinned != steps and self._is_valid(pinned):
                self._search_schedules(pinned, _SCHEDULES_TO_PIN_A_RACE)

    def _delete_steps(self) -> None:
        """Large pieces first. The step that shows the violation stays, where there is one."""
        size = len(self._best.steps)
        while size:
            end = len(self._best.steps) - (schedules.last_concurrent(self._best.steps) is None)
            while end > 0:
                steps = self._best.steps
                self._try_edit([*steps[: max(end - size, 0)], *steps[end:]])
                end -= size
            size //= 2

    def _simplify_steps(self) -> None:
        self._try_any(self._on_fewer_handles())
        index = start = 0
        while index < len(self._best.steps):
            steps = self._best.steps
            # After an edit that worked, those before it mostly fail again: the next round has them.
            edits = itertools.islice(enumerate(self._simpler(steps[index])), start, None)
            for number, new in edits:
                if self._try_edit([*steps[:index], *new, *steps[index + 1 :]]):
                    start = number
                    break
            else:
                index, start = index + 1, 0

    def _on_fewer_handles(self) -> Iterator[Trace]:
        steps = self._best.steps
        if any("handle" in step for step in steps):
            yield [without(step, "handle", "restart") for step in steps]
        if _leaves_this_thread(steps):
            yield list(map(_in_this_thread, steps))

    def _simpler(self, step: Op) -> Iterator[Trace]:
        """What to try in place of one step."""
        if step["op"] == "concurrently":
            yield from self._simpler_tasks(step)
            return
        extras = ("crash", "fault", "clock", "growth", "handle")
        yield from ([without(step, key)] for key in extras if key in step)
        if "clock" in step:
            yield from ([step | {"clock": move}] for move in clock.shorter(step["clock"]))
        if handle_of(step) not in LOCAL_HANDLES:
            yield [on("B", step)]
        if "repeat" in step:
            for number in (0, step["repeat"] - 1):
                yield [numbered(without(step, "repeat"), number)]
            yield from ([step | {"repeat": fewer}] for fewer in simpler_json(step["repeat"]))
        if is_operation(step):
            kept = without(step, *bare(step))
            yield from ([op | kept] for op in self._contract.simpler(bare(step)))

    def _simpler_tasks(self, step: Op) -> Iterator[Trace]:
        tasks, schedule = step["tasks"], step["schedule"]

        def with_task(index: int, task: Op) -> Op:
            changed = [*tasks[:index], task, *tasks[index + 1 :]]
            return step | {"tasks": [t for t in changed if t["ops"]]}

        yield list(in_sequence([step]))
        for index, task in enumerate(tasks):
            ops = task["ops"]
            for start, end in cuts(ops) if len(tasks) > 2 or len(ops) > 1 else ():
                if len(tasks) > 2 or end - start < len(ops):
                    yield [with_task(index, task | {"ops": ops[:start] + ops[end:]})]
            if len(ops) > 1:
                yield [on(task["handle"], ops[0]), with_task(index, task | {"ops": ops[1:]})]
            if task["handle"] not in LOCAL_HANDLES:
                yield [with_task(index, task | {"handle": "B"})]
        if schedule != FREE:
            yield from (
                [step | {"schedule": schedule[:a] + schedule[b:]}] for a, b in cuts(schedule)
            )
        for index, task in enumerate(tasks):
            ops = task["ops"]
            for at, op in enumerate(ops):
                for [simpler] in self._simpler(op):
                    yield [with_task(index, task | {"ops": [*ops[:at], simpler, *ops[at + 1 :]]})]

    def _try_any(self, edits: Iterable[Trace]) -> bool:
        return any(self._try_edit(steps) for steps in edits)

    def _try_edit(self, steps: Trace) -> bool:
        if not steps or not self._is_valid(steps):
            return False
        realigned = self._contract.realigned(self._best.steps, steps)
        return self._try(steps) or any(map(self._try, filter(self._is_valid, realigned)))

    def _is_valid(self, steps: Trace) -> bool:
        known = set(map(id, self._best.steps))
        try:
            for step in steps:
                if id(step) not in known:
                    validate(step, self._contract)
                    if any(skip_reason(op, self._contract) for op in operations([step])):
                        return False
        except ValueError:
            return False
        return True

    def _try(self, steps: Trace) -> bool:
        fingerprint = hash(json.dumps(steps))
        if fingerprint in self._tried or steps == self._best.steps:
            return False
        self._tried.add(fingerprint)
        for _ in range(_FREE_RUNS if not is_repeatable(steps) else 1 if self._best.exact else 3):
            if self._keep(self._run(steps), steps):
                return True
        # With other calls before or among the tasks, the same race needs another schedule.
        if is_repeatable(steps) and _shape(steps) and _shape(steps) != _shape(self._best.steps):
            return self._search_schedules(steps, _SCHEDULES_PER_CANDIDATE)
        return False

    def _search_schedules(self, steps: Trace, limit: int) -> bool:
        results = itertools.islice(schedules.explore(self._run, steps, preemptions=2), limit)
        return any(self._keep(result, steps) for result in results)

    def _keep(self, result: Result, steps: Trace) -> bool:
        found = _same_kind(result, steps, self._best)
        self._best = found or self._best
        return found is not None

    def _run(self, steps: Trace) -> Result:
        if time.monotonic() > self._deadline:
            raise _OutOfTime
        if self._isolated:
            self._worker.stop()
        hangs = self._best.difference.kind == HUNG
        return self._worker.run(steps, min(_HANG_SECONDS, self._worker.timeout) if hangs else None)


def _leaves_this_thread(steps: Trace) -> bool:
    return any(handle_of(step) not in LOCAL_HANDLES for step in in_sequence(steps))


def _in_this_thread(step: Op) -> Op:
    if "tasks" in step:
        return step | {"tasks": list(map(_in_this_thread, step["tasks"]))}
    is_local = handle_of(step) in LOCAL_HANDLES
    return step if is_local else without(step, "restart") | {"handle": "B"}


def _shape(steps: Trace) -> list[tuple[str, str]]:
    """Which calls there are, up to the end of the last concurrent step."""
    last = schedules.last_concurrent(steps)
    return [] if last is None else [(s["op"], handle_of(s)) for s in in_sequence(steps[: last + 1])]
