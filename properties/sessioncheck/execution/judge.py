"""Holds the outcomes of a case against the model."""

import sys
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from sessioncheck import linearizability
from sessioncheck.compare import WAIVED, Difference, outcome_difference, same
from sessioncheck.contract import Contract, History
from sessioncheck.linearizability import Call, overlaps
from sessioncheck.properties import Property
from sessioncheck.steps import BUSY, CANCEL, REFUSED, Op, Outcome, is_exception

_LINEARIZABILITY_SECONDS = 1.0
_MAX_STATES = 300


class Undecided(Exception):
    """The case has no verdict. The message says why."""


class Objection(NamedTuple):
    op: Op
    difference: Difference
    #: What the store could have answered instead.
    allowed: Sequence[Outcome]
    #: Set if the answer breaks only this weaker property.
    flaw: Property | None = None


class Judge:
    """Tracks every state that the store may be in, given what it has answered so far."""

    def __init__(self, contract: Contract[Any], states: Sequence[Any]) -> None:
        self._contract = contract
        self.states = states

    def accept(self, op: Op, outcome: Outcome, *, faulted: bool) -> Objection | None:
        """Move on by one outcome. One that cannot be explained, even by a flaw, moves nothing."""
        contract, before = self._contract, self.states
        if faulted and (is_exception(outcome) or outcome == REFUSED):
            self.states = self.if_interrupted(op)
            return None
        matching = _distinct(after for state in before for after in self._after(state, op, outcome))
        if not matching and (waived := [s for at in before for s in self._waived(at, op, outcome)]):
            self.states = _distinct(waived)
            return self._object(before, op, outcome)
        self.states = matching or before
        if len(matching) > _MAX_STATES:
            raise Undecided("the store could be in too many states to follow")
        sound = [state for state in before if not contract.flaw(state)]
        if not matching:
            return self._object(sound or before, op, outcome)
        if sound and outcome != REFUSED and all(map(contract.flaw, matching)):
            return self._object(sound, op, outcome)._replace(flaw=contract.flaw(matching[0]))
        return None

    def reopen(self, *handles: str) -> None:
        for handle in handles:
            self.states = _distinct(self._contract.reopened(s, handle) for s in self.states)

    def if_interrupted(self, op: Op) -> Sequence[Any]:
        return _distinct(s for state in self.states for s in self._contract.interrupted(state, op))

    def accept_history(self, history: History) -> Objection | None:
        """The call that no order of the history explains, if there is one."""
        judged = [
            call
            for call in self._contract.judged(history)
            if self._contract.key(call.op) is not None
            and not (call.outcome.get("error") == BUSY and overlaps(call, history))
        ]
        flaws: list[Property] = []
        objection = self._unexplained(judged, flaws)
        if objection and flaws:
            if not (remaining := self._unexplained(judged)):
                return objection._replace(flaw=flaws[0])
            objection = remaining
        for flaw, relax in self._contract.leniencies() if objection else ():
            judged = relax(judged)
            if not (remaining := self._unexplained(judged)):
                return objection and objection._replace(flaw=flaw)
            objection = remaining
        return objection

    def _unexplained(
        self, history: History, flaws: list[Property] | None = None
    ) -> Objection | None:
        """Given a list for them, it rules out the flaws that a call may bring, and notes them."""

        def step(state: Any, call: Call[Op, Outcome]) -> Sequence[Any]:
            if is_exception(call.outcome):
                return self._contract.interrupted(state, call.op)
            arguments = state, call.op, call.outcome
            states = self._after(*arguments) or self._waived(*arguments)
            if flaws is None or self._contract.flaw(state):
                return states
            flaws.extend(filter(None, map(self._contract.flaw, states)))
            return [after for after in states if not self._contract.flaw(after)]

        for call in history:
            if is_exception(call.outcome) and "fault" not in call.op:
                return self._object(self.states[:1], call.op, call.outcome)
        verdict = linearizability.check(
            map(_open_ended_if_cancelled, history),
            self.states,
            step,
            self._contract.key,
            seconds=_LINEARIZABILITY_SECONDS,
        )
        if verdict.status == "undecided":
            raise Undecided("a history was too tangled to decide in time")
        if verdict.stuck is None:
            return None
        call, state = verdict.stuck
        return self._object([state], call.op, call.outcome)

    def _after(self, state: Any, op: Op, outcome: Outcome) -> Sequence[Any]:
        if outcome == REFUSED:
            return self._contract.refused(state, op)
        actual = self._contract.comparable(state, op, outcome)
        return [after for allowed, after in self._contract.step(state, op) if same(allowed, actual)]

    def _waived(self, state: Any, op: Op, outcome: Outcome) -> Sequence[Any]:
        """The states that follow if the outcome is wrong only at paths that the user allows."""
        contract, waivers = self._contract, self._contract.target.waivers
        if not waivers or outcome == REFUSED:
            return []
        actual = contract.comparable(state, op, outcome)
        return [
            after
            for allowed, after in contract.step(state, op)
            if outcome_difference([allowed], actual, waivers).kind == WAIVED
        ]

    def _object(self, states: Sequence[Any], op: Op, outcome: Outcome) -> Objection:
        contract = self._contract
        pairs = [pair for state in states for pair in contract.step(state, op)]
        sound = [expected for expected, after in pairs if not contract.flaw(after)]
        allowed = sound or [expected for expected, _ in pairs]
        actual = contract.comparable(states[0], op, outcome)
        return Objection(op, outcome_difference(allowed, actual, contract.target.waivers), allowed)


def _open_ended_if_cancelled(call: Call[Op, Outcome]) -> Call[Op, Outcome]:
    """A cancelled write may still land, at any later time."""
    cancelled = is_exception(call.outcome) and call.op["fault"]["error"] == CANCEL
    return call._replace(end=sys.maxsize) if cancelled else call


def _distinct(states: Iterable[Any]) -> Sequence[Any]:
    listed = list(states)
    return listed if len(listed) == 1 else list(dict.fromkeys(listed))  # hashing is not free
