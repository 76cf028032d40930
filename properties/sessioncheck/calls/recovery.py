"""A simulated kill as steps that a script can really take."""

from collections.abc import Sequence

from sessioncheck.calls.expecting import FAILS, Call, possible
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.staging import real_kill
from sessioncheck.core.compare import same
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    Op,
    Outcome,
    handle_of,
    is_exception,
    on,
    reopen,
    without,
)
from sessioncheck.derive.model import Model

#: A note of a finding that takes two crashes starts so.
_TWICE = "a second crash"


def with_a_real_kill(violation: Violation, model: Model) -> list[Op]:
    """The last step's process is killed, and another makes the calls that show the damage."""
    *earlier, last = violation.steps
    is_twice = any(note.startswith(_TWICE) for note in violation.notes)
    if last["crash"] != "kill" or "tasks" in last or handle_of(last) not in LOCAL_HANDLES:
        raise Inexpressible
    if any("fault" in step for step in violation.steps):
        raise Inexpressible
    struck = without(last, "crash")
    calls = _fewest(violation, model, struck) if violation.recovery else []
    recovery = [on("P", op) for op, _ in calls] or [reopen("P")]
    kill = {"fault": real_kill(model.traits)}
    if is_twice:  # as the store is opened and read
        if not calls or not model.is_read(calls[0][0]) or not model.traits.calls_are_visible:
            raise Inexpressible
        recovery.insert(0, on("Q", calls[0][0]) | kill | {"cold": True})
    earlier = [without(step, "crash") for step in earlier]
    return [*earlier, struck | kill, *recovery]


def _fewest(violation: Violation, model: Model, struck: Op) -> list[tuple[Op, Outcome]]:
    """The calls of the recovery, without the reads that are not needed to show the damage."""
    state = model.after(model.initial(), violation.steps[:-1])

    def are_wrong(calls: Sequence[tuple[Op, Outcome]]) -> bool:
        if is_exception(calls[-1][1]):
            return True
        later = [Call(struck, may_fail=True), *(Call(op) for op, _ in calls)]
        given = [model.comparable(state, *call) if "ok" in call[1] else FAILS for call in calls]
        every = possible(model, violation.property, state, [], later)
        return not any(same(list(outcomes[1:]), given) for [outcomes] in every)

    calls = list(violation.recovery)
    for index in reversed(range(len(calls) - 1)):
        fewer = [*calls[:index], *calls[index + 1 :]]
        if model.is_read(calls[index][0]) and are_wrong(fewer):
            calls = fewer
    return calls
