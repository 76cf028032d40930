"""Handles on the store under test in this process: in its main thread, or on a second loop."""

import contextlib
import logging
import os
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from sessioncheck import faults
from sessioncheck.core.errors import explain
from sessioncheck.core.linearizability import Call
from sessioncheck.core.records import History
from sessioncheck.core.steps import BUSY, RAISED, Op, Outcome, Trace, without
from sessioncheck.core.versions import ON_OPENING
from sessioncheck.runner.store import CaseDirectory, Opened, Version
from sessioncheck.targets.errors import kind_of
from sessioncheck.world import awaits, interpose, locks
from sessioncheck.world.syscalls import tracing


class Performed(NamedTuple):
    outcome: Outcome
    #: With a `fault` or a `dry_run`: the calls that a fault could have struck.
    calls: Sequence[str] = ()
    is_struck: bool = False
    #: After a real kill: a path at which the disk is not as the recorder had it.
    unaccounted: str | None = None


class HandleFailed(Exception):
    """Opening or closing a handle raised, or its process ended. The message says how."""


class LocalHandle:
    def __init__(self, store: Version, directory: CaseDirectory, *, is_cold: bool = False) -> None:
        """A cold one opens the store only at its first call."""
        self._directory, self._store = directory, store
        if store.traits.awaits:
            awaits.start_loop()
        self._opened = None if is_cold else self._open()

    @property
    def opened(self) -> Opened:
        self._opened = self._opened or self._open()
        return self._opened

    def perform(self, op: Op, die: Callable[[], None] | None = None) -> Performed:
        if "fault" not in op and "dry_run" not in op:
            return Performed(self._perform(op))
        start_tracer_for([op], self._store)
        with faults.watching(op, None, die) as tampering:
            return Performed(self._perform(op), tampering.calls, tampering.fired)

    def prepare(self, ops: Trace) -> None:
        if self._opened:
            for op in ops:
                self._opened.prepare(op)

    def run_task(self, ops: Trace, start_at: int = 0) -> History:
        """The calls that the operations made, from that moment on. It is in nanoseconds."""
        while time.monotonic_ns() < start_at:
            os.sched_yield()
        if self._opened is None:
            return self._open_and_run(ops)
        calls = []
        for index, op in enumerate(ops):
            if index:
                locks.pause(locks.POINT, "next call")
            self._directory.beat()
            with faults.watching(op, threading.get_ident()) as tampering:
                made = self.opened.record(without(op, "fault"))
            if tampering.fired and made:
                fault, last = op["fault"], made[-1]
                outcome = faults.source_of(fault).as_known(last.outcome)
                made[-1] = last._replace(
                    op=last.op | {"fault": fault}, outcome=outcome, is_struck=True
                )
            calls += made
        return calls

    def close(self) -> None:
        with _as_handle_failure("closing"):
            if self._opened:
                self._opened.close()

    def _open(self) -> Opened:
        with _as_handle_failure("opening"):
            return self._store.open(self._directory)

    def _perform(self, op: Op) -> Outcome:
        """Opening a cold handle is part of its first call, which fails if that does."""
        try:
            self._opened = self._opened or self._store.open(self._directory)
        except Exception as error:
            return _failure_to_open(error)
        return self._opened.perform(op)

    def _open_and_run(self, ops: Trace) -> History:
        start = time.monotonic_ns()
        try:
            self._opened = self._store.open(self._directory)
        except Exception as error:
            return [Call(ops[0], _failure_to_open(error), start, time.monotonic_ns())]
        calls = LocalHandle.run_task(self, ops)
        return [call._replace(start=start) for call in calls[:1]] + calls[1:]


class ThreadHandle(LocalHandle):
    """An async store that is opened, used and closed on a second event loop."""

    def __init__(self, store: Version, directory: CaseDirectory, *, is_cold: bool = False) -> None:
        with awaits.on_the_second_loop():
            super().__init__(store, directory, is_cold=is_cold)

    def perform(self, op: Op, die: Callable[[], None] | None = None) -> Performed:
        with awaits.on_the_second_loop():
            return super().perform(op, die)

    def prepare(self, ops: Trace) -> None:
        with awaits.on_the_second_loop():
            super().prepare(ops)

    def run_task(self, ops: Trace, start_at: int = 0) -> History:
        with awaits.on_the_second_loop():
            return super().run_task(ops, start_at)

    def close(self) -> None:
        with awaits.on_the_second_loop():
            super().close()


def needs_tracer(steps: Trace, store: Version) -> bool:
    if not store.traits.calls_are_traced:
        return False
    is_watched = any("dry_run" in step or "crash" in step or "pause" in step for step in steps)
    return is_watched or any(source.needs_tracer for source in faults.sources_in(steps))


def start_tracer_for(steps: Trace, store: Version) -> None:
    """It watches what the interposer does."""
    if interpose.watch.root and needs_tracer(steps, store):
        tracing.start(interpose.watch.root)


def quieten() -> None:
    """What a store logs about thousands of cases would bury the report."""
    warnings.simplefilter("ignore")
    sys.unraisablehook = lambda unraisable: None
    logging.disable()


def _failure_to_open(error: Exception) -> Outcome:
    kind = RAISED if kind_of(error) == "failed" else BUSY
    return {"error": kind, "exception": f"{explain(error)} {ON_OPENING}"}


@contextlib.contextmanager
def _as_handle_failure(doing: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        raise HandleFailed(f"{explain(error)} (on {doing} a handle)") from error
