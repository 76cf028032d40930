"""Judges what a store answers on each disk that a crash in one step could leave."""

import functools
import math
from collections.abc import Sequence
from typing import NamedTuple

from sessioncheck.core.compare import ROLLED_BACK, Difference
from sessioncheck.core.linearizability import Call
from sessioncheck.core.properties import Property
from sessioncheck.core.records import History, Recovered
from sessioncheck.core.steps import HANDLES, Op, Outcome, Trace, is_exception, raised
from sessioncheck.derive.model import Model
from sessioncheck.judges import histories
from sessioncheck.judges.possibilities import Possibilities, Possibility

_DAMAGED = "the store is damaged: it never was in a state that gives these answers"
_WHOLE = "the store has fallen back to an earlier state, and is whole"
_CUT_OFF: Outcome = raised("the crash")
#: A store that has fallen back is looked for in the states of so many of the latest writes.
_MAX_EARLIER_CALLS = 20


class Failure(NamedTuple):
    difference: Difference
    notes: list[str]
    #: Set if it breaks only this weaker property.
    breaks: Property | None = None
    #: How many of the recovery's calls it takes to show it.
    calls: int = 0

    def is_damage(self) -> bool:
        return not self.breaks and self.difference.kind != ROLLED_BACK


class Recoveries:
    """The recoveries from one crash, which came at some moment of the last of the `calls`."""

    def __init__(
        self, model: Model, calls: Trace, allowed: dict[float, Sequence[Possibility]]
    ) -> None:
        """`allowed` has the states in which a crash may leave the store, from each moment on."""
        self._model, self._calls, self._allowed = model, calls, allowed
        self._failures: list[Failure | None] = []

    @classmethod
    def of_a_call(cls, before: Possibilities, after: Possibilities, calls: Trace) -> "Recoveries":
        return cls(
            before.model, calls, {0: before.if_interrupted(calls[-1]), math.inf: after.possible}
        )

    @classmethod
    def of_tasks(cls, before: Possibilities, history: History, calls: Trace) -> "Recoveries | None":
        """None if the calls have gone wrong even without a crash."""
        if any(is_exception(c.outcome) for c in history) or histories.objection_to(history, before):
            return None
        moments = sorted(moment for call in history for moment in (call.start, call.end))
        allowed: dict[float, Sequence[Possibility]] = {0: before.possible}
        for moment in moments:
            cut_off = _cut_off(history, moment, before)
            allowed[moment + 1] = histories.after(cut_off, before).possible
        return cls(before.model, calls, allowed)

    def new_failure(self, recovered: Recovered) -> Failure | None:
        """The first of each kind. A store that loses a commit must not hide that it also breaks."""
        if recovered.cut_off is not None and self._failures[recovered.cut_off]:
            return None
        known = {(each.breaks, each.difference.kind) for each in self._failures if each}
        failure = self._failure_in(recovered)
        self._failures.append(failure)
        if failure is None or (failure.breaks, failure.difference.kind) in known:
            return None
        return failure._replace(notes=[*recovered.notes, *failure.notes])

    def _failure_in(self, recovered: Recovered) -> Failure | None:
        since = max(moment for moment in self._allowed if moment <= recovered.moment)
        states, failure = self._reopened(self._allowed[since]), None
        done, has_fallen_back = ["reopen"], False
        for index, (op, outcome) in enumerate(recovered.answers):
            objection, then = states.accept(op, outcome), f"then: {', '.join([*done, op['op']])}"
            if objection and objection.breaks:
                failure = failure or Failure(
                    objection.difference, [then], objection.breaks, index + 1
                )
            elif objection and not objection.is_explained:
                # If the allowed states do not explain the answers, an earlier state may.
                states = self._reopened(self._earlier)
                again = (states.accept(*each) for each in recovered.answers[: index + 1])
                if has_fallen_back or any(each and not each.is_explained for each in again):
                    return Failure(objection.difference, [then, _DAMAGED], calls=index + 1)
                found = objection.difference._replace(kind=ROLLED_BACK)
                failure = Failure(found, [then, _WHOLE], calls=index + 1)
                has_fallen_back = True
            if not self._model.is_read(op):
                done.append(op["op"])
        if recovered.failure:
            actual = raised(recovered.failure)
            found = Difference("", {"ok": None}, actual, "will not open")
            return Failure(found, ["then: reopen", _DAMAGED])
        return failure

    def _reopened(self, possible: Sequence[Possibility]) -> Possibilities:
        states = Possibilities(self._model, possible)
        states.reopen(*HANDLES)
        return states

    @functools.cached_property
    def _earlier(self) -> list[Possibility]:
        """The states that the store has been through."""
        model, state = self._model, self._model.initial()
        passed = []
        for call in (call for call in self._calls if not model.is_read(call)):
            passed.append(Possibilities(model, [Possibility(state)]).if_interrupted(call))
            state = model.after(state, [call])
        kept = [*passed[:1], *passed[1:][-_MAX_EARLIER_CALLS:], *self._allowed.values()]
        return [each for states in kept for each in states if not each.breaks]


def _cut_off(history: History, moment: int, before: Possibilities) -> History:
    """The writes that have started by then. Those that have not returned are cut off."""

    def stands_alone(call: Call[Op, Outcome]) -> bool:
        """If not, its answer rests on another's write, which may show before it is durable."""
        return Possibilities(before.model, before.possible).accept(call.op, call.outcome) is None

    writes = [c for c in history if c.start <= moment and not before.model.is_read(c.op)]
    is_quiet = all(call.end <= moment for call in writes)
    end = 1 + max(call.end for call in history)
    return [
        call
        if is_quiet or (call.end <= moment and stands_alone(call))
        else Call(call.op, _CUT_OFF, call.start, end, is_struck=True)
        for call in writes
    ]
