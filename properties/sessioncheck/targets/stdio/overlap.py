"""Tasks whose calls overlap in one driver, by way of its `overlap` request.

Each task is a thread here. Whenever all of them wait for the driver, one sends what they have asked
for, and hands the answer to its task. The driver stands still meanwhile.

A schedule is as in `world.scheduler`, but a decision only ever starts a task, and none is paused.
Decision 0 is who starts first, and each later one is a tick of the driver's event loop.
"""

import asyncio
import functools
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import DriverError
from sessioncheck.core.records import Decision, History, Overlapped
from sessioncheck.core.steps import FREE
from sessioncheck.targets.errors import remote_error
from sessioncheck.targets.stdio.driver import Driver

T = TypeVar("T")

#: A call mostly reads its store near its start and writes it near its end, or else just after a
#: turn. Its other microtasks, often hundreds, are mostly a serializer's.
_TICKS_NEAR_AN_END = 4
_TURN = "t"

_current = threading.local()


def is_under_way() -> bool:
    """Whether this thread is one of the tasks."""
    return getattr(_current, "ask", None) is not None


def ask(driver: Driver, method: str, params: Json) -> Json:
    """As `Driver.ask`, from any thread."""
    return _current.ask(driver, method, params) if is_under_way() else driver.ask(method, params)


class Overlap:
    def __init__(self, tasks: Sequence[int], schedule: Json) -> None:
        """With a `FREE` schedule they all start at once, in their order."""
        self._tasks, self._is_free = tasks, schedule == FREE
        #: The tick after which each starts. One that has none waits until no other runs.
        self._offsets = dict.fromkeys(tasks, 0)
        if not self._is_free:
            self._offsets = {task: at for at, task in reversed(schedule) if task in tasks}
            if 0 not in self._offsets.values():
                self._offsets[min(tasks, key=self._offsets.__contains__)] = 0
        self._decisions = [
            Decision(tuple(t for t in tasks if self._offsets.get(t) != 0), False, True)
        ]
        self._changed = threading.Condition()
        #: The tasks that are neither waiting for the driver nor done.
        self._busy = set(tasks)
        self._unsent: dict[int, Json] = {}
        self._sent: set[int] = set()
        self._asked: dict[int, str] = {}
        self._answers: dict[int, Json | DriverError] = {}
        self._started_at: dict[int, int] = {}
        self._timeline: list[tuple[int, str]] = []
        self._ticks, self._exact = "", not self._is_free

    def run(self, task: int, work: Callable[..., T], *arguments: Any) -> T:
        """In a thread of the task's own."""
        _current.ask = functools.partial(self._ask, task)
        try:
            return work(*arguments)
        finally:
            _current.ask = None
            with self._changed:
                self._busy.discard(task)
                self._changed.notify_all()

    def overlapped(self, calls: list[History]) -> Overlapped:
        """A task's first call is dated from when the driver took it up."""
        for task, start in self._started_at.items():
            calls[task][:1] = [
                first._replace(start=min(start, first.end)) for first in calls[task][:1]
            ]
        if self._is_free:
            return Overlapped(calls)
        return Overlapped(calls, self._notes(), self._timeline, self._decisions, self._exact)

    def _ask(self, task: int, driver: Driver, method: str, params: Json) -> Json:
        with self._changed:
            after = 0 if task in self._asked else self._offsets.get(task)
            self._unsent[task] = {"task": task, "after": after, "method": method, "params": params}
            self._asked[task] = method
            self._busy.discard(task)
            while task not in self._answers:
                if self._busy:
                    self._changed.wait()
                else:
                    self._exchange(driver)
            answer = self._answers.pop(task)
        if isinstance(answer, DriverError):
            raise answer
        if answer.get("error"):
            raise remote_error(answer["error"])
        return answer.get("result")

    def _exchange(self, driver: Driver) -> None:
        calls = [self._unsent.pop(task) for task in sorted(self._unsent)]
        self._sent |= {call["task"] for call in calls}
        sent_at = time.monotonic_ns()
        try:
            answer = driver.ask("overlap", {"calls": calls})
            self._note(answer, sent_at)
            answers = {answer["task"]: answer}
        except DriverError as error:
            answers = dict.fromkeys(self._sent, error)
        self._sent -= answers.keys()
        self._busy |= answers.keys()
        self._answers |= answers
        self._changed.notify_all()

    def _note(self, answer: Json, sent_at: int) -> None:
        for task in answer["started"]:
            self._started_at.setdefault(task, sent_at)
            self._timeline.append((task, self._asked[task]))
        ticks = answer["ticks"]
        waiting = tuple(t for t in self._tasks if t not in self._started_at | self._offsets)
        for at in range(len(ticks)) if waiting else ():
            is_near_an_end = min(at, len(ticks) - 1 - at) < _TICKS_NEAR_AN_END
            self._decisions.append(Decision(waiting, True, is_near_an_end or ticks[at] == _TURN))
        self._ticks += ticks
        self._exact &= answer["exact"]

    def _notes(self) -> list[str]:
        notes = []
        for task in self._started_at:
            before = self._ticks[: self._offsets.get(task, 0)]
            if task not in self._offsets:
                notes.append(f"task {task} starts when the others have ended")
            elif not before:
                notes.append(f"task {task} starts at once")
            else:
                turns = before.count(_TURN)
                parts = [_counted(turns, "callback")] if turns else []
                parts.append(_counted(len(before.rpartition(_TURN)[2]), "microtask"))
                notes.append(f"task {task} starts after {' and '.join(parts)}, in the same process")
        return notes


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


class Gathering:
    """A driver's store for a coroutine: the calls that are made before an await overlap."""

    def __init__(self, store: Any) -> None:
        self._store = store
        self._made: list[tuple[Callable[[], Any], asyncio.Future[Any]]] = []

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        return functools.partial(self._call, found) if callable(found) else found

    def _call(self, method: Callable[..., Any], /, *arguments: Any, **options: Any) -> Any:
        loop = asyncio.get_running_loop()
        if not self._made:
            loop.call_soon(self._carry_out)
        self._made.append((functools.partial(method, *arguments, **options), loop.create_future()))
        return self._made[-1][1]

    def _carry_out(self) -> None:
        made, self._made = self._made, []
        overlap = Overlap(range(len(made)), FREE)
        with ThreadPoolExecutor(len(made), "sessioncheck") as threads:
            ran = [threads.submit(overlap.run, task, call) for task, (call, _) in enumerate(made)]
        for (_, future), done in zip(made, ran, strict=True):
            if error := done.exception():
                future.set_exception(error)
            else:
                future.set_result(done.result())
