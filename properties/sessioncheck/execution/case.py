"""Runs one trace on the real store, step by step."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from sessioncheck import properties
from sessioncheck.compare import WAIVED, Difference, Json
from sessioncheck.contract import History, Place
from sessioncheck.execution import disk, interpose
from sessioncheck.execution.bench import Bench
from sessioncheck.execution.handles import (
    KILLED,
    HandleFailed,
    LocalHandle,
    Performed,
    RemoteHandle,
)
from sessioncheck.execution.judge import Judge, Objection, Undecided
from sessioncheck.execution.recorder import Recorder
from sessioncheck.execution.recovery import crash_during
from sessioncheck.execution.result import CANCELLED, Result
from sessioncheck.execution.tasks import run_tasks
from sessioncheck.linearizability import Call, overlaps
from sessioncheck.properties import Property, Violation
from sessioncheck.steps import (
    CANCEL,
    FREE,
    LOCAL_HANDLES,
    PROCESS_HANDLES,
    RAISED,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_exception,
    is_repeatable,
)


def run_case(bench: Bench, steps: Trace) -> Result:
    with bench.place() as place:
        return _Case(bench, place, steps).run()


class _Case:
    def __init__(self, bench: Bench, place: Place, steps: Trace) -> None:
        self._bench = bench
        self._contract = bench.contract
        self._place = place
        self._steps = steps
        self._index = 0
        self._result = Result()
        self._judge = Judge(self._contract, [self._contract.initial()])
        self._handles: dict[str, LocalHandle | RemoteHandle] = {}
        self._recorder: Recorder | None = None
        self._watched: str | None = None
        #: Once a fault has struck: the property that anything wrong from then on breaks.
        self._aftermath: Property | None = None
        #: From the first concurrent step on, calls are collected here and judged at the end.
        self._history: History | None = None
        self._by_task: list[tuple[int, Call[Op, Outcome]]] = []
        self._timeline: list[tuple[int, str]] = []
        self._notes: list[str] = []

    def run(self) -> Result:
        try:
            self._prepare()
            for index, step in enumerate(self._steps):
                self._index = index
                self._bench.pulse.at_step(index)
                if not self._run_step(step):
                    break
            self._judge_history()
            while self._handles:
                self._handles.popitem()[1].close()
        except HandleFailed as failure:
            actual = {"error": RAISED, "exception": str(failure)}
            found = Difference("", {"ok": None}, actual, str(failure).partition(":")[0])
            self._violate(self._aftermath or properties.NO_UNEXPECTED_ERROR, found)
        except Undecided as reason:
            self._result.undecided = str(reason)
        finally:
            interpose.watch.recorder = None
            for handle in self._handles.values():
                with contextlib.suppress(HandleFailed):
                    handle.close()
        return self._result

    def _prepare(self) -> None:
        self._bench.pulse.at_step(0)
        flat = list(in_sequence(self._steps))
        names = sorted({self._name(handle_of(step)) for step in flat} | {"A"})
        for name in set(names) & set(PROCESS_HANDLES):
            self._bench.processes.get(name)  # forked now, so that it inherits no open handle
        scheduled = any(step.get("schedule", FREE) != FREE for step in self._steps)
        if scheduled or any("fault" in step or "crash" in step for step in flat):
            self._watched = self._bench.scratch
            interpose.install(self._watched)
        if any("crash" in step for step in flat):
            self._recorder = Recorder(str(self._place.directory), self._bench.temporary)
            interpose.watch.recorder = self._recorder
        for name in names:
            self._handle(name)

    def _name(self, handle: str) -> str:
        return "A" if self._contract.traits.volatile else handle

    def _handle(self, name: str) -> LocalHandle | RemoteHandle:
        name = self._name(name)
        handle = self._handles.get(name)
        if handle is None or (isinstance(handle, RemoteHandle) and not handle.alive):
            handle = self._handles[name] = (
                LocalHandle(self._contract, self._place)
                if name in LOCAL_HANDLES
                else RemoteHandle(self._bench.processes, name, self._place, self._watched)
            )
        return handle

    def _run_step(self, step: Op) -> bool:
        """Returns whether the case can go on."""
        self._result.steps += 1
        if step["op"] == "reopen":
            if not self._contract.traits.volatile:
                self._handles.pop(handle_of(step)).close()
                self._handle(handle_of(step))
                self._judge.reopen(handle_of(step))
        elif step["op"] == "concurrently":
            self._run_tasks(step)
        elif self._history is not None:
            self._history += self._handle(handle_of(step)).run_task([step])
        else:
            return self._run_op(step)
        return True

    def _run_op(self, op: Op) -> bool:
        contract, state = self._contract, self._judge.states[0]
        self._result.situations.update(contract.situations(state, op))
        in_flight = self._judge.if_interrupted(op) if "crash" in op else ()
        if self._recorder and "crash" in op and (path := self._recorder.unaccounted()):
            raise Undecided(_unaccounted(path, f"before {op['op']}"))
        start = len(self._recorder.changes) if self._recorder else 0
        performed = self._handle(handle_of(op)).perform(op)
        self._note_fault(op, performed)
        if performed.faulted and "ok" not in performed.outcome and not self._must_recover(op):
            return False
        if objection := self._judge.accept(op, performed.outcome, faulted=performed.faulted):
            blamed = self._blame(state, objection)
            self._violate(blamed, objection.difference, objection.allowed, objection.flaw)
            # A wrong read leaves the model sure of the state, so one bug need not hide the next.
            explained = objection.flaw is not None or objection.difference.kind == WAIVED
            return contract.is_read(op) or explained
        if performed.outcome == KILLED:
            self._judge.reopen(handle_of(op))
        if self._recorder and (contract.is_external(op) or handle_of(op) in PROCESS_HANDLES):
            self._recorder.start_again()
        elif self._recorder and "crash" in op:
            return self._crash(op, self._recorder, start, in_flight)
        return True

    def _must_recover(self, op: Op) -> bool:
        killed = "SIGKILL" in op["fault"]["error"]
        return "kill" in self._contract.survives if killed else self._contract.recovers

    def _note_fault(self, op: Op, performed: Performed) -> None:
        if "fault" in op:
            self._result.calls = performed.calls
        if performed.unaccounted:
            raise Undecided(_unaccounted(performed.unaccounted, "after a real SIGKILL"))
        if not performed.faulted:
            return
        fault, failed = op["fault"], is_exception(performed.outcome)
        if "SIGKILL" in fault["error"]:
            self._aftermath = properties.SURVIVES_KILL
            self._result.situations["real SIGKILL"] += 1
        else:
            self._aftermath = properties.FAILURE_IS_ATOMIC if failed else properties.ERRORS_SURFACE
            self._result.situations[f"{fault['call']} fails: {fault['error']}"] += 1
        ending = performed.outcome["exception"] if failed else "no error"
        self._notes = [f"step {self._index + 1} ended with {ending}"]

    def _blame(self, state: Any, objection: Objection) -> Property:
        found = objection.difference
        if objection.flaw:
            return objection.flaw
        if self._aftermath is None and not is_exception(found.actual):
            return self._contract.blame(self._steps[: self._index + 1], state, found)
        if self._aftermath is properties.FAILURE_IS_ATOMIC and is_exception(found.actual):
            return properties.RECOVERS_FROM_FAULT
        return self._aftermath or properties.NO_UNEXPECTED_ERROR

    def _crash(self, op: Op, recorder: Recorder, start: int, in_flight: Sequence[Any]) -> bool:
        if path := recorder.unaccounted():
            raise Undecided(_unaccounted(path, f"after {op['op']}"))
        interpose.watch.recorder = None
        power_cut = op["crash"] == "power-cut"
        disks = (disk.after_power_cut if power_cut else disk.after_kill)(recorder.changes, start)
        # A crash after the last change may come after the acknowledgement, too.
        finished = len(recorder.changes)
        crashes = ((tree, made == finished) for made, tree in disks)
        tried, failure = crash_during(
            self._bench,
            self._place,
            self._steps[: self._index + 1],
            crashes,
            in_flight=in_flight,
            acknowledged=self._judge.states,
            whole=disk.build(recorder.changes),
        )
        interpose.watch.recorder = recorder
        self._result.crash_states += tried
        self._result.situations[f"crash state: {op['crash']}"] += tried
        if failure:
            self._notes += failure.notes
            survives = properties.SURVIVES_POWER_CUT if power_cut else properties.SURVIVES_KILL
            self._violate(survives, failure.difference)
        return failure is None

    def _run_tasks(self, step: Op) -> None:
        handles = [self._handle(task["handle"]) for task in step["tasks"]]
        ran = run_tasks(step, handles, self._bench.pulse.note)
        calls = [call for made in ran.calls for call in made]
        self._history = [*(self._history or []), *calls]
        self._by_task = [(task, call) for task, made in enumerate(ran.calls) for call in made]
        self._timeline = ran.timeline
        self._notes += ran.notes
        self._result.steps += len(calls) - 1
        self._result.decisions = ran.decisions
        self._result.exact &= ran.exact
        if any(call.op.get("fault", {}).get("error") == CANCEL for call in calls):
            self._result.situations[CANCELLED] += 1
        if any(overlaps(call, calls) for call in calls):
            traits = self._contract.traits
            apart = traits.driver or any(isinstance(h, RemoteHandle) for h in handles)
            who = "processes" if apart else "tasks" if traits.awaits else "threads"
            how = "a real" if step["schedule"] == FREE else "a scheduled"
            self._result.situations[f"{how} overlap of {who}"] += 1

    def _judge_history(self) -> None:
        if self._history and (objection := self._judge.accept_history(self._history)):
            op, found = objection.op, objection.difference
            self._notes.append(f"no order of the calls explains the answer of {op['op']}")
            if self._aftermath or objection.flaw or is_exception(found.actual):
                self._violate(self._blame(None, objection), found, flaw=objection.flaw)
            else:
                self._violate(properties.LINEARIZABLE, found)

    def _violate(
        self,
        broken: Property,
        found: Difference,
        allowed: Sequence[Outcome] = (),
        flaw: Property | None = None,
    ) -> None:
        if is_exception(found.actual):
            found = found._replace(
                actual=found.actual | {"exception": self._scrub(found.actual["exception"])}
            )
        notes = tuple(map(self._scrub, self._notes))
        violation = Violation(
            broken,
            self._steps[: self._index + 1],
            found,
            notes,
            allowed,
            self._ranked_calls(),
            self._timeline,
            self._result.exact and is_repeatable(self._steps[: self._index + 1]),
            excused=flaw is not None,
        )
        is_new = all(v.signature() != violation.signature() for v in self._result.violations)
        # The shrinker looks at the last step alone.
        if is_new or self._index == len(self._steps) - 1:
            self._result.violations.append(violation)

    def _ranked_calls(self) -> list[Json]:
        moments = sorted(moment for _, call in self._by_task for moment in (call.start, call.end))
        return [
            {"task": task, "op": call.op, "outcome": call.outcome}
            | {"start": moments.index(call.start), "end": moments.index(call.end)}
            for task, call in self._by_task
        ]

    def _scrub(self, text: str) -> str:
        """Takes out the scratch path and the ids, which mean nothing once the case is over."""
        text = re.sub(re.escape(self._bench.scratch) + r"(/case\w+)?", "<store>", text)
        return self._contract.symbolic(text, self._place)


def _unaccounted(path: str, when: str) -> str:
    return f"{when}, the recorded calls do not account for {path!r} on disk"
