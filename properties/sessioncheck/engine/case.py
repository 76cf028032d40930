"""Runs one trace on the real store, step by step."""

import re
from collections.abc import Sequence
from typing import Any

import attrs

from sessioncheck.core import properties
from sessioncheck.core.compare import WAIVED, Difference, Json, unusual_in
from sessioncheck.core.linearizability import Call, overlaps
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import (
    FREE,
    HANDLES,
    PROCESS_HANDLES,
    RAISED,
    REFUSED,
    THREAD_HANDLE,
    UNKNOWN,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_exception,
    reopen,
    without,
)
from sessioncheck.engine import bursts
from sessioncheck.engine.contract import CaseDirectory, History
from sessioncheck.engine.crashing import Crashing, unaccounted
from sessioncheck.engine.growth import Growth
from sessioncheck.engine.handles import KILLED, HandleFailed, Performed
from sessioncheck.engine.judge import Judge, Objection, Undecided
from sessioncheck.engine.open_handles import OpenHandles
from sessioncheck.engine.reconnecting import reconnect
from sessioncheck.engine.recovery import Recoveries
from sessioncheck.engine.result import Result
from sessioncheck.engine.tasks import run_tasks
from sessioncheck.engine.timekeeping import Timekeeping
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world import clock, interpose, relay
from sessioncheck.world.faults import is_on_the_wire, is_repeatable, source_of, trace_for

_ROUND_SIZES = (10, 100, 1000)
_SURVIVES = {"kill": properties.SURVIVES_KILL, "power-cut": properties.SURVIVES_POWER_CUT}


class Case:
    """`run` takes a whole trace. Steps can also be given one by one, to `take`."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        self.result = Result()
        self.judge = Judge(workspace.contract)
        self.steps: list[Op] = []
        self.handles = OpenHandles(workspace, directory)
        self._workspace = workspace
        self._contract = workspace.contract
        self._directory = directory
        #: The single calls that the steps have stood for so far.
        self._calls: list[Op] = []
        self._crashing: Crashing | None = None
        #: Once a fault has struck: the property that anything wrong from then on breaks.
        self._aftermath: Property | None = None
        #: From a concurrent step on, calls are collected here and judged together.
        self._history: History | None = None
        self._by_task: list[tuple[int, Call[Op, Outcome]]] = []
        self._timeline: list[tuple[int, str]] = []
        self._notes: list[str] = []
        self._time: Timekeeping | None = None

    def run(self, steps: Trace) -> Result:
        try:
            self._prepare(steps)
            for step in steps:
                if not self.take(step):
                    break
            self._judge_history()
            # One whose connection was cut may well complain of that.
            if not self.handles.wire.struck:
                self.handles.close_all()
        except HandleFailed as failure:
            self.steps = self.steps or self._opening_steps(steps)
            actual = {"error": RAISED, "exception": str(failure)}
            found = Difference("", {"ok": None}, actual, str(failure).partition(":")[0])
            self._violate(self._aftermath or properties.NO_UNEXPECTED_ERROR, found)
        except Undecided as reason:
            self.result.undecided = str(reason)
        finally:
            if self._crashing:
                self._crashing.recorder.close()
            if self._time:
                self._time.clock.close()
            self.handles.abandon()
        return self.result

    def take(self, step: Op) -> bool:
        """Returns whether the case can go on."""
        self._workspace.heartbeat.at_step(len(self.steps))
        self.steps.append(step)
        if self._time and "clock" in step:
            self._time.move(step["clock"], self._calls)
            self.result.situations[clock.in_words(step["clock"])] += 1
        if step["op"] == "reopen":
            self.result.steps += 1
            if not self._contract.traits.volatile:
                self._reopen(step)
            return True
        if step["op"] == "concurrently":
            self._run_tasks(step)
            return True
        return self._run_calls(step)

    def settle(self) -> None:
        """Judge the concurrent calls so far, and go on one call at a time."""
        self._judge_history()
        self.judge.move_past(self._history or [])
        self._history, self._by_task, self._notes = None, [], []

    def _prepare(self, steps: Trace) -> None:
        self._workspace.heartbeat.at_step(0)
        flat = list(in_sequence(steps))
        every = [*steps, *flat]  # a concurrent step may have a crash of its own
        scheduled = any(s.get("schedule", FREE) != FREE and not s.get("wire") for s in steps)
        if scheduled or any("fault" in step or "crash" in step for step in every):
            self.handles.watched = self._workspace.scratch
            interpose.install(self._workspace.scratch)
            trace_for(every, self._contract.traits)
        if any("crash" in step for step in every):
            self._crashing = Crashing(self._workspace, self._directory)
        if any("clock" in step for step in steps):
            self._time = Timekeeping(self._contract, self.judge)
        # A process that is forked from this one after a restart must find nothing of the store.
        is_restarted = any(step.get("restart") for step in steps)
        self.handles.open_all({*map(handle_of, flat), *([] if is_restarted else ["A"])})

    def _opening_steps(self, steps: Trace) -> list[Op]:
        """Those that show a handle which will not open. It may be only a second process's."""
        unopened = {*map(handle_of, in_sequence(steps))} - {*self.handles.names()}
        if "A" in self.handles.names() and unopened:
            return [reopen("A"), reopen(min(unopened))]
        return list(steps[:1])

    def _reopen(self, step: Op) -> None:
        if step.get("restart"):
            self.handles.restart()
            self._aftermath = self._aftermath or properties.SURVIVES_RESTART
            self.result.situations["a restart"] += 1
            self.judge.reopen(*HANDLES)
        else:
            self.handles.reopen(handle_of(step))
            self.judge.reopen(handle_of(step))

    def _run_calls(self, step: Op) -> bool:
        """A step may stand for many calls. Of many reads, the first wrong one is enough."""
        known, fault = len(self.result.violations), step.get("fault")
        if "fault" in step:
            self.result.calls = []
        growth = (
            Growth(with_drivers=bool(self._contract.traits.driver)) if "growth" in step else None
        )
        for number, call in enumerate(self._contract.calls(step)):
            self._workspace.heartbeat.start_round()
            if fault:  # which counts from the start of the step
                made = self.result.calls.count(fault["call"])
                call = call | {"fault": fault | {"nth": fault["nth"] - made}}
            goes_on = self._run_call(without(call, "growth"))
            if len(self.result.violations) > known and "repeat" in step:
                wrong = self.result.violations[-1]
                notes = (*wrong.notes, f"in the last step, where n is {number}")
                self.result.violations[-1] = attrs.evolve(wrong, notes=notes, repetition=number)
            if not goes_on:
                return False
            if len(self.result.violations) > known and self._contract.is_read(call):
                break
            known = len(self.result.violations)
            if growth and not growth.may_go_on():
                break
        if growth and (found := growth.difference()):
            self._violate(properties.NO_GROWTH, found, weaker=properties.NO_GROWTH)
        return True

    def _run_call(self, op: Op, *, again: bool = False) -> bool:
        """A timeout is unknown, so the call is made once more. To time out twice is to fail."""
        self.result.steps += 1
        self._calls.append(op)
        if self._history is not None:
            made = self.handles.get(handle_of(op)).run_task([op])
            timed_out = any(_timed_out(c.outcome) and "fault" not in c.op for c in made)
            self._history += (
                [c._replace(outcome=_failed(c.outcome)) for c in made] if again else made
            )
            return self._run_call(op, again=True) if timed_out and not again else True
        if self._time and self._time.has_moved:
            return self._run_by_the_clock(op, self._time)
        contract, state = self._contract, self.judge.state
        if self._crashing and "crash" in op:
            self._crashing.before(op, self.judge)
        performed = self._perform(op)
        outcome = _failed(performed.outcome) if again else performed.outcome
        self._note_situations(state, op, outcome)
        self._note_fault(op, performed)
        if performed.faulted and "ok" not in outcome and not self._must_recover(op):
            return False
        if objection := self.judge.accept(op, outcome, faulted=performed.faulted):
            broken = self._name_failure(state, objection)
            self._violate(broken, objection.difference, objection.allowed, objection.breaks)
            # A wrong read leaves the model sure of the state, so one bug need not hide the next.
            explained = objection.breaks is not None or objection.difference.kind == WAIVED
            # The rest of a call that has landed in part may still be on its way.
            return (contract.is_read(op) or explained) and not self.handles.wire.struck
        if _timed_out(outcome) and not performed.faulted:
            return self._run_call(without(op, "fault"), again=True)
        if outcome == KILLED:
            self.judge.reopen(handle_of(op))
        if self._crashing and (contract.is_external(op) or handle_of(op) in PROCESS_HANDLES):
            self._crashing.recorder.start_again()
        elif self._crashing and "crash" in op:
            return self._note_crash(op, self._crashing.after_call(self._calls, self.judge))
        return True

    def _perform(self, op: Op) -> Performed:
        wire, name = self.handles.wire, handle_of(op)
        performed = wire.perform(op, self.handles.get(name).perform)
        if wire.struck and not performed.faulted:
            if is_exception(performed.outcome):
                outcome, stayed_broken = reconnect(self.handles, self.judge, op)
                performed = performed._replace(outcome=outcome)
                if stayed_broken:
                    found = Difference("", "an answer", _failed(stayed_broken), "stays broken")
                    self._violate(properties.RECONNECTS, found, weaker=properties.RECONNECTS)
            if not self._contract.is_read(op):
                wire.deliver_late_requests()
        return performed

    def _run_by_the_clock(self, op: Op, time: Timekeeping) -> bool:
        with time.clock.catching_up():
            outcome = self.handles.get(handle_of(op)).perform(op).outcome
        if not (verdict := time.accept(self._calls, outcome)):
            return True
        broken, objection, self._notes = verdict
        self._violate(broken, objection.difference, objection.allowed, objection.breaks)
        return objection.breaks is not None or objection.difference.kind == WAIVED

    def _must_recover(self, op: Op) -> bool:
        if is_on_the_wire(op["fault"]):
            return True
        if source_of(op["fault"]).kills:
            return "kill" in self._contract.survives
        return self._contract.recovers

    def _note_situations(self, state: Any, op: Op, outcome: Outcome) -> None:
        self.result.situations.update(self._contract.situations(state, op))
        if outcome == REFUSED and not self._contract.is_read(op):
            self.result.refused[unusual_in(op)] += 1
        if isinstance(answer := outcome.get("ok"), list) and len(answer) > _ROUND_SIZES[0]:
            passed = (size for size in _ROUND_SIZES if len(answer) > size)
            self.result.situations.update(f"{op['op']} gives over {size:,}" for size in passed)

    def _note_fault(self, op: Op, performed: Performed) -> None:
        self.result.calls += performed.calls
        if performed.unaccounted:
            raise Undecided(unaccounted(performed.unaccounted, "after a real SIGKILL"))
        if not performed.faulted:
            return
        fault, failed = op["fault"], is_exception(performed.outcome)
        self.result.faults_fired += 1
        self.result.faults_surfaced += failed
        if source_of(fault).kills:
            self._aftermath = properties.SURVIVES_KILL
            self.result.situations["real SIGKILL"] += 1
        else:
            self._aftermath = _at_stake(fault, failed)
            self.result.situations[f"{fault['call']} fails: {fault['error']}"] += 1
        ending = performed.outcome["exception"] if failed else "no error"
        step = f"step {len(self.steps)}"
        self._notes = [f"{step}, {note}" for note in performed.notes]
        self._notes.append(f"{step} ended with {ending}")

    def _name_failure(self, state: Any, objection: Objection) -> Property:
        """Only an answer that the model lists as weaker gets a weaker property."""
        found = objection.difference
        if objection.breaks:
            return objection.breaks
        if self._aftermath is None and not is_exception(found.actual):
            return self._contract.name_failure(self._calls, state, found)
        is_disk_fault = (
            self._aftermath is properties.FAILURE_IS_ATOMIC and not self.handles.wire.struck
        )
        if is_disk_fault and is_exception(found.actual):
            return properties.RECOVERS_FROM_FAULT
        return self._aftermath or properties.NO_UNEXPECTED_ERROR

    def _note_crash(self, step: Op, recoveries: Recoveries | None) -> bool:
        """Returns whether the case can go on."""
        if recoveries is None:
            return True
        self.result.crash_states += recoveries.situations.total()
        self.result.situations.update(recoveries.situations)
        notes = self._notes
        for failure in recoveries.failures.values():
            self._notes = [*notes, *failure.notes]
            broken = failure.breaks or _SURVIVES[step["crash"]]
            self._violate(broken, failure.difference, weaker=failure.breaks)
        self._notes = notes
        return not recoveries.failures

    def _run_tasks(self, step: Op) -> None:
        programs = [self._contract.calls_in(task["ops"]) for task in step["tasks"]]
        if self._crashing and "crash" in step:
            self._crashing.before(step, self.judge)
        ran = run_tasks(programs, step, self.handles, self._workspace)
        calls = [call for made in ran.calls for call in made]
        self._calls += [op for program in programs for op in program]
        self._history = [*(self._history or []), *calls]
        by_task = [(task, call) for task, made in enumerate(ran.calls) for call in made]
        self._by_task = [] if step.get("burst") else by_task
        self._timeline = ran.timeline
        self._notes += ran.notes
        self.result.steps += len(calls)
        self.result.decisions = ran.decisions
        self.result.exact &= ran.exact
        for fault in (call.op["fault"] for call in calls if "fault" in call.op):
            self.result.faults_fired += 1
            self.result.situations[f"{fault['call']} fails: {fault['error']}"] += 1
        if any(overlaps(call, calls) for call in calls):
            traits, names = self._contract.traits, {task["handle"] for task in step["tasks"]}
            apart = traits.driver or names.intersection(PROCESS_HANDLES)
            on_one_loop = traits.awaits and THREAD_HANDLE not in names
            who = "processes" if apart else "tasks" if on_one_loop else "threads"
            how = "a real" if step["schedule"] == FREE else "a scheduled"
            self.result.situations[f"{how} overlap of {who}"] += 1
        if self._crashing and "crash" in step:
            self._note_crash(step, self._crashing.after_tasks(step, self._calls, calls))

    def _judge_history(self) -> None:
        if self._history and any(step.get("burst") for step in self.steps):
            if found := bursts.misjudged(self._contract, self.judge.state, self._history):
                self._violate(properties.LINEARIZABLE, found)
        elif self._history and (objection := self.judge.accept_history(self._history)):
            op, found = objection.op, objection.difference
            self._notes.append(f"no order of the calls explains the answer of {op['op']}")
            if self._aftermath or objection.breaks or is_exception(found.actual):
                self._violate(self._name_failure(None, objection), found, weaker=objection.breaks)
            else:
                self._violate(properties.LINEARIZABLE, found)

    def _violate(
        self,
        broken: Property,
        found: Difference,
        allowed: Sequence[Outcome] = (),
        weaker: Property | None = None,
    ) -> None:
        violation = Violation(
            broken,
            list(self.steps),
            found._replace(actual=self._scrubbed(found.actual)),
            tuple(map(self._scrub, self._notes)),
            allowed,
            self._ranked_calls(),
            self._timeline,
            self.result.exact and is_repeatable(self.steps),
            excused=weaker is not None,
        )
        self.result.violations.append(violation)

    def _ranked_calls(self) -> list[Json]:
        moments = sorted(moment for _, call in self._by_task for moment in (call.start, call.end))
        return [
            {"task": task, "op": call.op, "outcome": self._scrubbed(call.outcome)}
            | {"start": moments.index(call.start), "end": moments.index(call.end)}
            for task, call in self._by_task
        ]

    def _scrubbed(self, answer: Json) -> Json:
        if not is_exception(answer):
            return answer
        return answer | {"exception": self._scrub(answer["exception"])}

    def _scrub(self, text: str) -> str:
        """Takes out passwords, and the path and ids that mean nothing once the case is over."""
        text = re.sub(re.escape(self._workspace.scratch) + r"(/case\w+)*", "<store>", text)
        text = self._contract.target.scrubbed(text.replace(self._directory.path.name, "<case>"))
        return self._contract.symbolic(text, self._directory)


def _at_stake(fault: Json, has_failed: bool) -> Property:
    if fault["call"] == relay.SERVER:
        return properties.SURVIVES_SERVER_RESTART
    if has_failed:
        return properties.FAILURE_IS_ATOMIC
    return properties.HAPPENS_ONCE if is_on_the_wire(fault) else properties.ERRORS_SURFACE


def _timed_out(outcome: Outcome) -> bool:
    return outcome.get("error") == UNKNOWN


def _failed(outcome: Outcome) -> Outcome:
    return outcome | {"error": RAISED} if _timed_out(outcome) else outcome
