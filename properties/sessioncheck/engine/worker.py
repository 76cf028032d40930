"""The parent's side of the worker process, and its watchdog."""

import contextlib
import functools
import gc
import logging
import os
import shutil
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self, TypeVar

from sessioncheck.core import properties
from sessioncheck.core.compare import Difference
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import RAISED, Trace, operations
from sessioncheck.engine.case import run_case
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.result import Result
from sessioncheck.engine.workspace import Workspace, make_scratch
from sessioncheck.world.faults import is_repeatable
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Child

T = TypeVar("T")

HUNG = "hung"
# A slow call on a busy machine is no hang, so one that is using the processor gets longer.
_LONGER_IF_COMPUTING = 3
_BUSY_TICKS_PER_SECOND = 10
# Each call shows life, so a step that retries without end needs a limit of its own.
_TIMEOUTS_PER_STEP = 12
# A store may spend a round trip on each entry.
_ENTRIES_PER_TIMEOUT, _MAX_BULK = 200, 1000
# So that what a store leaks, such as open files, does not add up over a long search.
_CASES_PER_PROCESS = 2000


class WorkerLost(Exception):
    """The worker hung, if `status` is None, or else ended with that status."""

    def __init__(self, status: int | None) -> None:
        self.status = status


class Worker:
    """Runs traces one at a time, in a process that is started when it is needed."""

    def __init__(self, contract: FittedContract[Any], timeout: float) -> None:
        self.contract = contract
        #: How long one call to the store may take, in seconds.
        self.timeout = timeout
        self._heartbeat = Heartbeat()
        self._child: Child | None = None
        self._scratch = ""
        self._cases = 0

    def run(self, steps: Trace, timeout: float | None = None) -> Result:
        self._cases += 1
        if self._cases % _CASES_PER_PROCESS == 0:
            self.stop()
        bulk = min(sum(map(self.contract.size, operations(steps))), _MAX_BULK)
        timeout = (timeout or self.timeout) * (1 + bulk // _ENTRIES_PER_TIMEOUT)
        try:
            return self.ask(run_case, steps, timeout=timeout)
        except WorkerLost as lost:
            violation = self.violation(steps, lost)
            return Result([violation], steps=len(violation.steps), lost_worker=True)

    def violation(self, steps: Trace, lost: WorkerLost) -> Violation:
        """What it means that the worker was lost while it ran `steps`."""
        index, notes = self._heartbeat.read()
        return _violation(steps[: index + 1], notes, lost.status)

    def ask(self, job: Callable[..., T], *arguments: Any, timeout: float | None = None) -> T:
        """`job(workspace, *arguments)`, in the worker. Raises `WorkerLost`."""
        if self._child is None:
            self._scratch = make_scratch(self.contract.room)
            serve = functools.partial(_serve, self.contract, self._scratch, self._heartbeat)
            self._child = Child(serve, own_group=True)
        self._heartbeat.at_step(0)
        try:
            self._child.pipe.send((job, arguments))
            if not self._wait(self._child, timeout or self.timeout):
                self.stop()
                raise WorkerLost(None)
            failure, answer = self._child.pipe.recv()
        except (EOFError, ConnectionError):
            raise WorkerLost(self.stop()) from None
        if failure:
            raise failure
        result: T = answer
        return result

    def notes(self) -> tuple[str, ...]:
        """What the worker last said about the step that it was at."""
        return self._heartbeat.read()[1]

    def stop(self) -> int | None:
        """End the process, and all that it started or stored. The next trace gets a new one."""
        child, self._child = self._child, None
        status = child.stop() if child else None
        if child:
            shutil.rmtree(self._scratch, ignore_errors=True)
            self.contract.target.discard(Path(self._scratch))
        return status

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def _wait(self, child: Child, timeout: float) -> bool:
        # Counting silent intervals, not seconds, forgives a machine that was suspended.
        beats, step, ticks, silent, in_step = -1, -1, -1, 0.0, 0
        while not child.pipe.poll(timeout / 10):
            (latest, at), used = self._heartbeat.counts(), child.processor_ticks()
            computing = used - ticks > _BUSY_TICKS_PER_SECOND * timeout / 10
            silent += 1 / _LONGER_IF_COMPUTING if computing else 1
            silent, in_step = silent * (latest == beats), (in_step + 1) * (at == step)
            beats, step, ticks = latest, at, used
            if silent >= 10 or in_step >= 10 * _TIMEOUTS_PER_STEP:
                return False
        return True


def _serve(
    contract: FittedContract[Any], scratch: str, heartbeat: Heartbeat, pipe: Connection
) -> None:
    gc.freeze()  # or collections would copy every page that is shared with the parent
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda unraisable: None
    logging.disable()  # what a store logs about thousands of cases would bury the report
    workspace = Workspace(contract, scratch, heartbeat)
    Heartbeat.current = heartbeat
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
            except Exception:
                problem = f"internal error, please report it: {traceback.format_exc()}"
                answer = CannotCheck(problem), None
            pipe.send(answer)
    except (EOFError, ConnectionError):  # the parent is gone, and cannot clean up
        shutil.rmtree(scratch, ignore_errors=True)
        with contextlib.suppress(CannotCheck):
            contract.target.discard(Path(scratch))
        os.killpg(os.getpid(), signal.SIGKILL)


def _violation(steps: Trace, notes: tuple[str, ...], status: int | None) -> Violation:
    exact = is_repeatable(steps)
    if status is not None:
        actual = {"error": RAISED, "exception": f"the process ended with status {status}"}
        found = Difference("", "an answer", actual, "exit")
        return Violation(properties.NO_UNEXPECTED_ERROR, steps, found, notes, exact=exact)
    broken = properties.NO_HANG
    if any(step.get("fault") for step in steps[:-1]):
        broken = properties.RECOVERS_FROM_FAULT
    elif steps[-1]["op"] == "concurrently":
        broken = properties.NO_DEADLOCK
    return Violation(broken, steps, Difference("", "an answer", "none", HUNG), notes, exact=exact)
