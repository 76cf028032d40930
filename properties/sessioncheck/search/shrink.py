"""Makes a failing trace as short and plain as it can, within a budget of calls."""

import itertools
import json
import math
from collections.abc import Container, Iterable, Iterator

import attrs

from sessioncheck.core import properties, versions
from sessioncheck.core.compare import HUNG, ROLLED_BACK, Difference
from sessioncheck.core.properties import Violation
from sessioncheck.core.result import Result
from sessioncheck.core.steps import (
    REFUSED,
    Op,
    Trace,
    count_calls,
    handle_of,
    in_sequence,
    is_operation,
    last_concurrent,
    operations,
    without,
)
from sessioncheck.derive import simplify
from sessioncheck.derive.fitting import skip_reason
from sessioncheck.derive.naming import name_failure
from sessioncheck.engine import deadline
from sessioncheck.engine.validation import validate
from sessioncheck.engine.worker import Worker
from sessioncheck.faults import is_repeatable
from sessioncheck.plan.schedules import Schedules
from sessioncheck.search import edits

#: The budget for one violation, in calls. A race gets more, since each of its candidates is
#: run under many schedules, or many times.
CALLS, CALLS_FOR_A_RACE = 3000, 9000
#: What else a candidate is charged: for each disk of a crash, for a new process, and for a hang.
_COST_OF_A_DISK, _COST_OF_A_PROCESS, _COST_OF_A_HANG = 2, 10, 100
_HANG_SECONDS = 0.2  # enough to guess that a candidate hangs; the result is confirmed in full
_FREE_RUNS = 25
_SCHEDULES_PER_CANDIDATE = 60
_SCHEDULES_TO_PIN_A_RACE = 400

CUT_SHORT = "shrinking was cut short, so some of these steps may not be needed"


def shrink(
    worker: Worker, violation: Violation, known: Container[tuple[str, str]] = ()
) -> Violation | None:
    """The smallest violation of the same kind that repeats in a new process, if any does.

    It stops early at one whose signature is `known`.
    """
    try:
        return _shrink(worker, violation, known)
    except deadline.Passed:
        if violation.difference.kind == HUNG:  # it may have been a stall
            raise
        return attrs.evolve(violation, notes=(*violation.notes, CUT_SHORT))


def _shrink(
    worker: Worker, violation: Violation, known: Container[tuple[str, str]]
) -> Violation | None:
    hangs = violation.difference.kind == HUNG
    # One process for all candidates is far quicker, unless the store carries state between them.
    for isolated in (True,) if hangs else (False, True):
        shrinker = _Shrinker(worker, violation, isolated)
        smallest = shrinker.run(known)
        if smallest.signature() in known:
            return smallest
        if confirmed := _confirm(worker, smallest):
            # The first stall was given longer than these, in case it was a lease.
            notes = (*confirmed.notes[:-1], violation.notes[-1]) if hangs else confirmed.notes
            if shrinker.was_cut_short:
                notes += (CUT_SHORT,)
            return attrs.evolve(confirmed, notes=notes)
        if smallest is violation or not is_repeatable(smallest.steps):
            break
    return None if smallest is violation else _confirm(worker, violation)


def _confirm(worker: Worker, violation: Violation) -> Violation | None:
    worker.stop()
    tries = min(4 * _FREE_RUNS, 1 + CALLS // count_calls(violation.steps))
    for _ in range(1 if violation.exact else tries):
        if found := _same_kind(worker.run(violation.steps), violation.steps, violation):
            return found
    return None


def _same_kind(result: Result, steps: Trace, like: Violation) -> Violation | None:
    """Only at the last step, so that shrinking one bug cannot slide into a shallower one."""
    for found in result.violations:
        is_alike = _looks_like(found.difference, like.difference) and found.is_as_grave_as(like)
        # Or a waiver for a shallow bug could swallow this one.
        is_alike &= found.is_singled_out == like.is_singled_out and not _adds_mixing(found, like)
        if is_alike and len(found.steps) == len(steps):
            return found
    return None


def _adds_mixing(found: Violation, like: Violation) -> bool:
    """A user of one process allows these properties, so no other failure may turn into one."""
    if found.property == properties.SIDE_BY_SIDE:
        return like.property != found.property
    mixed = (properties.ACROSS_PROCESSES.name, properties.ACROSS_THREADS.name)
    return found.property.name in mixed and like.property.name not in mixed


def _looks_like(found: Difference, like: Difference) -> bool:
    # Any error on an odd value counts as a refusal. On a plain one it shows as what it is.
    has_raised = isinstance(found.actual, dict) and "exception" in found.actual
    return found.kind == like.kind or (like.actual == REFUSED and has_raised)


class _OutOfBudget(Exception):
    pass


class _Shrinker:
    def __init__(self, worker: Worker, violation: Violation, isolated: bool) -> None:
        self._worker, self._isolated = worker, isolated
        self._model, self._cases = worker.subject.model, worker.subject.cases
        self._best = violation
        self._calls_left = math.inf
        self._tried: set[int] = set()
        self.was_cut_short = False

    def run(self, known: Container[tuple[str, str]]) -> Violation:
        """The name rests on the first and the last of these passes, so they have no limit."""
        if edits.leaves_this_thread(self._best.steps):
            self._try_any(edits.on_fewer_handles(self._best.steps))
        self._try_one_version_at_a_time()
        self._drop_the_machinery()
        self._calls_left = CALLS if last_concurrent(self._best.steps) is None else CALLS_FOR_A_RACE
        try:
            self._look_for_an_earlier_cause()
            self._pin_the_schedule()
            before = None
            while before is not self._best:
                before = self._best
                self._delete_steps()
                if self._best.signature() in known:
                    return self._best
                self._simplify_steps()
        except _OutOfBudget:
            self.was_cut_short = True
        self._calls_left = math.inf
        while self.was_cut_short and self._try_any(self._without_what_names_it()):
            pass
        self._try_any(simplify.tidied(self._model, self._best.steps))
        return self._best

    def _without_what_names_it(self) -> Iterator[Trace]:
        """The trace without each group of steps that the property's name rests on.

        If that fails as well, the steps do not show what the name says.
        """
        model, best = self._model, self._best
        *earlier, last = best.steps
        if best.is_weaker() or best.property not in model.properties or not is_operation(last):
            return
        key = model.declared.key.keys() & last.keys()
        groups = [
            [s for s in earlier if any(s.get(part, last[part]) != last[part] for part in key)]
        ]
        groups += [[s for s in earlier if s["op"] == n] for n in {s["op"]: 0 for s in earlier}]
        for group in filter(None, groups):
            rest = [step for step in earlier if step not in group]
            state, calls = model.after(model.initial(), rest), model.calls_in([*rest, last])
            if name_failure(model, calls, state, best.difference) != best.property:
                yield [*rest, last]

    def _drop_the_machinery(self) -> None:
        """A bug that needs no fault, crash or race should not be reported as one that does."""
        steps = self._best.steps
        plain = [without(step, "fault", "dry_run", "crash", "clock") for step in in_sequence(steps)]
        if plain == steps:
            return
        if "crash" in steps[-1]:
            plain += self._cases.audit(plain)
        found = list(filter(self._may_stand_in, self._run(plain).violations))
        kind = self._best.difference.kind
        alike = [
            v
            for v in found
            if v.difference.kind == kind or (kind == ROLLED_BACK and not v.is_weaker())
        ]
        # After a wrong answer to a write the trace shows nothing more, whatever its kind.
        others = [v for v in found if self._ends_in_write(v) or self._fails_anyway(v)]
        self._best = next(iter(alike or others), self._best)
        # A call that failed may have left nothing, which is as if it had not been made.
        if self._best.steps is steps and "fault" not in steps[-1]:
            self._try_edit([step for step in steps if "fault" not in step])

    def _try_one_version_at_a_time(self) -> None:
        if self._best.property == properties.SIDE_BY_SIDE:
            self._try_any(versions.one_after_the_other(self._best.steps))

    def _look_for_an_earlier_cause(self) -> None:
        """A write that answers wrongly may only be reacting to data that was already wrong."""
        *earlier, last = self._best.steps
        if not is_operation(last) or "fault" in last or "crash" in last:
            return
        if not self._model.is_read(last) and (reads := self._cases.audit([last], handle_of(last))):
            steps = [*earlier, reads[0]]
            found = (v for v in self._run(steps).violations if len(v.steps) == len(steps))
            self._best = next(filter(self._may_stand_in, found), self._best)

    def _may_stand_in(self, other: Violation) -> bool:
        """A warning, or an answer that a waiver allows, must not swallow a failure."""
        best = self._best
        is_as_grave = other.is_as_grave_as(best) and not _adds_mixing(other, best)
        return is_as_grave and other.is_singled_out <= best.is_singled_out

    def _fails_anyway(self, plain: Violation) -> bool:
        """At the same read. A fault allows more answers, so it may differ in another way."""
        steps = self._best.steps
        is_after_a_fault = any("fault" in step for step in steps[:-1])
        return is_after_a_fault and not plain.is_weaker() and len(plain.steps) == len(steps)

    def _ends_in_write(self, violation: Violation) -> bool:
        last = violation.steps[-1]
        return not (is_operation(last) and self._model.is_read(last))

    def _pin_the_schedule(self) -> None:
        steps = self._best.steps
        traits = self._model.traits
        if (traits.schedulable and not is_repeatable(steps)) or traits.wired:
            scheduled: Op = {"schedule": []}
            scheduled |= {"wire": True} if traits.wired else {}
            pinned = [s | scheduled if _may_be_pinned(s) else s for s in steps]
            if pinned != steps and self._is_valid(pinned):
                self._search_schedules(pinned, _SCHEDULES_TO_PIN_A_RACE)

    def _delete_steps(self) -> None:
        """Large pieces first. The step that shows the violation stays, where there is one."""
        size = len(self._best.steps)
        while size:
            end = len(self._best.steps) - (last_concurrent(self._best.steps) is None)
            while end > 0:
                steps = self._best.steps
                self._try_edit([*steps[: max(end - size, 0)], *steps[end:]])
                end -= size
            size //= 2

    def _simplify_steps(self) -> None:
        self._try_one_version_at_a_time()
        self._try_any(edits.on_fewer_handles(self._best.steps))
        index = start = 0
        while index < len(self._best.steps):
            steps = self._best.steps
            # After an edit that worked, those before it mostly fail again: the next round has them.
            simpler = enumerate(edits.simpler(steps[index], self._cases))
            for number, new in itertools.islice(simpler, start, None):
                if self._try_edit([*steps[:index], *new, *steps[index + 1 :]]):
                    start = number
                    break
            else:
                index, start = index + 1, 0

    def _try_any(self, candidates: Iterable[Trace]) -> bool:
        return any(map(self._try_edit, candidates))

    def _try_edit(self, steps: Trace) -> bool:
        if not steps or not self._is_valid(steps):
            return False
        realigned = simplify.realigned(self._model, self._best.steps, steps)
        return self._try(steps) or any(map(self._try, filter(self._is_valid, realigned)))

    def _is_valid(self, steps: Trace) -> bool:
        if versions.has_old(steps) and not versions.is_upgrade(steps):
            return False
        known = set(map(id, self._best.steps))
        try:
            for step in steps:
                if id(step) not in known:
                    validate(step, self._model)
                    if any(skip_reason(op, self._model) for op in operations([step])):
                        return False
        except ValueError:
            return False
        return True

    def _try(self, steps: Trace) -> bool:
        fingerprint = hash(json.dumps(steps))
        if fingerprint in self._tried or steps == self._best.steps:
            return False
        self._tried.add(fingerprint)
        if self._makes_values_equal(steps):
            return False
        for _ in range(_FREE_RUNS if not is_repeatable(steps) else 1 if self._best.exact else 3):
            if self._keep(self._run(steps), steps):
                return True
        # With other calls before or among the tasks, the same race needs another schedule.
        if is_repeatable(steps) and _shape(steps) and _shape(steps) != _shape(self._best.steps):
            return self._search_schedules(steps, _SCHEDULES_PER_CANDIDATE)
        return False

    def _makes_values_equal(self, steps: Trace) -> bool:
        model, best = self._model, self._best.steps
        is_an_edit = _outline(steps) == _outline(best)
        return is_an_edit and simplify.repeats_in(model, steps) > simplify.repeats_in(model, best)

    def _search_schedules(self, steps: Trace, limit: int) -> bool:
        schedules = Schedules(steps, preemptions=2)
        for scheduled in itertools.islice(schedules, limit):
            schedules.note(result := self._run(scheduled))
            if self._keep(result, steps):
                return True
        return False

    def _keep(self, result: Result, steps: Trace) -> bool:
        found = _same_kind(result, steps, self._best)
        self._best = found or self._best
        return found is not None

    def _run(self, steps: Trace) -> Result:
        if self._calls_left <= 0:
            raise _OutOfBudget
        if self._isolated:
            self._worker.stop()
            self._calls_left -= _COST_OF_A_PROCESS
        hangs = self._best.difference.kind == HUNG
        result = self._worker.run(
            steps, min(_HANG_SECONDS, self._worker.timeout) if hangs else None
        )
        self._calls_left -= 1 + self._worker.subject.cost_of_a_step * result.steps
        self._calls_left -= _COST_OF_A_DISK * result.crash_states
        self._calls_left -= _COST_OF_A_PROCESS * sum("restart" in step for step in steps)
        self._calls_left -= _COST_OF_A_HANG * result.lost_worker
        return result


def _may_be_pinned(step: Op) -> bool:
    is_a_race = len(step.get("tasks", ())) > 1
    return is_a_race and "burst" not in step and "wire" not in step


def _outline(steps: Trace) -> list[tuple[str, bool]]:
    return [(step["op"], "count" in step or "repeat" in step) for step in in_sequence(steps)]


def _shape(steps: Trace) -> list[tuple[str, str]]:
    """Which calls there are, up to the end of the last concurrent step."""
    last = last_concurrent(steps)
    return [] if last is None else [(s["op"], handle_of(s)) for s in in_sequence(steps[: last + 1])]
