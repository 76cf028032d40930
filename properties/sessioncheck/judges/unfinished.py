"""Judges a store that promises nothing about a call that a fault has cut off.

That call may have done any part of its work. But what is there both with and without it was
acknowledged earlier, and must still be there.
"""

from typing import Any

from sessioncheck.core.between import is_between
from sessioncheck.core.compare import ABSENT
from sessioncheck.core.steps import Op, Outcome, is_exception
from sessioncheck.derive.model import Model


class Unfinished:
    def __init__(self, model: Model, state: Any, op: Op) -> None:
        self._model = model
        #: As if the call had not been made, and as if it had finished.
        self._states = [state, model.after(state, [op])]

    def follow(self, op: Op) -> None:
        """Moves on by a later call that has succeeded."""
        self._states = [self._model.after(state, [op]) for state in self._states]

    def explains(self, op: Op, outcome: Outcome) -> bool:
        """Whether a later call may answer so."""
        model = self._model
        if is_exception(outcome):
            return False
        without, whole = (model.step(state, op)[0].outcome for state in self._states)
        if "ok" not in outcome:
            return outcome in (without, whole)
        if not model.is_read(op):
            return True
        answers = (model.comparable(state, op, outcome) for state in self._states)
        ends = without.get("ok", ABSENT), whole.get("ok", ABSENT)
        return any(is_between(*ends, answer.get("ok", ABSENT)) for answer in answers)
