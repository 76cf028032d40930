"""Holds the records of one case against the model, and names the properties that they break."""

from collections.abc import Iterable, Sequence
from typing import Any

from sessioncheck.core import properties, versions
from sessioncheck.core.compare import Difference, Json
from sessioncheck.core.places import Place
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.records import (
    Began,
    Called,
    Closed,
    Effect,
    Ended,
    Followed,
    HandleBroke,
    Held,
    History,
    Measured,
    Overlapped,
    Record,
    Recovered,
    Retried,
    StayedBroken,
    Strike,
    Unaccounted,
    Unmeasured,
)
from sessioncheck.core.result import Result
from sessioncheck.core.steps import (
    RAISED,
    UNMADE,
    Op,
    Outcome,
    error_name,
    handle_of,
    is_exception,
    raised,
)
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.derive.naming import name_failure
from sessioncheck.judges import bursts, cost, histories, reach, upgrades
from sessioncheck.judges.added import AddedFields
from sessioncheck.judges.expiry import Expiry
from sessioncheck.judges.fault import Fault
from sessioncheck.judges.possibilities import Objection, Possibilities, Undecided
from sessioncheck.judges.recoveries import Recoveries

_SURVIVES = {"kill": properties.SURVIVES_KILL, "power-cut": properties.SURVIVES_POWER_CUT}


def judge(words: Vocabulary, records: Iterable[Record]) -> Result:
    """It asks for no record past the last that the model can follow."""
    case = CaseJudge(words)
    case.take(records)
    return case.result


class CaseJudge:
    """Can be given the records in several parts."""

    def __init__(self, words: Vocabulary) -> None:
        self.result = Result()
        self.steps: list[Op] = []
        self.states = Possibilities(words.model)
        #: Set once the model no longer knows what the store should answer.
        self.is_lost = False
        self._words, self._model = words, words.model
        #: The single calls that the steps have stood for so far.
        self._calls: list[Op] = []
        self._notes: list[str] = []
        self._places: list[Place] = []
        self._fault: Fault | None = None
        #: After a restart: the property that anything wrong from then on breaks.
        self._restart: Property | None = None
        #: From a concurrent step on, calls are collected here and judged together.
        self._history: History = []
        self._tasks = Overlapped([])
        self._recoveries: Recoveries | None = None
        self._has_failed_a_crash = False
        self._expiry: Expiry | None = None
        self._added = AddedFields(words.model)
        #: Of a step's many reads, the first wrong one is enough.
        self._has_misread = False

    def take(self, records: Iterable[Record]) -> None:
        try:
            for record in records:
                self._take(record)
                if self.is_lost:
                    return
        except Undecided as reason:
            self.result.undecided, self.is_lost = str(reason), True

    def settle(self) -> None:
        """Judge the concurrent calls so far, and go on one call at a time."""
        self.take([Ended()])
        self.states = histories.after(self._history, self.states)
        self._history, self._tasks, self._notes = [], Overlapped([]), []

    def _take(self, record: Record) -> None:
        if isinstance(record, Began):
            self._begin(record.step)
        if self.steps:
            reach.count(record, self.steps[-1], self._model, self.states.state, self.result)
        match record:
            case Called():
                self._judge_call(record)
            case Closed(handles):
                self._note_closed(handles)
            case Retried(op):
                self.states.may_land(op)
            case StayedBroken(outcome) if not versions.has_old(self.steps):
                found = Difference("", "an answer", outcome | {"error": RAISED}, "stays broken")
                self._violate(properties.RECONNECTS, found)
            case Overlapped():
                self._note_tasks(record)
            case Followed(op, calls):
                self._calls.append(op)
                self._history += upgrades.as_judged(calls, handle_of(op), self.steps, self._model)
            case Recovered():
                self._judge_recovery(record)
            case Held():
                self._judge_growth(record)
            case Measured() | Unmeasured():  # the model has not followed those calls
                self.is_lost = cost.take(record, self.steps, self.result)
            case HandleBroke(message, steps):
                self.steps += steps
                self._judge_broken_handle(raised(message))
            case Unaccounted(path, when) if self._model.survives or "crash" in self.steps[-1]:
                raise Undecided(f"{when}, the recorded calls do not account for {path!r} on disk")
            case Ended():
                self._judge_history()

    def _begin(self, step: Op) -> None:
        self.is_lost = self._has_failed_a_crash
        self._has_misread = False
        self.steps.append(step)
        self.result.steps_judged = len(self.steps)
        if "clock" in step:
            self._expiry = self._expiry or Expiry(self._words, self.states)
            self._expiry.move(step["clock"], self._calls)

    def _judge_call(self, called: Called) -> None:
        op, outcome, strike = called.op, called.outcome, called.strike
        if self._has_misread or outcome == UNMADE:
            return
        if self._expiry:
            return self._judge_by_the_clock(called, self._expiry)
        self._calls.append(op)
        before = Possibilities(self._model, self.states.possible)
        if strike:
            self._note_strike(strike, called, before.state)
            if self._model.is_read(op) and versions.has_old(self.steps):
                return  # it only stands for the opening, and what counts is the next one
        elif self._fault and self._is_excused(called, self._fault):
            return
        objection = self.states.accept(op, outcome, is_struck=strike is not None)
        if not strike and self._fault and (unfinished := self._fault.unfinished):
            if objection and not objection.is_explained and unfinished.explains(op, outcome):
                objection = None
            if "ok" in outcome:
                unfinished.follow(op)
        if objection and upgrades.is_turned_away(self.steps, op, outcome, self._model):
            self.states.accept(op, upgrades.FAILED, is_struck=True)
            objection = objection._replace(breaks=properties.BOTH_VERSIONS_WORK)
        if objection:
            self._object(self._name(before.state, objection), objection, called.number)
            self._has_misread = self._model.is_read(op)
            self.is_lost = self._is_lost_after(op, objection)
            self._recoveries = None
        elif "added" in outcome and (found := self._added.change_in(self._calls, outcome)):
            self._violate(properties.ADDED_FIELDS_STAY, found)
        elif "crash" in op:
            self._recoveries = Recoveries.of_a_call(before, self.states, list(self._calls))

    def _is_lost_after(self, op: Op, objection: Objection) -> bool:
        if self._fault and self._fault.effect.cuts_connections:
            return True  # the rest of a call that has landed in part may still be on its way
        # A wrong read that makes nothing leaves the state known, so one bug need not hide the next.
        return self._model.operation(op).yields_state and not objection.is_explained

    def _judge_by_the_clock(self, called: Called, expiry: Expiry) -> None:
        if called.caught_up:  # which is a move forward like any other
            expiry.move(called.caught_up, self._calls)
        self._calls.append(called.op)
        if verdict := expiry.accept(self._calls, called.outcome):
            broken, objection, self._notes = verdict
            self._object(broken, objection, called.number)
            self.is_lost = not objection.is_explained

    def _note_closed(self, handles: Sequence[str]) -> None:
        self.states.reopen(*handles)
        if self._fault and self._fault.excused_handle in handles:
            self._fault.excused_handle = None
        if restart := self.steps[-1].get("restart"):
            is_kill = restart == "kill"
            self._restart = properties.SURVIVES_KILL if is_kill else properties.SURVIVES_RESTART

    def _note_strike(self, strike: Strike, called: Called, state: Any) -> None:
        self._fault = Fault(strike.effect, called, self._model, state)
        self._places = [strike.place] if strike.place else []
        if versions.has_old(self.steps):  # only the next opening has to work
            self._fault.excused_handle = handle_of(called.op)
        ending = called.outcome["exception"] if is_exception(called.outcome) else "no error"
        step = f"step {len(self.steps)}"
        self._notes = [f"{step}, {note}" for note in strike.notes]
        if strike.effect is not Effect.PROCESS_DIES:
            self._notes.append(f"{step} ended with {ending}")

    def _is_excused(self, called: Called, fault: Fault) -> bool:
        """Whether the handle that met the fault has failed. That warns once a new one works."""
        if fault.excused_handle == handle_of(called.op) and is_exception(called.outcome):
            self.states.accept(called.op, called.outcome, is_struck=True)
            fault.refusal = called.outcome
            return True
        if fault.refusal and fault.excused_handle is None and "ok" in called.outcome:
            self._take(StayedBroken(fault.refusal))
            fault.refusal = None
        return False

    def _note_tasks(self, ran: Overlapped) -> None:
        step, calls = self.steps[-1], [call for made in ran.calls for call in made]
        self._calls += self._model.calls_in([step])
        for task, made in zip(step["tasks"], ran.calls, strict=True):
            self._history += upgrades.as_judged(made, task["handle"], self.steps, self._model)
        self._tasks = ran._replace(calls=[]) if step.get("burst") else ran
        self._notes += ran.notes
        self._places += ran.places
        if "crash" in step:
            self._recoveries = Recoveries.of_tasks(self.states, calls, list(self._calls))

    def _judge_history(self) -> None:
        if not self._history:
            return
        if any(step.get("burst") for step in self.steps):
            if found := bursts.misjudged(self._model, self.states.state, self._history):
                self._violate(properties.LINEARIZABLE, found)
        elif objection := histories.objection_to(self._history, self.states):
            self._notes.append(f"no order of the calls explains the answer of {objection.op['op']}")
            broken = properties.LINEARIZABLE
            has_raised = is_exception(objection.difference.actual)
            if self._fault_property() or objection.breaks or has_raised:
                broken = self._name(None, objection)
            self._object(broken, objection._replace(allowed=()))

    def _judge_recovery(self, recovered: Recovered) -> None:
        if self._recoveries and (failure := self._recoveries.new_failure(recovered)):
            broken = failure.breaks or _SURVIVES[self.steps[-1]["crash"]]
            self._violate(
                broken,
                failure.difference,
                failure.notes,
                recovered.places,
                recovery=recovered.answers[: failure.calls],
                disk=recovered.disk,
            )
            self._has_failed_a_crash, self.is_lost = True, failure.is_damage()

    def _judge_broken_handle(self, outcome: Outcome) -> None:
        broken = self._fault_property() or properties.NO_UNEXPECTED_ERROR
        if versions.has_both(self.steps) and versions.version_of(self.steps[-1]) == "old":
            broken = properties.BOTH_VERSIONS_WORK
        self._violate(broken, Difference("", {"ok": None}, outcome, error_name(outcome)))

    def _judge_growth(self, held: Held) -> None:
        if held.last:
            kind, count = next(iter(held.last.items()))
            expected = f"about {held.first[kind]}, as after {held.first_calls} calls"
            found = Difference(kind, expected, f"{count}, after {held.last_calls} calls", "grows")
            self._violate(properties.NO_GROWTH, found)

    def _name(self, state: Any, objection: Objection) -> Property:
        """Only an answer that the model lists as weaker gets a weaker property."""
        has_raised = is_exception(objection.difference.actual)
        if objection.breaks:
            return objection.breaks
        if broken := self._fault_property(has_raised=has_raised):
            return broken
        if has_raised:
            return properties.NO_UNEXPECTED_ERROR
        return name_failure(self._model, self._calls, state, objection.difference)

    def _fault_property(self, *, has_raised: bool = False) -> Property | None:
        """After a fault or a restart: the property that any failure from then on breaks."""
        return self._fault.broken_by(has_raised=has_raised) if self._fault else self._restart

    def _object(self, broken: Property, objection: Objection, number: int = 0) -> None:
        notes = [f"in the last step, where n is {number}"] if "repeat" in self.steps[-1] else []
        found, allowed, answer = objection.difference, objection.allowed, objection.answer
        self._violate(broken, found, notes, allowed=allowed, repetition=number, answer=answer)

    def _violate(
        self,
        broken: Property,
        found: Difference,
        notes: Sequence[str] = (),
        places: Sequence[Place] = (),
        **evidence: Any,
    ) -> None:
        """`evidence` holds further fields of the `Violation`."""
        violation = Violation(
            broken,
            list(self.steps),
            found,
            notes=(*self._notes, *notes),
            history=_ranked(self._tasks.calls),
            timeline=self._tasks.timeline,
            exact=self.result.exact,
            places=[*self._places, *places],
            **evidence,
        )
        self.result.violations.append(violation)


def _ranked(tasks: Sequence[History]) -> list[Json]:
    """Each call with the ranks of its start and its end, which unlike times are repeatable."""
    moments = sorted(moment for calls in tasks for c in calls for moment in (c.start, c.end))
    return [
        {"task": task, "op": call.op, "outcome": call.outcome}
        | {"start": moments.index(call.start), "end": moments.index(call.end)}
        for task, calls in enumerate(tasks)
        for call in calls
    ]
