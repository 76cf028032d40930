"""A process in which traces are run and judged, one at a time."""

import contextlib
import errno
import os
import resource
import shutil
import signal
import tempfile
import time
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, wait
from pathlib import Path
from typing import Any, Self, TypeVar

import attrs

from sessioncheck import faults
from sessioncheck.core import versions
from sessioncheck.core.errors import CannotCheck, describe, without_passwords
from sessioncheck.core.places import Place
from sessioncheck.core.properties import Violation
from sessioncheck.core.records import Tree
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, in_sequence, operations
from sessioncheck.engine import deadline, measuring, outside
from sessioncheck.engine.running import run_case
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.watchdog import Watchdog
from sessioncheck.faults import clock
from sessioncheck.judges import levels, lost, upgrades
from sessioncheck.runner.handles import needs_tracer, quieten
from sessioncheck.runner.workspace import Workspace, heartbeat_in, make_scratch, remove_scratch
from sessioncheck.world import whereabouts
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.recorder import read_tree

T = TypeVar("T")

#: A call gets one more timeout for each so many entries that its trace stores, up to the second.
_ENTRIES_PER_TIMEOUT, _MAX_BULK = 200, 1000
#: On top of that it gets so many calls at the pace that the store has shown.
_CALLS_PER_CALL, _CALLS_PER_ENTRY = 10, 3
#: So that what a store leaks, such as open files, does not add up over a long search.
_CASES_PER_PROCESS, _CASES_WITH_A_SERVER = 2000, 400
_MAX_OPEN_FILES = 16_384
#: The previous version gets so many runs to show a bug of its own that takes luck.
_TRIES_ALONE = 10


class WorkerLost(Exception):
    """The worker hung, if `status` is None, or else ended with that status."""

    def __init__(self, status: int | None, allowed: float) -> None:
        self.status = status
        #: The seconds that a call could take.
        self.allowed = allowed

    def __str__(self) -> str:
        return "hangs" if self.status is None else f"ends its process with status {self.status}"


class Worker:
    """`run` and `ask` wait for the answer. `begin` and `result` let several workers be busy."""

    def __init__(self, subject: Subject, timeout: float, *, keeps: bool = False) -> None:
        """If it `keeps`, each result has its `disk`."""
        self.subject, self._keeps = subject, keeps
        #: How long one call to the store may take, in seconds.
        self.timeout = timeout
        #: What the last trace has done to the process, which only its end undoes.
        self._mark: str | None = None
        self._heartbeat: Heartbeat | None = None
        self._child: Process | None = None
        #: Set while a request is under way.
        self._watchdog: Watchdog | None = None
        self._has_hung = False
        self._steps: Trace = ()
        self._last_timeout: float | None = None
        self._last_seen: tuple[int, tuple[str, ...]] = (0, ())
        self._last_places: Sequence[Place] = ()
        self._last_disk: Tree | None = None
        self._scratch = ""
        self._cases = 0

    def run(self, steps: Trace, timeout: float | None = None) -> Result:
        """Raises `CannotCheck` for trouble outside the store."""
        self.begin(steps, timeout)
        wait_for_any([self])
        return self.result()

    def run_followed(self, steps: Trace, timeout: float | None = None) -> Result:
        """In a process of its own, and far more slowly, but the violations have their `places`."""
        self.stop()
        self.begin(steps, timeout, is_followed=True)
        try:
            wait_for_any([self])
            return self.result()
        finally:
            self.stop()

    def ask(self, job: Callable[..., T], *arguments: Any) -> T:
        """`job(subject, workspace, *arguments)`, in the worker. Raises `WorkerLost`."""
        self._send(job, arguments, self.timeout)
        wait_for_any([self])
        answer: T = self._receive()
        return answer

    def suits(self, steps: Trace) -> bool:
        """Whether the process that it has can run them."""
        return self._mark == _mark_left_by(steps, self.subject)

    def begin(
        self, steps: Trace, timeout: float | None = None, *, is_followed: bool = False
    ) -> None:
        most = _CASES_WITH_A_SERVER if self.subject.target.server else _CASES_PER_PROCESS
        mark = _mark_left_by(steps, self.subject)
        if self._cases >= most or self._mark != mark:
            self.stop()
            if mark == "clock":
                self.subject.load([clock.LIBRARY])
        self._cases, self._steps, self._mark = self._cases + 1, steps, mark
        self._last_timeout = timeout
        run = self.subject.own_runner or run_case
        job, arguments = (_followed, (run, steps)) if is_followed else (run, (steps,))
        self._send(job, arguments, self._allowed(steps, timeout or self.timeout))

    def result(self) -> Result:
        """Once `wait_for_any` has returned this worker.

        What goes wrong between two versions counts only if the old one gets it right alone.
        """
        steps, result = self._steps, self._result()
        for _ in range(1 if result.exact else _TRIES_ALONE):
            if result.violations and versions.has_both(steps):
                control = upgrades.Control(steps, self.subject.cases)
                result = control.excuse(result, self.run(control.steps, self._last_timeout))
        return result

    def _result(self) -> Result:
        try:
            result: Result = self._receive()
        except WorkerLost as how:
            server = self.subject.target.server
            if server and server.throwaway and faults.disturbs_the_server(self._steps):
                server.throwaway.accept_writes()
            violation = self.violation(self._steps, how)
            count = len(violation.steps)
            result = Result([violation], steps=count, steps_judged=count, lost_worker=True)
            result.disk = self._last_disk
        return result

    def violation(self, steps: Trace, how: WorkerLost) -> Violation:
        """What it means that the worker was lost while it ran `steps`."""
        index, notes = self._last_seen
        steps, notes = steps[: index + 1], tuple(map(without_passwords, notes))
        effect = next((source.effect for source in faults.sources_in(steps[:-1])), None)
        seen = lost.Lost(steps, notes, how.status, how.allowed, effect, faults.is_repeatable(steps))
        violation = attrs.evolve(lost.violation(seen), places=self._last_places)
        return levels.reclassified(violation, self.subject.model)

    def notes(self) -> tuple[str, ...]:
        """What a lost worker last said about the step that it was at."""
        return self._last_seen[1]

    def stop(self) -> None:
        """End the process, and all that it started or stored. The next trace gets a new one."""
        try:
            if self._watchdog is None and self._child and measuring.current():
                self._ask_on_the_way_out(_save_coverage)
            elif self._watchdog and self.subject.target.cleanup:
                self._kill()
                self._ask_on_the_way_out(_clean_up_leftovers)
        finally:
            self._kill()
            self._watchdog, self._cases, self._mark = None, 0, None
            scratch, self._scratch = self._scratch, ""
            if scratch:
                remove_scratch(scratch)
                self.subject.target.discard(Path(scratch))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _allowed(self, steps: Trace, timeout: float) -> float:
        """The seconds for one call. A store may spend a round trip on each entry that it holds."""
        sizes = [(self.subject.model.size(op), op.get("repeat", 1)) for op in operations(steps)]
        entries = sum(size * times for size, times in sizes)
        bulk = min(sum(size for size, _ in sizes), _MAX_BULK)
        at_its_pace = self.subject.traits.pace * (_CALLS_PER_CALL + _CALLS_PER_ENTRY * entries)
        return timeout * (1 + bulk // _ENTRIES_PER_TIMEOUT) + at_its_pace

    def _send(self, job: Callable[..., Any], arguments: tuple[Any, ...], timeout: float) -> None:
        deadline.check()
        child, heartbeat = self._started()
        heartbeat.at_step(0)
        self._watchdog, self._has_hung = Watchdog(child.pid, heartbeat, timeout), False
        with contextlib.suppress(ConnectionError):  # `_receive` will find it gone
            child.pipe.send((job, arguments))

    def _receive(self) -> Any:
        child, heartbeat = self._started()
        status, allowed = None, self._watchdog.timeout if self._watchdog else 0
        if not self._has_hung:
            try:
                failure, answer = child.pipe.recv()
            except (EOFError, ConnectionError):
                status = self._kill()
            else:
                self._watchdog = None
                if failure:
                    raise failure
                return answer
        self._last_seen = heartbeat.read()
        self._last_places = _places_left_in(self._scratch, self._steps[: self._last_seen[0] + 1])
        if self._keeps:  # the first is the case's own, and any other a copy for a recovery
            cases = sorted(Path(self._scratch).glob("case*"))
            self._last_disk = read_tree(str(cases[0])) if cases else None
        self.stop()
        raise WorkerLost(status, allowed)

    def _ask_on_the_way_out(self, job: Callable[..., None]) -> None:
        with contextlib.suppress(CannotCheck), deadline.after(self.timeout):
            self._send(job, (), self.timeout)
            self._started()[0].pipe.poll(self.timeout)

    def _started(self) -> tuple[Process, Heartbeat]:
        if self._child is None or self._heartbeat is None:
            try:
                self._scratch = self._scratch or make_scratch(self.subject.contract.binding.room)
                self._heartbeat = heartbeat_in(self._scratch)
            except OSError as error:
                problem = f"cannot write to the scratch disk: {describe(error)}; set TMPDIR"
                raise CannotCheck(problem) from None
            self._child = self.subject.start(
                _serve, self._scratch, self._keeps, leaves=self._scratch
            )
        return self._child, self._heartbeat

    def _kill(self) -> int | None:
        child, self._child = self._child, None
        return child.stop() if child else None


def wait_for_any(workers: Sequence[Worker], seconds: float = float("inf")) -> list[Worker]:
    """Those of the busy workers that have answered or hung. None if so many seconds pass first."""
    pipes = {worker._started()[0].pipe: worker for worker in workers}
    watchdogs = {worker: worker._watchdog for worker in workers if worker._watchdog}
    give_up_at = time.monotonic() + seconds
    while True:
        waits = [dog.seconds_to_the_next_look() for dog in watchdogs.values()]
        waits += [deadline.seconds_left(), give_up_at - time.monotonic()]
        ready = wait(list(pipes), max(min(waits), 0))
        ended = [worker for pipe, worker in pipes.items() if pipe in ready]
        for worker, dog in watchdogs.items():
            if worker not in ended and dog.sees_a_hang():
                worker._has_hung = True
                ended.append(worker)
        if ended or time.monotonic() >= give_up_at:
            return ended
        deadline.check()


def _mark_left_by(steps: Trace, subject: Subject) -> str | None:
    """A tracer slows its process for good, and a store may remember the latest time it has seen."""
    if any("clock" in step for step in steps):
        return "clock"
    if subject.traits.calls_are_traced and needs_tracer([*steps, *in_sequence(steps)], subject):
        return "tracer"
    return None


def _followed(subject: Subject, workspace: Workspace, run: Callable[..., T], steps: Trace) -> T:
    whereabouts.start(workspace.scratch)
    return run(subject, workspace, steps)


def _places_left_in(scratch: str, steps: Trace) -> list[Place]:
    """Those of a worker that hung or died in the last of the steps."""
    slots = {"the store was last at": whereabouts.LATEST}
    if steps and "tasks" in steps[-1]:
        slots = {f"task {n} was last at": n for n in range(len(steps[-1]["tasks"]))}
    struck = [source.place(scratch) for source in faults.sources_in(list(in_sequence(steps)))[-1:]]
    last = (whereabouts.place(event, slot, scratch) for event, slot in slots.items())
    return list(filter(None, [*struck, *last]))


def _save_coverage(subject: Subject, workspace: Workspace) -> None:
    measuring.save()


def _clean_up_leftovers(subject: Subject, workspace: Workspace) -> None:
    """The user's `cleanup`, for a case that was cut off."""
    for directory in Path(workspace.scratch).glob("case*"):
        subject.target.clean_up(directory)


def _serve(subject: Subject, scratch: str, keeps: bool, pipe: Connection) -> None:
    quieten()
    # A store may keep a pool for each URL that it is given, and every case has new ones.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if subject.target.server:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _MAX_OPEN_FILES), most))
    workspace = Workspace(subject, scratch, keeps=keeps)
    Heartbeat.current = workspace.heartbeat
    # A store's temporary files are then watched, and cleared away, with the rest.
    tempfile.tempdir = workspace.temporary
    try:
        while True:
            job, arguments = pipe.recv()
            answer: tuple[CannotCheck | None, Any]
            try:
                answer = None, job(subject, workspace, *arguments)
            except CannotCheck as error:
                answer = error, None
            except Exception as error:
                problem = f"internal error, please report it: {traceback.format_exc()}"
                is_full = isinstance(error, OSError) and error.errno == errno.ENOSPC
                answer = outside.full_disk(scratch) if is_full else CannotCheck(problem), None
            pipe.send(answer)
    except (EOFError, ConnectionError):  # the parent is gone, and cannot clean up
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(CannotCheck):
            subject.target.discard(Path(scratch))
        os.killpg(os.getpid(), signal.SIGKILL)
