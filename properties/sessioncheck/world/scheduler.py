"""Lets one task run at a time, and switches between them as a schedule says.

A decision is a moment at which more than one task could go on. By default the running task
does, or the next one if it cannot. A schedule lists the exceptions, as (decision, task) pairs.
"""

import _thread
from collections.abc import Callable, Sequence
from time import sleep as real_sleep

from sessioncheck.core.records import Decision
from sessioncheck.world.locks import BLOCKED, POINT, RELEASED, SLEEP, UNSEEN
from sessioncheck.world.switches import Switches

DONE = "done"
_READY = "ready"
# A task that polls without sleeping would otherwise starve the one that it waits for.
_MAX_STREAK = 200
_MAX_TIMELINE = 2000
_LOCKING_CALLS, _UNLOCKING_CALLS = ("lock", "acquire"), ("unlock", "release", "close")
_QUIET_CALLS = frozenset({"open", "close", "stat", "read", "list", "fsync"})
_POLL_SECONDS = 0.0002


class Scheduler:
    #: How long a task may be silent before it counts as waiting on something unseen. Long at
    #: first, since a busy machine looks the same; short once this process has seen it happen.
    patience = 1.0

    def __init__(
        self, tasks: int, schedule: Sequence[Sequence[int]], on_stall: Callable[[], None]
    ) -> None:
        self.decisions: list[Decision] = []
        #: Which task made which call, in order.
        self.timeline: list[tuple[int, str]] = []
        self.switches = Switches()
        #: False once a task ran unsupervised, so that the schedule may not repeat the run.
        self.exact = True
        self._exceptions = {pair[0]: pair[1] for pair in schedule}
        self._on_stall = on_stall
        self._status = [_READY] * tasks
        self._locks_held = [0] * tasks
        self._last_call = [""] * tasks
        self._telling = True
        self._turns = [_thread.allocate_lock() for _ in range(tasks)]
        self._finished = _thread.allocate_lock()
        self._mutex = _thread.allocate_lock()
        self._running: int | None = None
        self._events = self._streak = 0
        for lock in (*self._turns, self._finished):
            lock.acquire()

    def wait_for_turn(self, task: int) -> None:
        self._turns[task].acquire()

    def supervise(self) -> None:
        """Start the tasks, and return when all are done."""
        with self._mutex:
            self._hand_over(-1, self._choose(-1, DONE))
        events = -1
        while not self._finished.acquire(timeout=Scheduler.patience / 2):
            with self._mutex:
                if self._events == events and self._running is not None:
                    self._leave_behind(self._running)
                events = self._events

    def gate(self, task: int, event: str, call: str) -> bool:
        """See `locks.Gate`."""
        with self._mutex:
            self._events += 1
            if event == UNSEEN:
                event, self.exact = BLOCKED, False
            self._status[task] = event if event in (BLOCKED, DONE) else _READY
            if event in (RELEASED, DONE):
                self._status = [_READY if s == BLOCKED else s for s in self._status]
            if event == RELEASED:
                self._note(task, call)
            self._weigh(task, event, call)
            stalled = _READY not in self._status and BLOCKED in self._status
            if self._running in (task, None):
                self._hand_over(task, self._choose(task, event))
            others_run = self._running != task
            if event == DONE:
                self.switches.ended(task)
            elif others_run:
                self.switches.paused(task, waits=event in (BLOCKED, SLEEP))
            if event == POINT and call in _LOCKING_CALLS:
                self.switches.locked(task)
            elif event == RELEASED and call in _UNLOCKING_CALLS:
                self.switches.unlocked(task)
            if event == DONE and set(self._status) == {DONE}:
                self._finished.release()
        if others_run and event != DONE:
            self.wait_for_turn(task)
        if stalled:
            # A deadlock, unless a timeout or another thread ends it. The watchdog decides.
            self._on_stall()
            real_sleep(_POLL_SECONDS)
        elif event not in (RELEASED, DONE):
            self._note(task, f"{call} (waited)" if event == BLOCKED else call)
        return others_run

    def _weigh(self, task: int, event: str, call: str) -> None:
        last, self._last_call[task] = self._last_call[task], RELEASED if event == RELEASED else call
        if event != POINT:
            self._telling = True
        elif last in ("", RELEASED) or (last, call) == ("close", "close"):
            self._telling = False  # much the same as switching at the previous decision
        else:
            quiet = call in _QUIET_CALLS and last in (*_QUIET_CALLS, *_LOCKING_CALLS)
            self._telling = not (quiet and self._locks_held[task] > 0)
        change = (event == POINT and call in _LOCKING_CALLS) - (event == RELEASED)
        self._locks_held[task] = max(self._locks_held[task] + change, 0)

    def _choose(self, task: int, event: str) -> int | None:
        count = len(self._status)
        in_turn = [(task + 1 + offset) % count for offset in range(count)]  # `task` comes last
        ready = [other for other in in_turn if self._status[other] == _READY]
        if not ready:
            return next((other for other in in_turn if self._status[other] == BLOCKED), None)
        if len(ready) == 1:
            return ready[0]
        if task in ready and (event == SLEEP or self._streak > _MAX_STREAK):
            ready.remove(task)
        default = task if task in ready else ready[0]
        wanted = self._exceptions.get(len(self.decisions), default)
        chosen = wanted if wanted in ready else default
        self.decisions.append(
            Decision(tuple(t for t in ready if t != chosen), task in ready, self._telling)
        )
        return chosen

    def _hand_over(self, task: int, chosen: int | None) -> None:
        self._running = chosen
        self._streak = self._streak + 1 if chosen == task else 0
        if chosen is not None and chosen != task:
            self._turns[chosen].release()

    def _leave_behind(self, task: int) -> None:
        if _READY in (status for other, status in enumerate(self._status) if other != task):
            self.exact = False
            Scheduler.patience = 0.02
            self._status[task] = UNSEEN
            self._hand_over(task, self._choose(task, BLOCKED))

    def _note(self, task: int, call: str) -> None:
        polling = call.endswith("(waited)") and self.timeline[-1:] == [(task, call)]
        if len(self.timeline) < _MAX_TIMELINE and not polling:
            self.timeline.append((task, call))
