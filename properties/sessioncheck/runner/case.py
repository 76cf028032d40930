"""Runs one trace on the real store, step by step."""

import contextlib
import functools
from collections.abc import Generator, Iterator

from sessioncheck import faults
from sessioncheck.core import versions
from sessioncheck.core.records import (
    Began,
    Called,
    Closed,
    Effect,
    Ended,
    Followed,
    HandleBroke,
    Record,
    Unaccounted,
)
from sessioncheck.core.steps import (
    FREE,
    HANDLES,
    PROCESS_HANDLES,
    RAISED,
    Op,
    Outcome,
    Trace,
    handle_of,
    has_timed_out,
    in_sequence,
    is_exception,
    is_old,
    reopen,
    without,
)
from sessioncheck.faults.clock import Clock
from sessioncheck.runner import cost, reopening
from sessioncheck.runner.crashing import Crashing
from sessioncheck.runner.growth import Growth
from sessioncheck.runner.handles import HandleFailed, Performed, needs_tracer, start_tracer_for
from sessioncheck.runner.open_handles import OpenHandles
from sessioncheck.runner.reconnecting import reconnect, wait_out
from sessioncheck.runner.remote import KILLED
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.tasks import run_tasks
from sessioncheck.runner.workspace import Workspace
from sessioncheck.world import interpose


class Runner:
    """`run` takes a whole trace, and `take` one step. Nothing runs until a record is asked for."""

    def __init__(self, workspace: Workspace, directory: CaseDirectory) -> None:
        self.handles = OpenHandles(workspace, directory)
        #: From a concurrent step on, calls are recorded with their times.
        self.has_overlapped = False
        self._workspace, self._store, self._directory = workspace, workspace.store, directory
        self._without_repeats = workspace.store.without_repeats()
        self._steps_taken = 0
        self._has_killed = self._has_struck = False
        #: The single calls that the steps have stood for so far.
        self._calls: list[Op] = []
        #: The store's own calls in this step so far, from which a fault counts.
        self._used: list[str] = []
        self._crashing: Crashing | None = None
        self._clock: Clock | None = None

    def run(self, steps: Trace) -> Generator[Record, None, None]:
        """Close it, if it is left before its end."""
        try:
            self._prepare(steps)
            for step in steps:
                yield from self.take(step)
            yield Ended()
            # One whose connection was cut may well complain of that.
            if not self.handles.wire.struck:
                self.handles.close_all()
        except HandleFailed as failure:
            yield HandleBroke(str(failure), () if self._steps_taken else self._opening(steps))
        finally:
            if self._crashing:
                self._crashing.recorder.close()
            if self._clock:
                self._clock.close()
            self.handles.abandon()

    def take(self, step: Op) -> Iterator[Record]:
        """Raises `HandleFailed`."""
        self._workspace.heartbeat.at_step(self._steps_taken)
        self._steps_taken += 1
        yield Began(step := self._without_repeats(step))
        if self._clock and "clock" in step:
            self._clock.move(step["clock"])
        if step["op"] == "reopen":
            yield from self._reopen(step)
        elif step["op"] == "concurrently":
            yield from self._run_tasks(step)
        elif "cost" in step:
            yield from cost.measure(step, self.handles, self._store.traits)
        else:
            yield from self._run_calls(step)

    def _prepare(self, steps: Trace) -> None:
        self._workspace.heartbeat.at_step(0)
        flat = list(in_sequence(steps))
        every = [*steps, *flat]  # a concurrent step may have a crash of its own
        crashes = any("crash" in step for step in every)
        is_scheduled = any(s.get("schedule", FREE) != FREE and not s.get("wire") for s in steps)
        if is_scheduled or crashes or any("fault" in s or "dry_run" in s for s in every):
            self.handles.watched = self._workspace.scratch
            interpose.install(self._workspace.scratch)
            if needs_tracer(every, self._store):
                reopening.start_helper(self._workspace)
            start_tracer_for(every, self._store)
        if crashes:
            self._crashing = Crashing(self._workspace, self._directory)
        if any("clock" in step for step in steps):
            self._clock = Clock()
        self.handles.are_cold = versions.has_old(steps) or any(s.get("cold") for s in steps)
        names = set(map(handle_of, flat))
        # A process that is forked from this one after a restart must find nothing of the store.
        if not any(step.get("restart") for step in steps):
            names.add("A")
        self.handles.open_all(names)

    def _opening(self, steps: Trace) -> list[Op]:
        """The steps that show a handle which will not open. It may be only a second process's."""
        unopened = {*map(handle_of, in_sequence(steps))} - {*self.handles.names()}
        if "A" in self.handles.names() and unopened:
            return [reopen("A"), reopen(min(unopened))]
        return list(steps[:1])

    def _reopen(self, step: Op) -> Iterator[Record]:
        if self._store.traits.volatile:
            return
        if step.get("restart"):
            self._has_killed |= step["restart"] == "kill"
            self.handles.restart(abruptly=step["restart"] == "kill")
            yield Closed(HANDLES)
        else:
            name = handle_of(step)
            # Across an upgrade, the old version and one that met a fault need not close well.
            if self.handles.are_cold and (is_old(name) or self._has_struck):
                self.handles.replace(name)
            else:
                self.handles.reopen(name)
            yield Closed([name])

    def _run_tasks(self, step: Op) -> Iterator[Record]:
        programs = [
            [call for op in task["ops"] for call in self._store.calls(op)] for task in step["tasks"]
        ]
        crashing = self._crashing if "crash" in step else None
        if crashing:
            yield from crashing.before(step)
        self.has_overlapped = True
        ran = run_tasks(programs, step, self.handles, self._workspace)
        struck = (source.place() for source in faults.sources_in(list(in_sequence([step]))))
        yield ran._replace(places=[*filter(None, struck), *ran.places])
        self._calls += [op for program in programs for op in program]
        if crashing:
            yield from crashing.after(step, self._calls)

    def _run_calls(self, step: Op) -> Iterator[Record]:
        growth = Growth(with_drivers=bool(self._store.traits.driver)) if "growth" in step else None
        self._used = []
        for number, op in enumerate(self._store.calls(step)):
            self._workspace.heartbeat.start_round()
            if fault := op.get("fault"):
                op = op | {"fault": fault | {"nth": fault["nth"] - self._used.count(fault["call"])}}
            if self.has_overlapped:
                yield from self._follow(op)
            else:
                yield from self._call(op, number)
            if growth and not growth.may_go_on():
                break
        if growth:
            yield growth.held()

    def _follow(self, op: Op) -> Iterator[Record]:
        handle = self.handles.get(handle_of(op))
        made = handle.run_task([op])
        yield Followed(op, made)
        if any(has_timed_out(call.outcome) and not call.is_struck for call in made):
            again = handle.run_task([op])
            yield Followed(op, [call._replace(outcome=_final(call.outcome)) for call in again])

    def _call(self, op: Op, number: int) -> Iterator[Record]:
        """A timeout is unknown, so the call is made once more. To time out twice is to fail."""
        crashing = self._crashing
        if crashing and "crash" in op:
            yield from crashing.before(op)
        self._calls.append(op)
        called = yield from self._perform(op)
        yield called._replace(number=number)
        if has_timed_out(called.outcome) and not called.strike:
            called = yield from self._perform(without(op, "fault"))
            yield called._replace(outcome=_final(called.outcome), number=number)
        self._has_struck |= called.strike is not None
        # A program that cannot open its store ends, and takes what it has left open with it.
        if has_ended := called.strike and versions.failed_to_open(called.outcome):
            self.handles.drop(handle_of(op))
        if has_ended or called.outcome == KILLED:
            self._has_killed = True
            yield Closed([handle_of(op)])
        if crashing and (self._store.is_external(op) or handle_of(op) in PROCESS_HANDLES):
            crashing.recorder.start_again()
        elif crashing and "crash" in op:
            yield from crashing.after(op, self._calls)

    def _perform(self, op: Op) -> Generator[Record, None, Called]:
        wire, clock = self.handles.wire, self._clock
        with clock.catching_up() if clock and clock.has_moved else contextlib.nullcontext():
            if "fault" in op or "dry_run" in op:
                called = yield from self._perform_watched(op)
            else:
                called = Called(op, self.handles.get(handle_of(op)).perform(op).outcome)
        if clock and clock.caught_up:
            called, clock.caught_up = called._replace(caught_up=clock.caught_up), 0
        if wire.struck and not called.strike:
            if is_exception(called.outcome):
                called = called._replace(outcome=(yield from reconnect(self.handles, op)))
            if not self._store.is_read(op):
                wire.deliver_late_requests()
        elif self._has_killed and not called.strike:
            called = called._replace(
                outcome=(yield from wait_out(self.handles, op, called.outcome))
            )
        return called

    def _perform_watched(self, op: Op) -> Generator[Record, None, Called]:
        name, fault = handle_of(op), op.get("fault", {})
        handle, source = self.handles.get(name), faults.source_of(fault) if fault else None
        if self._store.target.server and (source is None or source.is_on_the_wire):
            kill = functools.partial(self.handles.kill, name)
            with self.handles.wire.watching(name, fault, kill) as watch:
                try:
                    performed = handle.perform(without(op, "fault"))
                except HandleFailed:
                    if not (watch.note and source and source.effect is Effect.PROCESS_DIES):
                        raise
                    performed = Performed(KILLED)
            used = [*performed.calls, *watch.calls]
            is_struck, notes = bool(watch.note), [watch.note]
        else:
            performed = handle.perform(op)
            used, is_struck, notes = list(performed.calls), performed.is_struck, []
        self._used += used
        if performed.unaccounted:
            yield Unaccounted(performed.unaccounted, "after a real SIGKILL")
        if source is None or not is_struck:
            return Called(op, performed.outcome, used=used)
        outcome = source.as_known(performed.outcome)
        return Called(op, outcome, used=used, strike=source.strike(fault, notes))


def _final(outcome: Outcome) -> Outcome:
    return outcome | {"error": RAISED} if has_timed_out(outcome) else outcome
