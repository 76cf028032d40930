"""Handles on the store under test, in this process or in another."""

import contextlib
import functools
import os
import signal
import tempfile
import threading
import time
from collections.abc import Callable, Iterator
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from sessioncheck.core.errors import describe
from sessioncheck.core.linearizability import Call
from sessioncheck.core.steps import RAISED, Op, Outcome, Trace
from sessioncheck.engine.contract import Adapter, CaseDirectory, FittedContract
from sessioncheck.world import awaits, disk, interpose, locks
from sessioncheck.world.faults import injected, source_of
from sessioncheck.world.processes import Child
from sessioncheck.world.recorder import Recorder, first_mismatch, read_tree

KILLED: Outcome = {"error": RAISED, "exception": "killed by SIGKILL"}


class Performed(NamedTuple):
    outcome: Outcome
    #: The calls that a fault could have struck, if the step has a `fault`, even a null one.
    calls: list[str]
    faulted: bool
    #: After a real kill: a path at which the disk is not as the recorder had it.
    unaccounted: str | None = None


class HandleFailed(Exception):
    """Opening or closing a handle raised, or its process ended. The message says how."""


class LocalHandle:
    def __init__(self, contract: FittedContract[Any], directory: CaseDirectory) -> None:
        self._directory = directory
        if contract.traits.awaits:
            awaits.start_loop()
        with _as_handle_failure("opening"):
            self.adapter: Adapter = contract.open(directory)

    def perform(self, op: Op, die: Callable[[], None] | None = None) -> Performed:
        if "fault" not in op:
            return Performed(self.adapter.perform(op), [], False)
        with injected(op["fault"], None, die) as tampering:
            return Performed(self.adapter.perform(op), tampering.calls, tampering.fired)

    def prepare(self, ops: Trace) -> None:
        for op in ops:
            self.adapter.prepare(op)

    def run_task(self, ops: Trace, start_at: int = 0) -> list[Call[Op, Outcome]]:
        """The calls that the operations made. One that met its fault still has its `fault`."""
        while time.monotonic_ns() < start_at:
            os.sched_yield()
        calls = []
        for index, op in enumerate(ops):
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


class Processes:
    """The children that hold handles, kept from case to case because forking is slow."""

    def __init__(self, contract: FittedContract[Any], beat: Callable[[], None]) -> None:
        self._serve = functools.partial(_serve, contract, beat)
        self._children: dict[str, Child] = {}

    def get(self, name: str) -> Child:
        if name not in self._children:
            self._children[name] = Child(self._serve)
        return self._children[name]

    def stop(self, name: str) -> int:
        return self._children.pop(name).stop()


class RemoteHandle:
    """As `LocalHandle`. The child's scheduling events pass through the calling thread's gate."""

    def __init__(
        self, processes: Processes, name: str, directory: CaseDirectory, watched: str | None
    ) -> None:
        self._processes = processes
        self._name = name
        self._directory = directory
        self.alive = True
        self._ask("open", str(directory.path), directory.nonce, watched)

    def perform(self, op: Op) -> Performed:
        answer = self._ask("perform", op)
        if isinstance(answer, Performed):
            return answer
        # The child sent the disk that its recorder expects a kill to leave, and is killing itself.
        with contextlib.suppress(EOFError, ConnectionResetError):
            self._processes.get(self._name).pipe.recv()
        self._end()
        left = read_tree(str(self._directory.path))
        return Performed(KILLED, [], True, first_mismatch(answer, left))

    def run_task(self, ops: Trace, start_at: int = 0) -> list[Call[Op, Outcome]]:
        calls: list[Call[Op, Outcome]] = self._ask("task", ops, start_at, locks.is_gated())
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


def _serve(contract: FittedContract[Any], beat: Callable[[], None], pipe: Connection) -> None:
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
                case "open", path, nonce, watched:
                    if watched:
                        interpose.install(watched)
                    handle = LocalHandle(contract, CaseDirectory(Path(path), nonce, beat))
                case "perform", op if op.get("fault") and source_of(op["fault"]).kills:
                    recorder = Recorder(path, tempfile.gettempdir())
                    interpose.watch.recorder = recorder
                    answer = handle.perform(op, functools.partial(die, recorder))
                    interpose.watch.recorder = None
                case "perform", op:
                    answer = handle.perform(op)
                case "task", ops, start_at, gated:
                    with locks.gated(gate) if gated else contextlib.nullcontext():
                        answer = handle.run_task(ops, start_at)
                case _:
                    handle.close()
        except HandleFailed as failure:
            pipe.send(("failed", str(failure)))
        else:
            pipe.send(("done", answer))


@contextlib.contextmanager
def _as_handle_failure(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise HandleFailed(f"{describe(error)} (on {doing} a handle)") from error
