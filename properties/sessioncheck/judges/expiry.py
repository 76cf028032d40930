"""Judges the calls of a case whose clock has been stopped or moved."""

from collections.abc import Iterator
from typing import NamedTuple

from sessioncheck.core import moves, properties
from sessioncheck.core.compare import Json, outcome_difference
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import RAISED, Outcome, Trace, is_exception
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.judges.possibilities import Objection, Possibilities, Possibility

#: What has expired may end at any of so many of the latest writes. Each is a replay of the model.
_MAX_CUTS = 12


class Verdict(NamedTuple):
    broken: Property
    objection: Objection
    notes: list[str]


class Expiry:
    def __init__(self, words: Vocabulary, states: Possibilities) -> None:
        self._model, self._adding, self._states = words.model, words.grow.name, states
        #: How many calls came before the clock last went forward, and how far it has gone in all.
        self._old = self._seconds = 0
        #: Once something has expired: each set of calls, by index, that may be forgotten.
        self._forgotten: list[frozenset[int]] = []

    def move(self, move: Json, calls: Trace) -> None:
        """After these calls."""
        if move != moves.STOP and move > 0:
            self._old, self._seconds = len(calls), self._seconds + move

    def accept(self, calls: Trace, outcome: Outcome) -> Verdict | None:
        """Move on by the outcome of the last call."""
        op, state = calls[-1], self._states.state
        if is_exception(outcome):
            self._states.accept(op, outcome, is_struck=True)
            if outcome["error"] != RAISED or op.get("fault"):
                return None
            allowed = [each.outcome for each in self._model.step(state, op)]
            weaker = properties.CLOCK_IS_NO_ERROR
            found = outcome_difference(allowed, outcome)
            return Verdict(weaker, Objection(op, found, allowed, weaker), [])
        if not (objection := self._states.accept(op, outcome)):
            return None
        if objection.breaks:
            return Verdict(objection.breaks, objection, [])
        had_expired = bool(self._forgotten)
        if self._explain_by_expiry(calls, outcome):
            note = f"data expires: it is gone after {moves.duration(self._seconds)}"
            weaker = properties.NO_EXPIRY
            return (
                None if had_expired else Verdict(weaker, objection._replace(breaks=weaker), [note])
            )
        if had_expired:
            note = "an earlier answer showed that data had expired"
            return Verdict(properties.EXPIRED_STAYS_GONE, objection, [note])
        return Verdict(properties.SURVIVES_CLOCK, objection, [])

    def _explain_by_expiry(self, calls: Trace, outcome: Outcome) -> bool:
        """Whether the store answers as if some old writes had never been. The states follow."""
        model, (*earlier, op) = self._model, calls
        explaining: dict[frozenset[int], list[Possibility]] = {}
        for forgotten in set(self._ways_to_expire(earlier)):
            if not self._forgotten or any(forgotten >= known for known in self._forgotten):
                kept = [call for index, call in enumerate(earlier) if index not in forgotten]
                states = Possibilities(model, [Possibility(model.after(model.initial(), kept))])
                if states.accept(op, outcome) is None:
                    explaining[forgotten] = list(states.possible)
        if explaining:
            self._forgotten = sorted(explaining, key=sorted)
            self._states.possible = [p for each in self._forgotten for p in explaining[each]]
        return bool(explaining)

    def _ways_to_expire(self, calls: Trace) -> Iterator[frozenset[int]]:
        """The oldest writes go first: of all things or of one, and whole or only what they hold.

        A removal never goes before what it removed, so nothing comes back in this way.
        """
        model = self._model
        old = [index for index in range(self._old) if not model.is_read(calls[index])]
        groups = [old]
        for key in {model.key(calls[index]) for index in old}:
            groups.append([index for index in old if model.key(calls[index]) == key])
        groups += [
            [index for index in group if calls[index]["op"] == self._adding] for group in groups
        ]
        for group in groups:
            for cut in range(max(1, len(group) - _MAX_CUTS), len(group) + 1):
                yield frozenset(group[:cut])
