"""Holds the outcomes of a case against the model."""

from collections.abc import Container, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import attrs

from sessioncheck.core import linearizability
from sessioncheck.core.compare import WAIVED, Difference, fingerprint, outcome_difference, same
from sessioncheck.core.linearizability import Call, overlaps
from sessioncheck.core.properties import SHOWS_IN_ORDER, Property
from sessioncheck.core.steps import BUSY, REFUSED, UNKNOWN, Op, Outcome, is_exception
from sessioncheck.engine.contract import Allowed, FittedContract, History, Left
from sessioncheck.world.faults import source_of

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
    breaks: Property | None = None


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


class Judge:
    def __init__(
        self, contract: FittedContract[Any], possible: Sequence[Possibility] | None = None
    ) -> None:
        self._contract = contract
        self.possible = possible or [Possibility(contract.initial())]

    @property
    def state(self) -> Any:
        """The likeliest."""
        return self.possible[0].state

    def accept(self, op: Op, outcome: Outcome, *, faulted: bool) -> Objection | None:
        """Move on by one outcome. One that cannot be explained moves nothing."""
        before = _distinct(later for now in self.possible for later in self._landed(now))
        matching = _distinct(p for now in before for p in self._after(now, op, outcome, faulted))
        if len(matching) > _MAX_STATES:
            raise Undecided("the store could be in too many states to follow")
        if any(not possibility.breaks for possibility in matching):
            self.possible = matching
            return None
        objection = self._object(before, op, outcome)
        if matching:
            # The weaker property is reported now, so from here on it is no longer in question.
            self.possible = _distinct(attrs.evolve(p, breaks=None) for p in matching)
            return objection._replace(breaks=matching[0].breaks)
        waived = (p for now in before for p in self._waived(now, op, outcome))
        self.possible = _distinct(waived) or self.possible
        return objection

    def may_land(self, op: Op) -> None:
        """A call has failed, and is about to be made again. More than two such add no states."""
        if not self._contract.is_read(op):
            self.possible = [
                attrs.evolve(p, pending=(*p.pending, op)) if p.pending.count(op) < 2 else p
                for p in self.possible
            ]

    def reopen(self, *handles: str) -> None:
        # A write that is still pending may have landed while the handle was open.
        self.possible = _distinct(later for now in self.possible for later in self._landed(now))
        for handle in handles:
            reopened = (
                p.then(Left(self._contract.reopened(p.state, handle))) for p in self.possible
            )
            self.possible = _distinct(reopened)

    def if_interrupted(self, op: Op) -> Sequence[Possibility]:
        return _distinct(p for now in self.possible for p in self._interrupted(now, op))

    def accept_history(self, history: History) -> Objection | None:
        """The call that no order of the history explains, if there is one."""
        judged = self._judged(history)
        met: list[Property] = []
        strict = self._unexplained(judged, (), met)
        objection = strict
        for weaker in [*([one] for one in met), list(met)] if strict and met else ():
            if not (objection := self._unexplained(judged, weaker, [])):
                return strict and strict._replace(breaks=weaker[0])
        for broken, overlook in self._contract.leniencies() if objection else ():
            judged = overlook(judged)
            if not (remaining := self._unexplained(judged, self._contract.properties, [])):
                return objection and objection._replace(breaks=broken)
            objection = remaining
        if objection and self._has_a_late_commit(judged):
            return objection._replace(breaks=SHOWS_IN_ORDER)
        return objection

    def move_past(self, history: History) -> None:
        """Go on from every state that an accepted history may end in."""
        judged = self._judged(history)
        ends = linearizability.end_states(judged, self.possible, self._after_call)
        for _, overlook in self._contract.leniencies():
            judged = overlook(judged)
            ends = ends or linearizability.end_states(judged, self.possible, self._after_call)
        for _, rest in self._late_commits(judged):
            ends = ends or linearizability.end_states(rest, self.possible, self._after_call)
        self.possible = ends or self.possible

    def _has_a_late_commit(self, history: History) -> bool:
        """A write may take its place, such as a row's number, before others can see it."""
        weaker = self._contract.properties
        return any(
            not self._unexplained(unseen, weaker, []) and not self._unexplained(rest, weaker, [])
            for unseen, rest in self._late_commits(history)
        )

    def _late_commits(self, history: History) -> Iterator[tuple[History, History]]:
        """For each write, and each read that it may have stayed hidden from, two histories.

        One ends with that read and lacks the write. The other lacks the reads that were blind.
        """
        if SHOWS_IN_ORDER not in self._contract.properties:
            return
        reads = [call for call in history if self._contract.is_read(call.op)]
        writes = [call for call in history if not self._contract.is_read(call.op)]
        for write in (write for write in writes if overlaps(write, writes)):
            beside = [read for read in reads if overlaps(read, [write])]
            for last in beside:
                blind = [read for read in beside if read.end <= last.end]
                # A batch may have been split into parts, which share their times.
                others = [c for c in history if (c.start, c.end) != (write.start, write.end)]
                yield (
                    [c for c in others if c.start <= last.end and (c in blind or c not in beside)],
                    [call for call in history if call not in blind],
                )

    def _judged(self, history: History) -> History:
        """A call that another overlaps may be turned away, if that changes nothing."""
        judged = []
        for call in self._contract.judged(history):
            if call.outcome.get("error") != BUSY or not overlaps(call, history):
                judged.append(call)
            elif not self._contract.is_read(call.op):
                judged.append(call._replace(outcome=REFUSED))
        return judged

    def _unexplained(
        self, history: History, excused: Container[Property], met: list[Property]
    ) -> Objection | None:
        """Weaker answers count only if `excused`. The others that it comes by go into `met`."""

        def is_sound(possibility: Possibility) -> bool:
            if possibility.breaks is None or possibility.breaks in excused:
                return True
            if possibility.breaks not in met:
                met.append(possibility.breaks)
            return False

        for call in history:
            is_expected = "fault" in call.op or call.outcome.get("error") == UNKNOWN
            if is_exception(call.outcome) and not is_expected:
                return self._object(self.possible[:1], call.op, call.outcome)
        is_separable = all(self._contract.key(call.op) is not None for call in history)

        def key(op: Op) -> Hashable:
            return self._contract.key(op) if is_separable else None

        verdict = linearizability.check(
            history,
            list(filter(is_sound, self.possible)),
            lambda now, call: filter(is_sound, self._after_call(now, call)),
            key,
            seconds=_LINEARIZABILITY_SECONDS,
        )
        if verdict.status == "undecided":
            raise Undecided("a history was too tangled to decide in time")
        if verdict.stuck is None:
            return None
        call, possibility = verdict.stuck
        return self._object([possibility], call.op, call.outcome)

    def _after_call(self, now: Possibility, call: Call[Op, Outcome]) -> Iterator[Possibility]:
        for then in self._landed(now):
            after = self._after(then, call.op, call.outcome, "fault" in call.op)
            yield from after or self._waived(then, call.op, call.outcome)

    def _after(
        self, now: Possibility, op: Op, outcome: Outcome, faulted: bool
    ) -> Sequence[Possibility]:
        contract = self._contract
        has_failed = faulted and (is_exception(outcome) or outcome == REFUSED)
        lands_late = has_failed and op.get("fault") and source_of(op["fault"]).lands_late
        if lands_late or outcome.get("error") == UNKNOWN:
            if contract.is_read(op):
                return [now]
            return [
                attrs.evolve(now, state=state, pending=(*now.pending, rest))
                for state, rest in contract.cut_off(now.state, op)
            ]
        if has_failed:
            return self._interrupted(now, op)
        if outcome == REFUSED:
            return list(map(now.then, contract.refused(now.state, op)))
        actual, allowed = contract.comparable(now.state, op, outcome), contract.step(now.state, op)
        return [now.then(each) for each in allowed if same(each.outcome, actual)] or [
            now.then(Left(each.state, weaker))
            for each in allowed
            if (weaker := contract.tolerated(now.state, op, each.outcome, actual))
        ]

    def _interrupted(self, now: Possibility, op: Op) -> list[Possibility]:
        return list(map(now.then, self._contract.interrupted(now.state, op)))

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
        contract, waivers = self._contract, self._contract.target.waivers
        if not waivers or outcome == REFUSED:
            return []
        actual = contract.comparable(now.state, op, outcome)
        return [
            now.then(each)
            for each in contract.step(now.state, op)
            if outcome_difference([each.outcome], actual, waivers).kind == WAIVED
        ]

    def _object(self, before: Sequence[Possibility], op: Op, outcome: Outcome) -> Objection:
        contract = self._contract
        before = [possibility for possibility in before if not possibility.breaks] or before
        every = [each for now in before for each in contract.step(now.state, op)]
        allowed = [each.outcome for each in every if not each.breaks]
        actual = contract.comparable(before[0].state, op, outcome)
        return Objection(op, outcome_difference(allowed, actual, contract.target.waivers), allowed)


def _distinct(possibilities: Iterable[Possibility]) -> Sequence[Possibility]:
    listed = list(possibilities)
    return listed if len(listed) == 1 else list(dict.fromkeys(listed))  # hashing is not free
