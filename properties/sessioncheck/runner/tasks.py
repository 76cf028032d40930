"""Runs the tasks of a `concurrently` step, freely or under the scheduler."""

import _thread
import contextlib
import functools
import gc
import itertools
import sys
import time
from collections.abc import Callable, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.records import History, Overlapped
from sessioncheck.core.steps import FREE, THREAD_HANDLE, Op, Trace
from sessioncheck.runner.handles import LocalHandle
from sessioncheck.runner.open_handles import OpenHandles
from sessioncheck.runner.pausing import run_paused
from sessioncheck.runner.workspace import Workspace
from sessioncheck.targets.stdio.overlap import Overlap
from sessioncheck.world import awaits, locks, whereabouts
from sessioncheck.world.relay import Lane, Listener
from sessioncheck.world.scheduler import DONE, Scheduler
from sessioncheck.world.wire_scheduler import WireScheduler

_HEAD_START_NS = 700_000  # for every thread and process to reach the starting line
_MAX_TIMELINE_LINES = 8
_MAX_PREPARED = 20


def run_tasks(
    programs: Sequence[Trace],
    step: Op,
    open_handles: OpenHandles,
    workspace: Workspace,
) -> Overlapped:
    names, schedule = [task["handle"] for task in step["tasks"]], step["schedule"]
    handles = list(map(open_handles.get, names))
    for handle, program in zip(handles, programs, strict=True):
        handle.prepare(program[:_MAX_PREPARED])
    tasks = [functools.partial(h.run_task, p) for h, p in zip(handles, programs, strict=True)]
    if "pause" in step:
        return run_paused(tasks, step["pause"])
    if workspace.store.traits.overlaps:
        here = [index for index, handle in enumerate(handles) if isinstance(handle, LocalHandle)]
        is_scheduled = len(here) == len(tasks) and not step.get("wire")
        overlap = Overlap(here, schedule if is_scheduled else FREE)
        for index in here:
            tasks[index] = functools.partial(overlap.run, index, tasks[index])
        if is_scheduled:
            return overlap.overlapped(_in_threads(lambda i: tasks[i](), len(tasks), lambda: None))
        schedule = schedule if step.get("wire") else FREE
    if schedule == FREE:
        return Overlapped(_run_freely(tasks))
    if step.get("wire"):
        lanes = list(map(open_handles.wire.lane, names))
        return _run_on_the_wire(tasks, lanes, schedule, workspace.store.traits.pace)
    on_stall = workspace.heartbeat.note
    on_the_first_loop = sum(type(handle) is LocalHandle for handle in handles)
    scheduler = Scheduler(len(tasks), schedule, lambda: on_stall(_timeline(scheduler)))

    def scheduled(index: int) -> History:
        scheduler.wait_for_turn(index)
        is_alone = len(tasks) > 1 and (names[index] == THREAD_HANDLE or on_the_first_loop == 1)
        alone = awaits.alone_on_the_loop() if is_alone else contextlib.nullcontext()
        try:
            with locks.gated(functools.partial(scheduler.gate, index)), alone:
                return tasks[index]()
        finally:
            scheduler.gate(index, DONE, "")

    gc.disable()  # a collection can close a file, and so add a scheduling point, at any moment
    try:
        calls = _in_threads(scheduled, len(tasks), scheduler.supervise)
    finally:
        gc.enable()
    # A reply that has come already is not awaited, so beside a server a schedule may not repeat.
    scheduler.exact &= not workspace.store.traits.wired
    return _overlapped(calls, scheduler)


def _run_on_the_wire(
    tasks: Sequence[Callable[[], History]], lanes: Sequence[Lane], schedule: Json, pace: float
) -> Overlapped:
    scheduler = WireScheduler(len(tasks), schedule, pace)

    def run(index: int) -> History:
        lanes[index].listener = scheduler.tasks[index]
        try:
            return tasks[index]()
        finally:
            lanes[index].listener = Listener()
            scheduler.tasks[index].finish()

    return _overlapped(_in_threads(run, len(tasks), scheduler.supervise), scheduler)


def _overlapped(calls: list[History], scheduler: Scheduler | WireScheduler) -> Overlapped:
    notes = _timeline(scheduler)
    timeline, places = scheduler.timeline, scheduler.switches.places
    return Overlapped(calls, notes, timeline, scheduler.decisions, scheduler.exact, places)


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
        whereabouts.enter_task(index)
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


def _timeline(scheduler: Scheduler | WireScheduler) -> list[str]:
    turns = itertools.groupby(list(scheduler.timeline), key=lambda event: event[0])
    lines: list[str] = []
    for task, events in itertools.islice(turns, _MAX_TIMELINE_LINES):
        runs = ((call, len([*run])) for (_, call), run in itertools.groupby(events))
        calls = [call if count == 1 else f"{call} x{count}" for call, count in runs]
        shown = calls if len(calls) <= 12 else [*calls[:3], "...", *calls[-8:]]
        lines.append(f"{'then ' if lines else 'first '}task {task}: {', '.join(shown)}")
    return lines
