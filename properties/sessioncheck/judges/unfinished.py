"""Judges a store that promises nothing about a call that a fault has cut off.

That call may have done any part of its work. But what is there both with and without it was
acknowledged earlier, and must still be there.
"""

from collections import Counter
from typing import Any

from sessioncheck.core.compare import ABSENT, Json, fingerprint, same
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


def is_between(one: Json, other: Json, actual: Json) -> bool:
    """Whether `actual` has all that the two have in common, and nothing that neither has."""
    if same(one, actual) or same(other, actual):
        return True
    kind = type(actual)
    if kind is int and type(one) is int and type(other) is int:
        return bool(min(one, other) <= actual <= max(one, other))
    if actual == ABSENT or kind not in (list, dict):
        return False
    # Nothing at all is like an empty one.
    one, other = (kind() if end in (ABSENT, None) else end for end in (one, other))
    if type(one) is not kind or type(other) is not kind:
        return False
    if kind is list:
        return _is_list_between(list(one), list(other), actual)
    return all(
        is_between(*(dict(each).get(key, ABSENT) for each in (one, other, actual)))
        for key in {*one, *other, *actual}
    )


def _is_list_between(one: list[Json], other: list[Json], actual: list[Json]) -> bool:
    common, only_one = _split(one, other)
    kept, further = _split(actual, common)
    only_other = _split(other, one)[1]
    if not same(kept, common) or len(further) > len(only_one) + len(only_other):
        return False
    pairs = [(a, b) for a in (ABSENT, *only_one) for b in (ABSENT, *only_other)]
    return all(any(is_between(a, b, value) for a, b in pairs) for value in further)


def _split(values: list[Json], others: list[Json]) -> tuple[list[Json], list[Json]]:
    """Those that the others have too, as often as they have them, and the rest."""
    left = Counter(map(fingerprint, others))
    shared: list[Json] = []
    rest: list[Json] = []
    for value in values:
        left[fingerprint(value)] -= 1
        (shared if left[fingerprint(value)] >= 0 else rest).append(value)
    return shared, rest
