"""What two versions of a store owe each other, and which of them a violation is due to."""

import attrs

from sessioncheck.core import properties, versions
from sessioncheck.core.names import kind_of
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.records import History
from sessioncheck.core.result import Result
from sessioncheck.core.steps import (
    BUSY,
    FREE,
    OLD,
    UNMADE,
    Op,
    Outcome,
    Trace,
    edited,
    handle_of,
    on,
    operations,
    raised,
    without,
)
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.model import Model
from sessioncheck.derive.twins import ASYNC

#: Stands for a refusal in the model, where such a call may have done all of its work or none.
FAILED: Outcome = raised("the call was turned away")


def broken_after(steps: Trace) -> Property:
    """The `must` that a wrong answer after these steps breaks."""
    if versions.are_side_by_side(steps):
        return properties.SIDE_BY_SIDE
    is_interrupted = any("fault" in step for step in steps)
    return properties.UPGRADE_RESUMES if is_interrupted else properties.SURVIVES_UPGRADE


def is_turned_away(steps: Trace, op: Op, outcome: Outcome, model: Model) -> bool:
    """Whether the last step's call fails loudly, in a way that side by side only warns."""
    if "ok" in outcome or outcome == UNMADE or not versions.has_both(steps):
        return False
    if versions.version_of(op) == "new":
        waits = outcome["error"] == BUSY or versions.failed_to_open(outcome)
        others = versions.open_handles(steps) - {handle_of(op)}
        return bool(waits and others) or (OLD in others and _takes_a_cursor(op, model))
    # To say what an empty store would, such as "not found", is a silent loss.
    return all(outcome != each.outcome for each in model.step(model.initial(), op))


def _takes_a_cursor(op: Op, model: Model) -> bool:
    """The other version may have made it, in a form of its own."""
    given = (value for name, value in op.items() if name not in model.operation(op).makes)
    return any(isinstance(each, str) and kind_of(each) in model.made_by_reads for each in given)


def as_judged(calls: History, handle: str, steps: Trace, model: Model) -> History:
    """One handle's calls in the last of these steps, which is a race or follows one."""
    if not versions.has_both(steps):
        return calls
    # With no schedule to try alone, a version's own torn read cannot be told from the upgrade's.
    skips_reads = steps[-1].get("schedule") == FREE or "pause" in steps[-1]
    return [
        call._replace(outcome=FAILED, is_struck=True)
        if is_turned_away(steps, on(handle, call.op), call.outcome, model)
        or (skips_reads and model.is_read(call.op) and "ok" in call.outcome)
        else call
        for call in calls
    ]


class Control:
    """A trace of two versions with the old one against itself, to tell what it does wrong alone."""

    def __init__(self, steps: Trace, cases: Cases) -> None:
        self._cases, self._count = cases, len(steps)
        self._old = cases.model.previous()
        # Where only the new version has a read, others must show what the old one has stored.
        further = cases.audit(steps) if any(map(self._is_new_read, operations(steps))) else []
        self.steps = versions.old_alone(edited([*steps, *further], self._as_offered))

    def excuse(self, result: Result, alone: Result) -> Result:
        """Takes out of the result of the trace what that of the control explains."""
        kept = [found for found in result.violations if not self._explains(alone, found)]
        if len(kept) == len(result.violations):
            return result
        broken = sorted({own.property.name for own in alone.violations if not own.is_weaker()})
        lost_worker = result.lost_worker and bool(kept)
        return attrs.evolve(result, violations=kept, old_bugs=broken, lost_worker=lost_worker)

    def _explains(self, alone: Result, found: Violation) -> bool:
        at = len(found.steps)
        is_new = any(map(self._is_new_read, operations(found.steps[-1:])))
        return alone.steps_judged < at or any(
            own.is_as_grave_as(found) and (is_new or min(len(own.steps), self._count) == at)
            for own in alone.violations
        )

    def _is_new_read(self, op: Op) -> bool:
        return self._old.is_read(op) and self._old.lacking(without(op, ASYNC)) is not None

    def _as_offered(self, op: Op) -> Op:
        if self._is_new_read(op):
            op = on(handle_of(op), self._cases.sample()[1])
        return without(op, ASYNC) if ASYNC in self._old.lacks else op
