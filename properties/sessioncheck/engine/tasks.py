"""Runs the tasks of a `concurrently` step, freely or under the scheduler."""

import _thread
import functools
import gc
import itertools
import sys
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import FREE, Trace
from sessioncheck.engine.contract import History
from sessioncheck.engine.handles import LocalHandle, RemoteHandle
from sessioncheck.world import locks
from sessioncheck.world.scheduler import DONE, Decision, Scheduler

_HEAD_START_NS = 700_000  # for every thread and process to reach the starting line
_MAX_TIMELINE_LINES = 8


class Ran(NamedTuple):
    #: By task.
    calls: list[History]
    #: Which task did what, for a reader.
    notes: list[str]
    decisions: list[Decision]
    exact: bool
    timeline: list[tuple[int, str]]


def run_tasks(
    programs: Sequence[Trace],
    schedule: Json,
    handles: Sequence[LocalHandle | RemoteHandle],
    on_stall: Callable[[list[str]], None],
) -> Ran:
    for handle, program in zip(handles, programs, strict=True):
        if isinstance(handle, LocalHandle):
            handle.prepare(program)
    tasks = [functools.partial(h.run_task, p) for h, p in zip(handles, programs, strict=True)]
    if schedule == FREE:
        return Ran(_run_freely(tasks), [], [], exact=False, timeline=[])
    scheduler = Scheduler(len(tasks), schedule, lambda: on_stall(_timeline(scheduler)))

    def scheduled(index: int) -> History:
        scheduler.wait_for_turn(index)
        try:
            with locks.gated(functools.partial(scheduler.gate, index)):
                return tasks[index]()
        finally:
            scheduler.gate(index, DONE, "")

    gc.disable()  # a collection can close a file, and so add a scheduling point, at any moment
    try:
        calls = _in_threads(scheduled, len(tasks), scheduler.supervise)
    finally:
        gc.enable()
    return Ran(
        calls, _timeline(scheduler), scheduler.decisions, scheduler.exact, scheduler.timeline
    )


def _run_freely(tasks: Sequence[Callable[[int], History]]) -> list[History]:
    start_at = time.monotonic_ns() + _HEAD_START_NS
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        return _in_threads(lambda index: tasks[index](start_at), len(tasks), lambda: None)
    finally:
        sys.setswitchinterval(usual)


def _in_threads(
    work: Callable[[int], History], count: int, meanwhile: Callable[[], None]
) -> list[History]:
    calls: list[History] = [[] for _ in range(count)]
    errors: list[BaseException] = []
    running = [_thread.allocate_lock() for _ in range(count)]

    def run(index: int) -> None:
        try:
            calls[index] = work(index)
        except BaseException as error:
            errors.append(error)
        finally:
            running[index].release()

    for index, lock in enumerate(running):
        lock.acquire()
        _thread.start_new_thread(run, (index,))  # `Thread.start` would wait for each
    meanwhile()
    for lock in running:
        lock.acquire()
    if errors:
        raise errors[0]
    return calls


def _timeline(scheduler: Scheduler) -> list[str]:
    turns = itertools.groupby(list(scheduler.timeline), key=lambda event: event[0])
    lines: list[str] = []
    for task, events in itertools.islice(turns, _MAX_TIMELINE_LINES):
        runs = ((call, len([*run])) for (_, call), run in itertools.groupby(events))
        calls = [call if count == 1 else f"{call} x{count}" for call, count in runs]
        shown = calls if len(calls) <= 12 else [*calls[:3], "...", *calls[-8:]]
        lines.append(f"{'then ' if lines else 'first '}task {task}: {', '.join(shown)}")
    return lines
