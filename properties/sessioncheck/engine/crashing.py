"""Records what a case does to the disk, and simulates a crash at each moment of a step."""

import functools
import math
from collections.abc import Callable, Sequence

from sessioncheck.core.linearizability import Call
from sessioncheck.core.steps import RAISED, Op, Outcome, Trace, is_exception
from sessioncheck.engine import reopening
from sessioncheck.engine.contract import CaseDirectory, History
from sessioncheck.engine.judge import Judge, Possibility, Undecided
from sessioncheck.engine.recovery import Crashed, Recoveries, contrast, start_recording
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world import crashes, disk
from sessioncheck.world.syscalls import tracing

_CUT_OFF: Outcome = {"error": RAISED, "exception": "the crash"}


class Crashing:
    """`before` goes before a step that has a `crash`, and one of the `after` methods after it."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        if workspace.contract.traits.calls_are_traced:
            reopening.start_helper(workspace)
            tracing.start(workspace.scratch)
        self.recorder = start_recording(workspace, directory)
        self._workspace = workspace
        self._contract = workspace.contract
        self._directory = directory
        self._start = 0
        self._before = Judge(self._contract)

    def before(self, step: Op, judge: Judge) -> None:
        self._check_the_recording(f"before {step['op']}")
        self._start = len(self.recorder.so_far().changes)
        self._before = Judge(self._contract, judge.possible)

    def after_call(self, calls: Trace, judge: Judge) -> Recoveries:
        """The last of the calls has the `crash`, and the judge has accepted its outcome."""
        in_flight = self._before.if_interrupted(calls[-1])

        def allowed_at(moment: float) -> Sequence[Possibility]:
            return judge.possible if moment == math.inf else in_flight

        return self._recover(calls[-1], calls, allowed_at, in_flight)

    def after_tasks(self, step: Op, calls: Trace, history: History) -> Recoveries | None:
        """None if the calls have gone wrong even without a crash."""
        if any(is_exception(c.outcome) for c in history) or self._before.accept_history(history):
            return None
        turns = sorted(moment for call in history for moment in (call.start, call.end))

        @functools.cache
        def after_turn(turn: int) -> Sequence[Possibility]:
            judge = Judge(self._contract, self._before.possible)
            judge.move_past(self._cut_off(history, turn))
            return judge.possible

        def allowed_at(moment: float) -> Sequence[Possibility]:
            return after_turn(max((turn for turn in turns if turn < moment), default=0))

        midway = [each for turn in turns for each in after_turn(turn)]
        return self._recover(step, calls, allowed_at, midway)

    def _recover(
        self,
        step: Op,
        calls: Trace,
        allowed_at: Callable[[float], Sequence[Possibility]],
        midway: Sequence[Possibility],
    ) -> Recoveries:
        changes, times = self.recorder.so_far()
        self._check_the_recording(f"after {step['op']}")
        model, whole = crashes.MODELS[step["crash"]], disk.build(changes)

        def notes(tree: disk.Tree, made: int) -> list[str]:
            returned = made == len(changes)
            when = "after the last step has returned" if returned else "during the last step"
            return [f"the crash comes {when}, and leaves:", *contrast(tree, whole, "the step")]

        # Each disk is held to the strictest standard: that of the last moment that can leave it.
        latest = {tree: made for made, tree in model(changes, self._start)}
        moments = [*times, math.inf]
        recoveries = Recoveries(self._workspace, self._directory, calls, step["crash"], midway)
        recoveries.run(
            [
                Crashed(tree, allowed_at(moments[made]), functools.partial(notes, tree, made))
                for tree, made in latest.items()
            ]
        )
        return recoveries

    def _cut_off(self, history: History, moment: int) -> History:
        """The writes that have started by then. Those that have not returned are cut off."""
        writes = [c for c in history if c.start <= moment and not self._contract.is_read(c.op)]
        is_quiet = all(call.end <= moment for call in writes)
        end = 1 + max(call.end for call in history)
        return [
            call
            if is_quiet or (call.end <= moment and self._stands_alone(call))
            else Call({"fault": None} | call.op, _CUT_OFF, call.start, end)
            for call in writes
        ]

    def _stands_alone(self, call: Call[Op, Outcome]) -> bool:
        """If not, its answer rests on another's write, which may show before it is durable."""
        judge = Judge(self._contract, self._before.possible)
        return judge.accept(call.op, call.outcome, faulted=False) is None

    def _check_the_recording(self, when: str) -> None:
        if path := self.recorder.unaccounted():
            raise Undecided(unaccounted(path, when))


def unaccounted(path: str, when: str) -> str:
    return f"{when}, the recorded calls do not account for {path!r} on disk"
