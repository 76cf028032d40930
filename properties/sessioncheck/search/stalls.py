"""What to make of a case that has stalled. It may be a hang, a lease or only a busy machine."""

import time

from sessioncheck import faults
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace
from sessioncheck.engine.worker import Worker

#: The timeout once it is certain that the run fails with a hang, since each is waited out.
_SHORT_TIMEOUT = 0.5
#: A lock that a broken connection has left may yet expire, so it gets this many timeouts.
_TIMEOUTS_AFTER_A_CUT = 7
#: A hang in an unscheduled race shows by luck.
_TRIES_OF_A_RACE = 25


class Stalls:
    def __init__(self, timeout: float) -> None:
        self.timeout = timeout
        #: The signatures of the hangs that have recurred.
        self.hangs: set[tuple[str, str]] = set()
        #: Set once one of them has failed the run.
        self.has_failed = False
        #: A wait after a cut has ended by itself, so others like it are not waited out.
        self._locks_expire = False

    def timeout_for(self, steps: Trace) -> float:
        if self.has_failed or (self._locks_expire and faults.is_cut(steps)):
            return min(_SHORT_TIMEOUT, self.timeout)
        return self.timeout

    def is_known(self, stalled: Result) -> bool:
        violation = stalled.violations[-1]
        is_a_lease = self._locks_expire and faults.is_cut(violation.steps)
        return is_a_lease or violation.signature() in self.hangs

    def as_known(self, stalled: Result) -> Result:
        if stalled.violations[-1].signature() in self.hangs:
            return stalled
        return Result(steps=stalled.steps, faults_fired=1, faults_seen=1, long_waits=1)

    def again(self, worker: Worker, steps: Trace) -> Result:
        """The case's true result. No other case may be running."""
        for _ in range(1 if faults.is_repeatable(steps) else _TRIES_OF_A_RACE):
            started = time.monotonic()
            result = worker.run(steps, patience_for(steps, self.timeout))
            if result.has_hung:
                self.hangs.add(result.violations[-1].signature())
                return result
        if faults.is_cut(steps) and time.monotonic() - started > self.timeout:
            self._locks_expire, result.long_waits = True, 1
        return result


def patience_for(steps: Trace, timeout: float) -> float:
    """The time for a call before a hang is certain."""
    return timeout * _TIMEOUTS_AFTER_A_CUT if faults.is_cut(steps) else timeout
