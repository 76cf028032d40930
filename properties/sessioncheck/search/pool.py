"""Runs jobs on several workers at once. Each job stays on one worker."""

import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Self

import attrs

from sessioncheck import faults
from sessioncheck.core.result import Result
from sessioncheck.core.versions import has_both
from sessioncheck.derive.fitting import as_offered
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, wait_for_any
from sessioncheck.plan.jobs import Case
from sessioncheck.plan.order import Planned
from sessioncheck.search.stalls import Stalls


@attrs.define(eq=False)
class Task:
    """A job that has been started."""

    planned: Planned
    ended: list[tuple[Case, Result]] = attrs.Factory(list)
    is_done: bool = False
    #: What its cases have taken.
    seconds: float = 0.0


@attrs.define(eq=False)
class _Seat:
    worker: Worker
    task: Task | None = None
    case: Case = Case(())  # noqa: RUF009 (immutable)
    began: float = 0.0
    #: That of the case, from when the worker has answered until the job has been told.
    result: Result | None = None

    @property
    def is_busy(self) -> bool:
        return self.task is not None and self.result is None


class Pool:
    def __init__(self, subject: Subject, size: int, stalls: Stalls) -> None:
        self._subject, self._stalls = subject, stalls
        self._seats = [_Seat(Worker(subject, stalls.timeout)) for _ in range(size)]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        with contextlib.ExitStack() as every:
            for seat in self._seats:
                every.callback(seat.worker.stop)

    def has_room(self) -> bool:
        return any(seat.task is None for seat in self._seats)

    def start(self, planned: Planned) -> Task:
        task = Task(planned)
        free = (seat for seat in self._seats if seat.task is None)
        case = next(planned.job.cases, None)
        # Replacing a worker's process takes as long as many cases do.
        seat = max(free, key=lambda seat: case is not None and seat.worker.suits(case.steps))
        seat.task = task
        self._begin(seat, task, case)
        return task

    def wait(self, seconds: float) -> None:
        """Until some job has moved on, or so many seconds have passed."""
        if not any(seat.result for seat in self._seats):
            self._collect(seconds)
        for seat in self._seats:
            if seat.task and seat.result:
                self._go_on(seat, seat.task, seat.result)

    def abandon(self, is_unwanted: Callable[[Task], bool]) -> None:
        for seat in self._seats:
            if seat.task and is_unwanted(seat.task):
                seat.worker.stop()
                seat.task.is_done = True
                seat.task = seat.result = None

    @contextlib.contextmanager
    def alone(self) -> Iterator[Worker]:
        """A worker of its own, while no other runs a case."""
        self._settle()
        with Worker(self._subject, self._stalls.timeout) as worker:
            yield worker

    def _go_on(self, seat: _Seat, task: Task, result: Result) -> None:
        if result.has_hung and task.planned.job.is_large:
            self._settle()  # the other cases may be what has slowed it
            result = seat.worker.run(seat.case.steps, self._stalls.timeout_for(seat.case.steps))
            if result.has_hung:
                result = Result(undecided="the store is too slow for a case of this size")
        elif result.has_hung and (explained := self._stalls.explained(result)):
            result = explained
        elif result.has_hung:
            self._settle()
            result = self._stalls.again(seat.worker, seat.case.steps)
            task.seconds += result.seconds_waited
        # A hang between two versions ends its job, which so cannot run that case again.
        is_kept_back = seat.case.is_trial and not (result.has_hung and has_both(seat.case.steps))
        shown = attrs.evolve(result, violations=[], lost_worker=False) if is_kept_back else result
        task.ended.append((seat.case, shown))
        try:
            case = None if result.has_hung else task.planned.job.cases.send(result)
        except StopIteration:
            case = None
        self._begin(seat, task, case)

    def _begin(self, seat: _Seat, task: Task, case: Case | None) -> None:
        if case is None:
            task.is_done, seat.task, seat.result = True, None, None
            return
        steps = as_offered(case.steps, self._subject.model)
        seat.case, seat.began, seat.result = case._replace(steps=steps), time.monotonic(), Result()
        timeout = self._stalls.timeout_for(steps)
        if faults.disturbs_the_server(steps):
            self._settle()
            seat.result = seat.worker.run(steps, timeout)
        elif steps:
            seat.worker.begin(steps, timeout)
            seat.result = None

    def _settle(self) -> None:
        while any(seat.is_busy for seat in self._seats):
            self._collect(float("inf"))

    def _collect(self, seconds: float) -> None:
        busy = {seat.worker: seat for seat in self._seats if seat.is_busy}
        for worker in wait_for_any(list(busy), seconds) if busy else ():
            seat = busy[worker]
            seat.result = worker.result()
            if seat.task:
                seat.task.seconds += time.monotonic() - seat.began
