"""Tells a worker that hangs from one that is slow, or that a busy machine keeps waiting."""

import contextlib
import time

import psutil

from sessioncheck.world.heartbeat import Heartbeat

_LOOKS_PER_TIMEOUT = 10
#: A call that computes may be getting somewhere, so it gets this many timeouts of processor time.
_LONGER_IF_COMPUTING = 3
#: A process that uses less of the processor than this is only polling.
_BUSY_SHARE = 0.1
#: Each call shows life, so a step that retries without end needs a limit of its own.
_TIMEOUTS_PER_STEP = 12


class Watchdog:
    """For one request. It adds up intervals, so a machine that was suspended is forgiven."""

    def __init__(self, pid: int, heartbeat: Heartbeat, timeout: float) -> None:
        self.timeout = timeout
        self._pid, self._heartbeat = pid, heartbeat
        self._interval = timeout / _LOOKS_PER_TIMEOUT
        self._next_look = time.monotonic() + self._interval
        self._beats = self._round = -1
        self._computed = self._silent = self._in_round = 0.0

    def seconds_to_the_next_look(self) -> float:
        return max(self._next_look - time.monotonic(), 0)

    def sees_a_hang(self) -> bool:
        if self.seconds_to_the_next_look():
            return False
        self._next_look = time.monotonic() + self._interval
        (beats, round), lost = self._heartbeat.counts(), self._seconds_lost()
        self._silent = self._silent + lost if beats == self._beats else 0
        self._in_round = self._in_round + lost if round == self._round else 0
        self._beats, self._round = beats, round
        return self._silent >= self.timeout or self._in_round >= _TIMEOUTS_PER_STEP * self.timeout

    def _seconds_lost(self) -> float:
        """Of the last interval. Time spent waiting for a processor is not the store's doing."""
        before, self._computed, is_runnable = self._computed, 0.0, False
        with contextlib.suppress(psutil.Error):
            worker = psutil.Process(self._pid)
            for process in (worker, *worker.children(recursive=True)):
                self._computed += sum(process.cpu_times()[:2])
                is_runnable |= process.status() == psutil.STATUS_RUNNING
        computed = min(max(self._computed - before, 0), self._interval)
        if is_runnable or computed > _BUSY_SHARE * self._interval:
            return computed / _LONGER_IF_COMPUTING
        return self._interval
