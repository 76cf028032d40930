"""The parent's side of the worker process, and its watchdog."""

import contextlib
import errno
import os
import resource
import shutil
import signal
import tempfile
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self, TypeVar

from sessioncheck.core import properties
from sessioncheck.core.compare import Difference
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import RAISED, Trace, handle_of, operations
from sessioncheck.engine import deadline, levels, measuring, outside, starting
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.handles import quieten
from sessioncheck.engine.result import Result
from sessioncheck.engine.running import run_case
from sessioncheck.engine.workspace import Workspace, heartbeat_in, make_scratch
from sessioncheck.world.faults import is_on_the_wire, is_repeatable
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.relay import SERVER

T = TypeVar("T")

HUNG = "hung"
# A slow call on a busy machine is no hang, so one that is using the processor gets longer.
_LONGER_IF_COMPUTING, _LONG_ENOUGH = 3, 30
_BUSY_SHARE = 0.1
# Each call shows life, so a step that retries without end needs a limit of its own.
_TIMEOUTS_PER_STEP = 12
_ENTRIES_PER_TIMEOUT, _MAX_BULK = 200, 1000
# In calls at the pace that the store has shown.
_CALLS_PER_CALL, _CALLS_PER_ENTRY = 10, 3
# So that what a store leaks, such as open files, does not add up over a long search.
_CASES_PER_PROCESS, _CASES_WITH_A_SERVER = 2000, 400
_MAX_OPEN_FILES = 16_384


class WorkerLost(Exception):
    """The worker hung, if `status` is None, or else ended with that status."""

    def __init__(self, status: int | None, allowed: float) -> None:
        self.status = status
        #: The seconds that a call could take.
        self.allowed = allowed


class Worker:
    """Runs traces one at a time, in a process that is started when it is needed."""

    def __init__(self, contract: FittedContract[Any], timeout: float) -> None:
        self.contract = contract
        #: How long one call to the store may take, in seconds.
        self.timeout = timeout
        self._heartbeat: Heartbeat | None = None
        self._child: Process | None = None
        self._is_idle = True
        self._last_seen: tuple[int, tuple[str, ...]] = (0, ())
        self._scratch = ""
        self._cases = 0

    def run(self, steps: Trace, timeout: float | None = None) -> Result:
        """Raises `CannotCheck` for trouble outside the store."""
        self._cases += 1
        server = self.contract.target.server
        if self._cases % (_CASES_WITH_A_SERVER if server else _CASES_PER_PROCESS) == 0:
            self.stop()
        allowed = self._allowed(steps, timeout or self.timeout)
        restarts = any((step.get("fault") or {}).get("call") == SERVER for step in steps)
        try:
            with server.shared(to_restart=restarts) if server else contextlib.nullcontext():
                return self.ask(run_case, steps, timeout=allowed)
        except WorkerLost as lost:
            violation = self.violation(steps, lost)
            return Result([violation], steps=len(violation.steps), lost_worker=True)

    def violation(self, steps: Trace, lost: WorkerLost) -> Violation:
        """What it means that the worker was lost while it ran `steps`."""
        index, notes = self._last_seen
        notes = tuple(map(self.contract.target.scrubbed, notes))
        return levels.settled(_violation(steps[: index + 1], notes, lost), self.contract)

    def ask(self, job: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """`job(workspace, *arguments)`, in the worker. Raises `WorkerLost`."""
        deadline.check()
        try:
            return self._ask(job, arguments, timeout or self.timeout)
        except (WorkerLost, deadline.Passed):
            self._last_seen = self._heartbeat.read() if self._heartbeat else (0, ())
            self._stop_and_clean_up()
            raise

    def notes(self) -> tuple[str, ...]:
        """What a lost worker last said about the step that it was at."""
        return self._last_seen[1]

    def stop(self) -> None:
        """End the process, and all that it started or stored. The next trace gets a new one."""
        if self._child and self._is_idle and measuring.current():
            with contextlib.suppress(WorkerLost, CannotCheck):
                self._ask(_save_coverage, (), self.timeout)
        self._kill()
        scratch, self._scratch = self._scratch, ""
        if scratch:
            shutil.rmtree(scratch, ignore_errors=True)
            self.contract.target.discard(Path(scratch))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_and_clean_up()

    def _allowed(self, steps: Trace, timeout: float) -> float:
        """The seconds for one call. A store may spend a round trip on each entry that it holds."""
        entries = sum(self.contract.size(op) * op.get("repeat", 1) for op in operations(steps))
        bulk = min(sum(map(self.contract.size, operations(steps))), _MAX_BULK)
        at_its_pace = self.contract.traits.pace * (_CALLS_PER_CALL + _CALLS_PER_ENTRY * entries)
        return timeout * (1 + bulk // _ENTRIES_PER_TIMEOUT) + at_its_pace

    def _ask(self, job: Callable[..., T], arguments: tuple[Any, ...], timeout: float) -> T:
        child, heartbeat = self._started()
        heartbeat.at_step(0)
        self._is_idle = False
        try:
            child.pipe.send((job, arguments))
            if not _answers_within(timeout, child, heartbeat):
                raise WorkerLost(None, timeout)
            failure, answer = child.pipe.recv()
        except (EOFError, ConnectionError):
            raise WorkerLost(self._kill(), timeout) from None
        self._is_idle = True
        if failure:
            raise failure
        result: T = answer
        return result

    def _started(self) -> tuple[Process, Heartbeat]:
        if self._child is None or self._heartbeat is None:
            try:
                self._scratch = self._scratch or make_scratch(self.contract.room)
                self._heartbeat = heartbeat_in(self._scratch)
            except OSError as error:
                problem = f"cannot write to the scratch disk: {describe(error)}; set TMPDIR"
                raise CannotCheck(problem) from None
            self._child = starting.start(
                self.contract, _serve, self._scratch, own_group=True, leaves=self._scratch
            )
        return self._child, self._heartbeat

    def _kill(self) -> int | None:
        child, self._child = self._child, None
        return child.stop() if child else None

    def _stop_and_clean_up(self) -> None:
        """A new process calls the user's `cleanup` for a case that was cut off."""
        try:
            if self._scratch and not self._is_idle and self.contract.target.cleanup:
                self._kill()
                with contextlib.suppress(WorkerLost, CannotCheck), deadline.after(self.timeout):
                    self._ask(_clean_up_leftovers, (), self.timeout)
        finally:
            self.stop()


def _answers_within(timeout: float, child: Process, heartbeat: Heartbeat) -> bool:
    # Counting silent intervals, not seconds, forgives a machine that was suspended.
    beats, step, used, silent, in_step = -1, -1, 0.0, 0.0, 0
    interval = timeout / 10
    while not child.pipe.poll(max(min(interval, deadline.seconds_left()), 0)):
        deadline.check()
        (latest, at), before, used = heartbeat.counts(), used, child.processor_seconds()
        is_computing = used - before > _BUSY_SHARE * interval and timeout < _LONG_ENOUGH
        silent += 1 / _LONGER_IF_COMPUTING if is_computing else 1
        silent = silent if latest == beats else 0
        in_step = in_step + 1 if at == step else 0
        beats, step = latest, at
        if silent >= 10 or in_step >= 10 * _TIMEOUTS_PER_STEP:
            return False
    return True


def _save_coverage(workspace: Workspace) -> None:
    measuring.save()


def _clean_up_leftovers(workspace: Workspace) -> None:
    for directory in Path(workspace.scratch).glob("case*"):
        workspace.contract.target.clean_up(directory)


def _serve(contract: FittedContract[Any], scratch: str, pipe: Connection) -> None:
    quieten()
    # A store may keep a pool for each URL that it is given, and every case has new ones.
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    if contract.target.server:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, _MAX_OPEN_FILES), most))
    workspace = Workspace(contract, scratch)
    Heartbeat.current = workspace.heartbeat
    # A store's temporary files are then watched, and cleared away, with the rest.
    tempfile.tempdir = workspace.temporary
    try:
        while True:
            job, arguments = pipe.recv()
            answer: tuple[CannotCheck | None, Any]
            try:
                answer = None, job(workspace, *arguments)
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
            contract.target.discard(Path(scratch))
        os.killpg(os.getpid(), signal.SIGKILL)


def _violation(steps: Trace, notes: tuple[str, ...], lost: WorkerLost) -> Violation:
    exact = is_repeatable(steps)
    if lost.status is not None:
        actual = {"error": RAISED, "exception": f"the process ended with status {lost.status}"}
        found = Difference("", "an answer", actual, "exit")
        return Violation(properties.NO_UNEXPECTED_ERROR, steps, found, notes, exact=exact)
    broken = properties.NO_HANG
    struck = next((step for step in steps[:-1] if step.get("fault")), None)
    if struck and not is_on_the_wire(struck["fault"]):
        broken = properties.RECOVERS_FROM_FAULT
    elif struck and (
        handle_of(struck) == handle_of(steps[-1]) or struck["fault"]["call"] == SERVER
    ):
        broken = properties.RECONNECTS
    elif struck:
        broken = properties.NOT_LOCKED_OUT
    elif steps[-1]["op"] == "concurrently":
        broken = properties.NO_DEADLOCK
    found = Difference("", "an answer", "none", HUNG)
    notes = (*notes, f"it was allowed {lost.allowed:.1f} s; --timeout allows more")
    return Violation(broken, steps, found, notes, exact=exact, excused=broken.level != "must")
