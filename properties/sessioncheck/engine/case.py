"""Runs one trace on the real store, step by step."""

import contextlib
import re
from collections.abc import Iterable, Sequence
from typing import Any

import attrs

from sessioncheck.core import properties
from sessioncheck.core.compare import WAIVED, Difference, Json
from sessioncheck.core.linearizability import Call, overlaps
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.steps import (
    FREE,
    LOCAL_HANDLES,
    PROCESS_HANDLES,
    RAISED,
    UNKNOWN,
    Op,
    Outcome,
    Trace,
    edited,
    handle_of,
    in_sequence,
    is_exception,
    operations,
    without,
)
from sessioncheck.engine.contract import CaseDirectory, History
from sessioncheck.engine.handles import KILLED, HandleFailed, LocalHandle, Performed, RemoteHandle
from sessioncheck.engine.judge import Judge, Objection, Possibility, Undecided
from sessioncheck.engine.recovery import crash_during
from sessioncheck.engine.result import Result
from sessioncheck.engine.tasks import run_tasks
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world import disk, interpose
from sessioncheck.world.faults import is_repeatable, source_of
from sessioncheck.world.recorder import Recorder

_ROUND_SIZES = (10, 100, 1000)


def run_case(workspace: Workspace, steps: Trace) -> Result:
    with workspace.new_directory() as directory:
        result = Case(workspace, directory).run(steps)
    if any("scribble" in op for v in result.violations for op in operations(v.steps)):
        result.violations = with_aliasing_told_apart(workspace, steps, result.violations)
    # Each kind once, but all of the last step, at which the shrinker looks.
    seen: set[tuple[str, str]] = set()
    result.violations, every = [], result.violations
    for violation in every:
        if violation.signature() not in seen or len(violation.steps) == len(steps):
            result.violations.append(violation)
        seen.add(violation.signature())
    return result


def with_aliasing_told_apart(
    workspace: Workspace, steps: Trace, violations: Iterable[Violation]
) -> list[Violation]:
    """Aliasing is to blame only for a step that is right if the caller leaves its objects alone."""
    careful = edited(steps, lambda op: without(op, "scribble"))
    with workspace.new_directory() as directory:
        anyway = Case(workspace, directory).run(careful).violations
    wrong_steps = {len(violation.steps) for violation in anyway}
    aliased = (
        attrs.evolve(violation, property=properties.NO_ALIASING, excused=True)
        for violation in violations
        if len(violation.steps) not in wrong_steps
    )
    return sorted([*anyway, *aliased], key=lambda violation: len(violation.steps))


class Case:
    """`run` takes a whole trace. Steps can also be given one by one, to `take`."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        self.result = Result()
        self.judge = Judge(workspace.contract)
        self.steps: list[Op] = []
        self._workspace = workspace
        self._contract = workspace.contract
        self._directory = directory
        #: The single calls that the steps have stood for so far.
        self._calls: list[Op] = []
        self._handles: dict[str, LocalHandle | RemoteHandle] = {}
        self._recorder: Recorder | None = None
        self._watched: str | None = None
        #: Once a fault has struck: the property that anything wrong from then on breaks.
        self._aftermath: Property | None = None
        #: From a concurrent step on, calls are collected here and judged together.
        self._history: History | None = None
        self._by_task: list[tuple[int, Call[Op, Outcome]]] = []
        self._timeline: list[tuple[int, str]] = []
        self._notes: list[str] = []

    def run(self, steps: Trace) -> Result:
        try:
            self._prepare(steps)
            for step in steps:
                if not self.take(step):
                    break
            self._judge_history()
            while self._handles:
                self._handles.popitem()[1].close()
        except HandleFailed as failure:
            self.steps = self.steps or list(steps[:1])
            actual = {"error": RAISED, "exception": str(failure)}
            found = Difference("", {"ok": None}, actual, str(failure).partition(":")[0])
            self._violate(self._aftermath or properties.NO_UNEXPECTED_ERROR, found)
        except Undecided as reason:
            self.result.undecided = str(reason)
        finally:
            interpose.watch.recorder = None
            self.close()
        return self.result

    def take(self, step: Op) -> bool:
        """Returns whether the case can go on."""
        self._workspace.heartbeat.at_step(len(self.steps))
        self.steps.append(step)
        if step["op"] == "reopen":
            self.result.steps += 1
            if not self._contract.traits.volatile:
                self.handle(handle_of(step))
                self._handles.pop(handle_of(step)).close()
                self.handle(handle_of(step))
                self.judge.reopen(handle_of(step))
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

    def handle(self, name: str) -> LocalHandle | RemoteHandle:
        name = "A" if self._contract.traits.volatile else name
        handle = self._handles.get(name)
        if handle is None or (isinstance(handle, RemoteHandle) and not handle.alive):
            handle = self._handles[name] = (
                LocalHandle(self._contract, self._directory)
                if name in LOCAL_HANDLES
                else RemoteHandle(self._workspace.processes, name, self._directory, self._watched)
            )
        return handle

    def close(self) -> None:
        while self._handles:
            with contextlib.suppress(HandleFailed):
                self._handles.popitem()[1].close()

    def _prepare(self, steps: Trace) -> None:
        self._workspace.heartbeat.at_step(0)
        flat = list(in_sequence(steps))
        names = sorted({"A", *map(handle_of, flat)})
        if not self._contract.traits.volatile:
            for name in set(names) & set(PROCESS_HANDLES):
                self._workspace.processes.get(name)  # forked now, to inherit no open handle
        scheduled = any(step.get("schedule", FREE) != FREE for step in steps)
        if scheduled or any("fault" in step or "crash" in step for step in flat):
            self._watched = self._workspace.scratch
            interpose.install(self._watched)
        if any("crash" in step for step in flat):
            self._recorder = Recorder(str(self._directory.path), self._workspace.temporary)
            interpose.watch.recorder = self._recorder
        for name in names:
            self.handle(name)

    def _run_calls(self, step: Op) -> bool:
        """A step may stand for many calls. Of many reads, the first wrong one is enough."""
        known, fault = len(self.result.violations), step.get("fault")
        if "fault" in step:
            self.result.calls = []
        for number, call in enumerate(self._contract.calls(step)):
            self._workspace.heartbeat.start_round()
            if fault:  # which counts from the start of the step
                made = self.result.calls.count(fault["call"])
                call = call | {"fault": fault | {"nth": fault["nth"] - made}}
            goes_on = self._run_call(call)
            if len(self.result.violations) > known and "repeat" in step:
                wrong = self.result.violations[-1]
                notes = (*wrong.notes, f"in the last step, where n is {number}")
                self.result.violations[-1] = attrs.evolve(wrong, notes=notes, repetition=number)
            if not goes_on:
                return False
            if len(self.result.violations) > known and self._contract.is_read(call):
                break
            known = len(self.result.violations)
        return True

    def _run_call(self, op: Op, *, again: bool = False) -> bool:
        """A timeout is unknown, so the call is made once more. To time out twice is to fail."""
        self.result.steps += 1
        self._calls.append(op)
        if self._history is not None:
            made = self.handle(handle_of(op)).run_task([op])
            timed_out = any(_timed_out(c.outcome) and "fault" not in c.op for c in made)
            self._history += (
                [c._replace(outcome=_failed(c.outcome)) for c in made] if again else made
            )
            return self._run_call(op, again=True) if timed_out and not again else True
        contract, state = self._contract, self.judge.state
        in_flight = self.judge.if_interrupted(op) if "crash" in op else ()
        if self._recorder and "crash" in op and (path := self._recorder.unaccounted()):
            raise Undecided(_unaccounted(path, f"before {op['op']}"))
        start = len(self._recorder.changes) if self._recorder else 0
        performed = self.handle(handle_of(op)).perform(op)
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
            return contract.is_read(op) or explained
        if _timed_out(outcome) and not performed.faulted:
            return self._run_call(without(op, "fault"), again=True)
        if outcome == KILLED:
            self.judge.reopen(handle_of(op))
        if self._recorder and (contract.is_external(op) or handle_of(op) in PROCESS_HANDLES):
            self._recorder.start_again()
        elif self._recorder and "crash" in op:
            return self._crash(op, self._recorder, start, in_flight)
        return True

    def _must_recover(self, op: Op) -> bool:
        if source_of(op["fault"]).kills:
            return "kill" in self._contract.survives
        return self._contract.recovers

    def _note_situations(self, state: Any, op: Op, outcome: Outcome) -> None:
        self.result.situations.update(self._contract.situations(state, op))
        if isinstance(answer := outcome.get("ok"), list) and len(answer) > _ROUND_SIZES[0]:
            passed = (size for size in _ROUND_SIZES if len(answer) > size)
            self.result.situations.update(f"{op['op']} gives over {size:,}" for size in passed)

    def _note_fault(self, op: Op, performed: Performed) -> None:
        self.result.calls += performed.calls
        if performed.unaccounted:
            raise Undecided(_unaccounted(performed.unaccounted, "after a real SIGKILL"))
        if not performed.faulted:
            return
        fault, failed = op["fault"], is_exception(performed.outcome)
        self.result.faults_fired += 1
        if source_of(fault).kills:
            self._aftermath = properties.SURVIVES_KILL
            self.result.situations["real SIGKILL"] += 1
        else:
            self._aftermath = properties.FAILURE_IS_ATOMIC if failed else properties.ERRORS_SURFACE
            self.result.situations[f"{fault['call']} fails: {fault['error']}"] += 1
        ending = performed.outcome["exception"] if failed else "no error"
        self._notes = [f"step {len(self.steps)} ended with {ending}"]

    def _name_failure(self, state: Any, objection: Objection) -> Property:
        """Only an answer that the model lists as weaker gets a weaker property."""
        found = objection.difference
        if objection.breaks:
            return objection.breaks
        if self._aftermath is None and not is_exception(found.actual):
            return self._contract.name_failure(self._calls, state, found)
        if self._aftermath is properties.FAILURE_IS_ATOMIC and is_exception(found.actual):
            return properties.RECOVERS_FROM_FAULT
        return self._aftermath or properties.NO_UNEXPECTED_ERROR

    def _crash(
        self, op: Op, recorder: Recorder, start: int, in_flight: Sequence[Possibility]
    ) -> bool:
        if path := recorder.unaccounted():
            raise Undecided(_unaccounted(path, f"after {op['op']}"))
        interpose.watch.recorder = None
        power_cut = op["crash"] == "power-cut"
        disks = (disk.after_power_cut if power_cut else disk.after_kill)(recorder.changes, start)
        # A crash after the last change may come after the acknowledgement, too.
        finished = len(recorder.changes)
        crashes = ((tree, made == finished) for made, tree in disks)
        tried, failure = crash_during(
            self._workspace,
            self._directory,
            self._calls,
            crashes,
            in_flight=in_flight,
            acknowledged=self.judge.possible,
            whole=disk.build(recorder.changes),
        )
        interpose.watch.recorder = recorder
        self.result.crash_states += tried
        self.result.situations[f"crash state: {op['crash']}"] += tried
        if failure:
            self._notes += failure.notes
            survives = properties.SURVIVES_POWER_CUT if power_cut else properties.SURVIVES_KILL
            self._violate(survives, failure.difference)
        return failure is None

    def _run_tasks(self, step: Op) -> None:
        handles = [self.handle(task["handle"]) for task in step["tasks"]]
        programs = [self._contract.calls_in(task["ops"]) for task in step["tasks"]]
        ran = run_tasks(programs, step["schedule"], handles, self._workspace.heartbeat.note)
        calls = [call for made in ran.calls for call in made]
        self._calls += [op for program in programs for op in program]
        self._history = [*(self._history or []), *calls]
        self._by_task = [(task, call) for task, made in enumerate(ran.calls) for call in made]
        self._timeline = ran.timeline
        self._notes += ran.notes
        self.result.steps += len(calls)
        self.result.decisions = ran.decisions
        self.result.exact &= ran.exact
        for fault in (call.op["fault"] for call in calls if "fault" in call.op):
            self.result.faults_fired += 1
            self.result.situations[f"{fault['call']} fails: {fault['error']}"] += 1
        if any(overlaps(call, calls) for call in calls):
            traits = self._contract.traits
            apart = traits.driver or any(isinstance(h, RemoteHandle) for h in handles)
            who = "processes" if apart else "tasks" if traits.awaits else "threads"
            how = "a real" if step["schedule"] == FREE else "a scheduled"
            self.result.situations[f"{how} overlap of {who}"] += 1

    def _judge_history(self) -> None:
        if self._history and (objection := self.judge.accept_history(self._history)):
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
        if is_exception(found.actual):
            found = found._replace(
                actual=found.actual | {"exception": self._scrub(found.actual["exception"])}
            )
        violation = Violation(
            broken,
            list(self.steps),
            found,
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
            {"task": task, "op": call.op, "outcome": call.outcome}
            | {"start": moments.index(call.start), "end": moments.index(call.end)}
            for task, call in self._by_task
        ]

    def _scrub(self, text: str) -> str:
        """Takes out the scratch path and the ids, which mean nothing once the case is over."""
        text = re.sub(re.escape(self._workspace.scratch) + r"(/case\w+)*", "<store>", text)
        text = text.replace(self._directory.path.name, "<case>")
        return self._contract.symbolic(text, self._directory)


def _timed_out(outcome: Outcome) -> bool:
    return outcome.get("error") == UNKNOWN


def _failed(outcome: Outcome) -> Outcome:
    return outcome | {"error": RAISED} if _timed_out(outcome) else outcome


def _unaccounted(path: str, when: str) -> str:
    return f"{when}, the recorded calls do not account for {path!r} on disk"
