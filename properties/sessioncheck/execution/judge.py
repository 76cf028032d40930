"""Holds the outcomes of a case against the model."""

from collections.abc import Iterable, Sequence
from typing import Any

from sessioncheck import linearizability
from sessioncheck.compare import Difference, outcome_difference, same
from sessioncheck.contract import Contract
from sessioncheck.linearizability import Call
from sessioncheck.steps import BUSY, RAISED, REFUSED, Op, Outcome

_LINEARIZABILITY_SECONDS = 1.0


class Undecided(Exception):
    """The case has no verdict. The message says why."""


class Judge:
    """Tracks every state that the store may be in, given what it has answered so far."""

    def __init__(self, contract: Contract[Any], states: Sequence[Any]) -> None:
        self._contract = contract
        self.states = states

    def accept(self, op: Op, outcome: Outcome, *, faulted: bool) -> Difference | None:
        """Move on by one outcome, or say what is wrong with it and stay."""
        if faulted and is_exception(outcome):
            self.states = self.if_interrupted(op)
            return None
        if outcome == REFUSED:
            self.states = _distinct(s for at in self.states for s in self._contract.refused(at, op))
            return None
        allowed = [pair for state in self.states for pair in self._contract.step(state, op)]
        matching = [state for expected, state in allowed if same(expected, outcome)]
        if not matching:
            return outcome_difference([expected for expected, _ in allowed], outcome)
        self.states = _distinct(matching)
        return None

    def if_interrupted(self, op: Op) -> Sequence[Any]:
        return _distinct(s for state in self.states for s in self._contract.interrupted(state, op))

    def accept_history(self, history: list[Call[Op, Outcome]]) -> tuple[Op, Difference] | None:
        """The call that no order of the history explains, if there is one."""
        judged = [
            call
            for call in history
            if self._contract.key(call.op) is not None
            and not (call.outcome.get("error") == BUSY and overlaps(call, history))
        ]
        for call in judged:
            if is_exception(call.outcome) and "fault" not in call.op:
                return call.op, self._explain(self.states[0], call)
        verdict = linearizability.check(
            judged, self.states, self._step, self._contract.key, seconds=_LINEARIZABILITY_SECONDS
        )
        if verdict.status == "undecided":
            raise Undecided("a history was too tangled to decide in time")
        if verdict.stuck is None:
            return None
        call, state = verdict.stuck
        return call.op, self._explain(state, call)

    def _step(self, state: Any, call: Call[Op, Outcome]) -> Sequence[Any]:
        if is_exception(call.outcome):
            return self._contract.interrupted(state, call.op)
        if call.outcome == REFUSED:
            return self._contract.refused(state, call.op)
        allowed = self._contract.step(state, call.op)
        return [after for expected, after in allowed if same(expected, call.outcome)]

    def _explain(self, state: Any, call: Call[Op, Outcome]) -> Difference:
        allowed = [expected for expected, _ in self._contract.step(state, call.op)]
        return outcome_difference(allowed, call.outcome)


def overlaps(call: Call[Op, Outcome], history: Iterable[Call[Op, Outcome]]) -> bool:
    return any(o is not call and o.start <= call.end and call.start <= o.end for o in history)


def is_exception(outcome: object) -> bool:
    return isinstance(outcome, dict) and outcome.get("error") in (RAISED, BUSY)


def _distinct(states: Iterable[Any]) -> Sequence[Any]:
    listed = list(states)
    return listed if len(listed) == 1 else list(dict.fromkeys(listed))  # hashing is not free
