"""Holds each task's requests to the server, and releases them one at a time, as a schedule says.

Decisions and schedules are those of `scheduler`. Silence is all that tells a request which waits
for a lock in the server from a slow one, so a run that has met such a wait is not exact.
"""

import threading
import time
from collections.abc import Sequence

from sessioncheck.core.records import Decision
from sessioncheck.world import whereabouts
from sessioncheck.world.relay import Link, Listener, command_in, statement_in
from sessioncheck.world.switches import Switches

#: How long a request may go unanswered, and a task may send nothing, before the others go on.
_BLOCKED_SECONDS, _SILENT_SECONDS = 0.04, 0.3
#: A busy machine looks the same, so until this process has seen a real wait, each gets this more.
_BENEFIT_OF_THE_DOUBT = 1.0
# A task that polls for a lock would otherwise starve the one that holds it.
_MAX_STREAK = 40
_MAX_TIMELINE = 2000
#: The first request on a connection often only sets it up.
_HANDSHAKE = 1


class Task(Listener):
    """Listens on the lane of one task's handle."""

    def __init__(self, changed: threading.Condition) -> None:
        self.held: list[tuple[Link, bytes]] = []
        self.unanswered: set[Link] = set()
        self.last_sent = b""
        self.is_done = self.is_silent = False
        #: Its request has been seen to wait, as for a lock.
        self.is_blocked = False
        self._changed = changed

    def request(self, link: Link, start: bytes) -> None:
        with self._changed:
            self.held.append((link, start))
            self.is_silent = False
            self._changed.notify_all()
            self._changed.wait_for(lambda: (link, start) not in self.held or self.is_done)

    def reply(self, link: Link) -> None:
        with self._changed:
            self.unanswered.discard(link)
            self.is_blocked = False
            self._changed.notify_all()

    def finish(self) -> None:
        with self._changed:
            self.is_done = True
            self._changed.notify_all()


class WireScheduler:
    has_seen_a_wait = False

    def __init__(self, tasks: int, schedule: Sequence[Sequence[int]], pace: float) -> None:
        self.decisions: list[Decision] = []
        self.timeline: list[tuple[int, str]] = []
        self.switches, self.exact = Switches(), True
        self._changed = threading.Condition(threading.Lock())
        self.tasks = [Task(self._changed) for _ in range(tasks)]
        self._exceptions = {pair[0]: pair[1] for pair in schedule}
        self._pace = pace
        self._running, self._streak = -1, 0
        self._last_link: Link | None = None

    def supervise(self) -> None:
        """Returns when every task has finished."""
        with self._changed:
            while True:
                self._settle()
                if all(task.is_done for task in self.tasks):
                    return self.switches.ended(max(self._running, 0))
                if ready := [i for i, t in enumerate(self.tasks) if t.held and not t.is_done]:
                    self._release(self._choose(ready))
                else:
                    self._changed.wait(_SILENT_SECONDS)

    def _settle(self) -> None:
        """Until each task is held, finished or blocked."""
        since = time.monotonic()
        while busy := list(filter(self._may_go_on, self.tasks)):
            is_thinking = any(not task.unanswered for task in busy)
            patience = 2 * self._pace + (_SILENT_SECONDS if is_thinking else _BLOCKED_SECONDS)
            if not WireScheduler.has_seen_a_wait:
                patience += _BENEFIT_OF_THE_DOUBT
            if self._changed.wait(since + patience - time.monotonic()):
                since = time.monotonic()
                continue
            self.exact, WireScheduler.has_seen_a_wait = False, True
            for task in busy:
                task.is_blocked = bool(task.unanswered)
                task.is_silent = not task.is_blocked
            return

    def _may_go_on(self, task: Task) -> bool:
        """A blocked task may have been woken by the last request, unless that kept its locks."""
        if task.is_blocked and self._last_link and self._last_link.is_in_a_transaction:
            return False
        return not (task.held or task.is_done or task.is_silent)

    def _choose(self, ready: list[int]) -> int:
        running = self._running
        if len(ready) > 1 and running in ready:
            task = self.tasks[running]
            if task.held[0][1] == task.last_sent or self._streak > _MAX_STREAK:
                ready.remove(running)
        if len(ready) == 1:
            return ready[0]
        default = running if running in ready else ready[0]
        wanted = self._exceptions.get(len(self.decisions), default)
        chosen = wanted if wanted in ready else default
        is_telling = running not in ready or self.tasks[running].held[0][0].requests > _HANDSHAKE
        others = tuple(index for index in ready if index != chosen)
        self.decisions.append(Decision(others, running in ready, is_telling))
        return chosen

    def _note_switch(self, index: int) -> None:
        task = self.tasks[index]
        if task.is_done:
            return self.switches.ended(index)
        whereabouts.note_statement(
            statement_in(task.held[0][1] if task.held else task.last_sent), index
        )
        self.switches.paused(index, waits=not task.held)

    def _release(self, index: int) -> None:
        if self._running not in (index, -1):
            self._note_switch(self._running)
        task = self.tasks[index]
        link, task.last_sent = task.held.pop(0)
        self._last_link = link
        if not link.has_ended.is_set():
            task.unanswered.add(link)
        self._streak = self._streak + 1 if index == self._running else 0
        self._running = index
        if len(self.timeline) < _MAX_TIMELINE:
            self.timeline.append((index, command_in(task.last_sent) or "request"))
        self._changed.notify_all()
