"""Handles on the store under test, in this process or in another."""

import contextlib
import functools
import logging
import math
import os
import signal
import sys
import tempfile
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from sessioncheck.core.errors import explain
from sessioncheck.core.linearizability import Call
from sessioncheck.core.steps import RAISED, Op, Outcome, Trace
from sessioncheck.engine import starting
from sessioncheck.engine.contract import Adapter, CaseDirectory, FittedContract
from sessioncheck.world import awaits, disk, interpose, locks
from sessioncheck.world.faults import SYSTEM_KILLS, injected, source_of, trace_for
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.recorder import Recorder, first_mismatch, read_tree

_EXIT_SECONDS = 4
KILLED: Outcome = {"error": RAISED, "exception": "killed by SIGKILL"}


class Performed(NamedTuple):
    outcome: Outcome
    #: The calls that a fault could have struck, if the step has a `fault`, even a null one.
    calls: list[str]
    faulted: bool
    #: After a real kill: a path at which the disk is not as the recorder had it.
    unaccounted: str | None = None
    #: What a reader needs to know of where the fault struck.
    notes: Sequence[str] = ()


class Timing(NamedTuple):
    """When a task makes its first call, and after when it makes no more, in nanoseconds."""

    start_at: int = 0
    stop_at: float = math.inf


AT_ONCE = Timing()


class HandleFailed(Exception):
    """Opening or closing a handle raised, or its process ended. The message says how."""


class LocalHandle:
    def __init__(self, contract: FittedContract[Any], directory: CaseDirectory) -> None:
        self._directory, self._traits = directory, contract.traits
        if contract.traits.awaits:
            awaits.start_loop()
        with _as_handle_failure("opening"):
            self.adapter: Adapter = contract.open(directory)

    def perform(self, op: Op, die: Callable[[], None] | None = None) -> Performed:
        if "fault" not in op:
            return Performed(self.adapter.perform(op), [], False)
        trace_for([op], self._traits)
        with injected(op["fault"], None, die) as tampering:
            return Performed(self.adapter.perform(op), tampering.calls, tampering.fired)

    def prepare(self, ops: Trace) -> None:
        for op in ops:
            self.adapter.prepare(op)

    def run_task(self, ops: Trace, when: Timing = AT_ONCE) -> list[Call[Op, Outcome]]:
        """The calls that the operations made. One that met its fault still has its `fault`."""
        while time.monotonic_ns() < when.start_at:
            os.sched_yield()
        calls = []
        for index, op in enumerate(ops):
            if time.monotonic_ns() > when.stop_at:
                break
            if index:
                locks.pause(locks.POINT, "next call")
            self._directory.beat()
            with injected(op.get("fault") or {}, threading.get_ident()) as tampering:
                made = self.adapter.record({k: v for k, v in op.items() if k != "fault"})
            if tampering.fired and made:
                made[-1] = made[-1]._replace(op=made[-1].op | {"fault": op["fault"]})
            calls += made
        return calls

    def close(self) -> None:
        with _as_handle_failure("closing"):
            self.adapter.close()


class ThreadHandle(LocalHandle):
    """An async store that is opened, used and closed on a second event loop."""

    def __init__(self, contract: FittedContract[Any], directory: CaseDirectory) -> None:
        with awaits.on_the_second_loop():
            super().__init__(contract, directory)

    def perform(self, op: Op, die: Callable[[], None] | None = None) -> Performed:
        with awaits.on_the_second_loop():
            return super().perform(op, die)

    def prepare(self, ops: Trace) -> None:
        with awaits.on_the_second_loop():
            super().prepare(ops)

    def run_task(self, ops: Trace, when: Timing = AT_ONCE) -> list[Call[Op, Outcome]]:
        with awaits.on_the_second_loop():
            return super().run_task(ops, when)

    def close(self) -> None:
        with awaits.on_the_second_loop():
            super().close()


class Processes:
    """The children that hold handles, kept from case to case because forking is slow."""

    def __init__(self, contract: FittedContract[Any], heartbeat: Heartbeat) -> None:
        self._contract, self._heartbeat = contract, heartbeat
        self._children: dict[str, Process] = {}

    def get(self, name: str) -> Process:
        if name not in self._children:
            self._children[name] = starting.start(self._contract, _serve, self._heartbeat)
        return self._children[name]

    def stop(self, name: str) -> int:
        return self._children.pop(name).stop()

    def end(self, name: str) -> None:
        """Lets it end as a program does. One that a thread keeps alive is killed after a while."""
        pipe = self.get(name).pipe
        with contextlib.suppress(OSError):
            pipe.send(("exit",))
            for _ in range(_EXIT_SECONDS * 10):
                self._heartbeat.beat()
                if pipe.poll(0.1):
                    break
        self.stop(name)


class RemoteHandle:
    """As `LocalHandle`. The child's scheduling events pass through the calling thread's gate."""

    def __init__(
        self, processes: Processes, name: str, directory: CaseDirectory, watched: str | None
    ) -> None:
        self._processes = processes
        self._name = name
        self._directory = directory
        self.alive = True
        self._ask("open", str(directory.path), directory.nonce, directory.url, watched)

    def perform(self, op: Op) -> Performed:
        try:
            answer = self._ask("perform", op)
        except HandleFailed:
            if op.get("fault") and source_of(op["fault"]) is SYSTEM_KILLS:  # by its tracer
                return Performed(KILLED, [], True)
            raise
        if isinstance(answer, Performed):
            return answer
        # The child sent the disk that its recorder expects a kill to leave, and is killing itself.
        with contextlib.suppress(EOFError, ConnectionResetError):
            self._processes.get(self._name).pipe.recv()
        self._end()
        left = read_tree(str(self._directory.path))
        return Performed(KILLED, [], True, first_mismatch(answer, left))

    def prepare(self, ops: Trace) -> None:
        self._ask("prepare", ops)

    def run_task(self, ops: Trace, when: Timing = AT_ONCE) -> list[Call[Op, Outcome]]:
        calls: list[Call[Op, Outcome]] = self._ask("task", ops, when, locks.is_gated())
        return calls

    def close(self) -> None:
        if self.alive:
            self._ask("close")

    def _ask(self, *request: Any) -> Any:
        pipe = self._processes.get(self._name).pipe
        try:
            pipe.send(request)
            while (message := pipe.recv())[0] == "event":
                pipe.send(locks.pause(*message[1:]))
        except (EOFError, OSError):
            raise HandleFailed(f"the process ended with status {self._end()}") from None
        if message[0] == "failed":
            raise HandleFailed(message[1])
        return message[1]

    def _end(self) -> int:
        self.alive = False
        return self._processes.stop(self._name)


def _serve(contract: FittedContract[Any], heartbeat: Heartbeat, pipe: Connection) -> None:
    quieten()
    interpose.watch.recorder = None

    def gate(event: str, call: str) -> bool:
        pipe.send(("event", event, call))
        return bool(pipe.recv())

    def die(recorder: Recorder) -> None:
        pipe.send(("done", disk.build(recorder.changes)))
        os.kill(os.getpid(), signal.SIGKILL)

    while True:
        answer: Any = None
        try:
            match pipe.recv():
                case "open", path, nonce, url, watched:
                    if watched:
                        interpose.install(watched)
                    handle = LocalHandle(
                        contract, CaseDirectory(Path(path), nonce, heartbeat.beat, url)
                    )
                case "perform", op if op.get("fault") and source_of(op["fault"]).kills:
                    recorder = Recorder(path, tempfile.gettempdir())
                    interpose.watch.recorder = recorder
                    answer = handle.perform(op, functools.partial(die, recorder))
                    interpose.watch.recorder = None
                case "perform", op:
                    answer = handle.perform(op)
                case "prepare", ops:
                    handle.prepare(ops)
                case "task", ops, when, gated:
                    gating = locks.gated(gate) if gated else contextlib.nullcontext()
                    with gating, awaits.alone_on_the_loop():
                        answer = handle.run_task(ops, when)
                case ("exit",):
                    return _end_drivers(pipe) if contract.traits.driver else None
                case _:
                    handle.close()
        except HandleFailed as failure:
            pipe.send(("failed", str(failure)))
        else:
            pipe.send(("done", answer))


def quieten() -> None:
    """What a store logs about thousands of cases would bury the report."""
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda unraisable: None
    logging.disable()


def _end_drivers(pipe: Connection) -> None:
    """A driver exits when its input ends."""
    drivers = psutil.Process().children(recursive=True)
    os.closerange(3, pipe.fileno())
    os.closerange(pipe.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    for driver in psutil.wait_procs(drivers, _EXIT_SECONDS - 1)[1]:
        driver.kill()


@contextlib.contextmanager
def _as_handle_failure(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise HandleFailed(f"{explain(error)} (on {doing} a handle)") from error
