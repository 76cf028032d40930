"""Handles on the store under test in other processes."""

import contextlib
import functools
import os
import signal
import sys
import tempfile
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

import psutil

from sessioncheck import faults
from sessioncheck.core.names import CaseNames, Change
from sessioncheck.core.records import Effect, History
from sessioncheck.core.steps import Op, Outcome, Trace, is_old, raised
from sessioncheck.runner.handles import HandleFailed, LocalHandle, Performed, quieten
from sessioncheck.runner.store import CaseDirectory, Store, Version
from sessioncheck.world import awaits, disk, interpose, locks, whereabouts
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.recorder import Recorder, first_mismatch, read_tree
from sessioncheck.world.syscalls import linux

#: How long a process gets to end by itself, before it is killed.
_EXIT_SECONDS = 4
KILLED: Outcome = raised("killed by SIGKILL")


class Processes:
    """The children that hold handles, kept from case to case because forking is slow."""

    def __init__(self, store: Store, heartbeat: Heartbeat) -> None:
        self._store, self._heartbeat = store, heartbeat
        self._children: dict[str, Process] = {}
        self._orphans: list[psutil.Process] = []

    def get(self, name: str) -> Process:
        if name not in self._children:
            self._children[name] = self._store.start(_serve, name, self._heartbeat)
        return self._children[name]

    def stop(self, name: str) -> int:
        status = self._children.pop(name).stop()
        while self._orphans:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(self._orphans.pop().pid, 0)
        return status

    def kill(self, name: str) -> None:
        """With its driver, if it has one. Any thread may call this. `stop` must follow."""
        process = psutil.Process(self.get(name).pid)
        has_driver = _version(self._store, name).traits.driver
        drivers = process.children(recursive=True) if has_driver else []
        if drivers and sys.platform == "linux":
            # In a container init may reap nothing, and a lock's dead holder would seem to live.
            linux.adopt_orphans()
            self._orphans += drivers
        if drivers:  # so that neither sees the other end, and ends in good order
            process.suspend()
        for each in [*drivers, process]:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()

    def end(self, name: str) -> None:
        """Lets it end as a program does. One that a thread keeps alive is killed after a while."""
        pipe = self.get(name).pipe
        with contextlib.suppress(OSError):
            pipe.send(("exit", []))
            for _ in range(_EXIT_SECONDS * 10):
                self._heartbeat.beat()
                if pipe.poll(0.1):
                    break
        self.stop(name)


class RemoteHandle:
    """As `LocalHandle`. The child's scheduling events pass through the calling thread's gate."""

    def __init__(
        self,
        processes: Processes,
        name: str,
        directory: CaseDirectory,
        watched: str | None,
        *,
        is_cold: bool = False,
    ) -> None:
        self._processes = processes
        self._name = name
        self._directory = directory
        self.alive, self._told = True, 0
        self._ask("open", str(directory.path), directory.nonce, directory.url, watched, is_cold)

    def perform(self, op: Op) -> Performed:
        try:
            answer = self._ask("perform", op)
        except HandleFailed:
            if _is_to_die(op) and faults.source_of(op["fault"]).needs_tracer:  # which killed it
                return Performed(KILLED, is_struck=True)
            raise
        if isinstance(answer, Performed):
            return answer
        # The child sent the disk that its recorder expects a kill to leave, and is killing itself.
        with contextlib.suppress(EOFError, ConnectionResetError):
            self._processes.get(self._name).pipe.recv()
        self._end()
        left = read_tree(str(self._directory.path))
        return Performed(KILLED, is_struck=True, unaccounted=first_mismatch(answer, left))

    def prepare(self, ops: Trace) -> None:
        self._ask("prepare", ops)

    def run_task(self, ops: Trace, start_at: int = 0) -> History:
        calls: History = self._ask("task", ops, start_at, locks.is_gated(), whereabouts.task.get())
        return calls

    def kill(self) -> None:
        self._processes.kill(self._name)

    def close(self) -> None:
        if self.alive:
            self._ask("close")

    def _ask(self, *request: Any) -> Any:
        pipe = self._processes.get(self._name).pipe
        try:
            pipe.send((*request, self._untold()))
            while (message := pipe.recv())[0] == "event":
                pipe.send(locks.pause(*message[1:]))
        except (EOFError, OSError):
            raise HandleFailed(f"the process ended with status {self._end()}") from None
        if message[0] == "failed":
            raise HandleFailed(message[1])
        self._directory.names.apply(message[2])
        return message[1]

    def _untold(self) -> list[Change]:
        """What the store has made since the last request."""
        changes = self._directory.names.changes[self._told :]
        self._told += len(changes)
        return changes

    def _end(self) -> int:
        self.alive = False
        return self._processes.stop(self._name)


def _is_to_die(op: Op) -> bool:
    return any(source.effect is Effect.PROCESS_DIES for source in faults.sources_in([op]))


def _version(store: Store, handle: str) -> Version:
    return store.previous if is_old(handle) else store


def _serve(subject: Store, name: str, heartbeat: Heartbeat, pipe: Connection) -> None:
    quieten()
    store, Heartbeat.current = _version(subject, name), heartbeat
    interpose.watch.recorder = None

    def gate(event: str, call: str) -> bool:
        pipe.send(("event", event, call))
        return bool(pipe.recv())

    def die(recorder: Recorder) -> None:
        pipe.send(("done", disk.build(recorder.changes), []))
        os.kill(os.getpid(), signal.SIGKILL)

    names = CaseNames()
    while True:
        answer: Any = None
        *request, changes = pipe.recv()
        names = CaseNames() if request[0] == "open" else names
        names.apply(changes)
        told = len(names.changes)
        try:
            match request:
                case "open", path, nonce, url, watched, is_cold:
                    whereabouts.join(heartbeat.folder)
                    if watched:
                        interpose.install(watched)
                    directory = CaseDirectory(Path(path), nonce, heartbeat.beat, url, names)
                    handle = LocalHandle(store, directory, is_cold=is_cold)
                case "perform", op if _is_to_die(op):
                    recorder = Recorder(path, tempfile.gettempdir())
                    interpose.watch.recorder = recorder
                    answer = handle.perform(op, functools.partial(die, recorder))
                    interpose.watch.recorder = None
                case "perform", op:
                    answer = handle.perform(op)
                case "prepare", ops:
                    handle.prepare(ops)
                case "task", ops, start_at, gated, number:
                    whereabouts.enter_task(number)
                    gating = locks.gated(gate) if gated else contextlib.nullcontext()
                    with gating, awaits.alone_on_the_loop():
                        answer = handle.run_task(ops, start_at)
                case ("exit",):
                    return _end_drivers(pipe) if store.traits.driver else None
                case _:
                    handle.close()
        except HandleFailed as failure:
            pipe.send(("failed", str(failure)))
        else:
            pipe.send(("done", answer, names.changes[told:]))


def _end_drivers(pipe: Connection) -> None:
    """A driver exits when its input ends."""
    drivers = psutil.Process().children(recursive=True)
    os.closerange(3, pipe.fileno())
    os.closerange(pipe.fileno() + 1, os.sysconf("SC_OPEN_MAX"))
    for driver in psutil.wait_procs(drivers, _EXIT_SECONDS - 1)[1]:
        driver.kill()
