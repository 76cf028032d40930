"""Follows every state that a store may be in, given what it has answered so far."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from sessioncheck.core.compare import WAIVED, Difference, fingerprint, outcome_difference, same
from sessioncheck.core.linearizability import Call
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import (
    REFUSED,
    UNMADE,
    Op,
    Outcome,
    has_timed_out,
    is_exception,
)
from sessioncheck.derive.model import Allowed, Left, Model

#: Each call is tried on every state, so past this many a case is left undecided.
_MAX_STATES = 300


class Undecided(Exception):
    """The case has no verdict. The message says why."""


class Objection(NamedTuple):
    op: Op
    difference: Difference
    #: What the store could have answered instead.
    allowed: Sequence[Outcome]
    #: Set if the answer breaks only this weaker property.
    breaks: Property | None = None
    #: What it did answer, without what is left free.
    answer: Outcome | None = None

    @property
    def is_explained(self) -> bool:
        """Whether a weaker property or a waiver accounts for the answer."""
        return self.breaks is not None or self.difference.kind == WAIVED


@attrs.frozen(cache_hash=True)
class Possibility:
    """One way in which the store may stand, given what it has answered so far."""

    state: Any = attrs.field(eq=fingerprint)
    #: The weaker property that it must have broken to get here. No answer has shown that yet.
    breaks: Property | None = None
    #: The writes whose outcome is unknown, and which have not landed.
    pending: tuple[Op, ...] = attrs.field(default=(), eq=fingerprint)

    def then(self, next: Allowed | Left) -> "Possibility":
        return Possibility(next.state, self.breaks or next.breaks, self.pending)


class Possibilities:
    def __init__(self, model: Model, possible: Sequence[Possibility] | None = None) -> None:
        self.model = model
        self.possible = possible or [Possibility(model.initial())]

    @property
    def state(self) -> Any:
        """The likeliest."""
        return self.possible[0].state

    def accept(self, op: Op, outcome: Outcome, *, is_struck: bool = False) -> Objection | None:
        """Move on by one outcome. One that cannot be explained moves nothing."""
        before = _distinct(later for now in self.possible for later in self._landed(now))
        matching = _distinct(p for now in before for p in self._after(now, op, outcome, is_struck))
        if len(matching) > _MAX_STATES:
            raise Undecided("the store could be in too many states to follow")
        if any(not possibility.breaks for possibility in matching):
            self.possible = matching
            return None
        objection = self.object_to(before, op, outcome)
        if matching:
            # The weaker property is reported now, so from here on it is no longer in question.
            self.possible = _distinct(attrs.evolve(p, breaks=None) for p in matching)
            return objection._replace(breaks=matching[0].breaks)
        waived = (p for now in before for p in self._waived(now, op, outcome))
        self.possible = _distinct(waived) or self.possible
        return objection

    def may_land(self, op: Op) -> None:
        """A call has failed, and is about to be made again. More than two such add no states."""
        if not self.model.is_read(op):
            self.possible = [
                attrs.evolve(p, pending=(*p.pending, op)) if p.pending.count(op) < 2 else p
                for p in self.possible
            ]

    def reopen(self, *handles: str) -> None:
        # A write that is still pending may have landed while the handle was open.
        self.possible = _distinct(later for now in self.possible for later in self._landed(now))
        for handle in handles:
            reopened = (p.then(Left(self.model.reopened(p.state, handle))) for p in self.possible)
            self.possible = _distinct(reopened)

    def if_interrupted(self, op: Op) -> Sequence[Possibility]:
        return _distinct(p for now in self.possible for p in self._interrupted(now, op))

    def after_call(self, now: Possibility, call: Call[Op, Outcome]) -> Iterator[Possibility]:
        for then in self._landed(now):
            after = self._after(then, call.op, call.outcome, call.is_struck)
            yield from after or self._waived(then, call.op, call.outcome)

    def _after(
        self, now: Possibility, op: Op, outcome: Outcome, is_struck: bool
    ) -> Sequence[Possibility]:
        model = self.model
        if outcome == UNMADE:
            return [now]
        if has_timed_out(outcome):
            if model.is_read(op):
                return [now]
            return [
                attrs.evolve(now, state=state, pending=(*now.pending, rest))
                for state, rest in model.cut_off(now.state, op)
            ]
        if is_struck and (is_exception(outcome) or outcome == REFUSED):
            return self._interrupted(now, op)
        if outcome == REFUSED:
            return list(map(now.then, model.refused(now.state, op)))
        actual, allowed = model.comparable(now.state, op, outcome), model.step(now.state, op)
        return [now.then(each) for each in allowed if same(each.outcome, actual)] or [
            now.then(Left(each.state, weaker))
            for each in allowed
            if (weaker := model.tolerated(now.state, op, each.outcome, actual))
        ]

    def _interrupted(self, now: Possibility, op: Op) -> list[Possibility]:
        return list(map(now.then, self.model.interrupted(now.state, op)))

    def _landed(self, now: Possibility) -> Sequence[Possibility]:
        """As it is, and after any of its pending writes have landed, in any order."""
        reached = [now]
        for possibility in reached:
            for index, op in enumerate(pending := possibility.pending):
                rest = attrs.evolve(possibility, pending=pending[:index] + pending[index + 1 :])
                reached += [p for p in _distinct(self._interrupted(rest, op)) if p not in reached]
            if len(reached) > _MAX_STATES:
                raise Undecided("too many writes have an unknown outcome")
        return reached

    def _waived(self, now: Possibility, op: Op, outcome: Outcome) -> Sequence[Possibility]:
        """What follows if the outcome is wrong only at paths that the user allows."""
        model, waivers = self.model, self.model.waivers
        if not waivers or outcome == REFUSED:
            return []
        actual = model.comparable(now.state, op, outcome)
        return [
            now.then(each)
            for each in model.step(now.state, op)
            if outcome_difference([each.outcome], actual, waivers).kind == WAIVED
        ]

    def object_to(self, before: Sequence[Possibility], op: Op, outcome: Outcome) -> Objection:
        model = self.model
        before = [possibility for possibility in before if not possibility.breaks] or before
        every = [each for now in before for each in model.step(now.state, op)]
        allowed = [each.outcome for each in every if not each.breaks]
        actual = model.comparable(before[0].state, op, outcome)
        found = outcome_difference(allowed, actual, model.waivers)
        return Objection(op, found, allowed, answer=actual)


def _distinct(possibilities: Iterable[Possibility]) -> Sequence[Possibility]:
    listed = list(possibilities)
    return listed if len(listed) == 1 else list(dict.fromkeys(listed))  # hashing is not free
