"""What to make of a case that has stalled. It may be a hang, a lease or only a busy machine."""

import time

from sessioncheck import faults
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace
from sessioncheck.core.traits import Traits
from sessioncheck.engine.worker import Worker

#: The timeout once it is certain that the run fails with a hang, since each is waited out.
_SHORT_TIMEOUT = 0.5
#: A lock whose holder was cut off gets this many timeouts to expire. A minute is a usual lease.
_TIMEOUTS_FOR_A_LEASE = 14
#: A hang in an unscheduled race shows by luck.
_TRIES_OF_A_RACE = 25


class Stalls:
    def __init__(self, traits: Traits, timeout: float) -> None:
        self.timeout = timeout
        #: Set once a hang has failed the run.
        self.has_failed = False
        self._traits = traits
        #: The signatures of the hangs that have recurred.
        self._hangs: set[tuple[str, str]] = set()
        #: One lease has been waited out, so later ones are not.
        self._has_leases = False

    def timeout_for(self, steps: Trace) -> float:
        if self.has_failed or self._may_meet_a_lease(steps):
            return min(_SHORT_TIMEOUT, self.timeout)
        return self.timeout

    def explained(self, stalled: Result) -> Result | None:
        """Its result, if it is like an earlier stall."""
        violation = stalled.violations[-1]
        if violation.signature() in self._hangs:
            return stalled
        if self._may_meet_a_lease(violation.steps):
            return Result(steps=stalled.steps, faults_fired=1, faults_seen=1, leases_met=1)
        return None

    def again(self, worker: Worker, steps: Trace) -> Result:
        """The case's true result. No other case may be running."""
        timeout = patience_for(steps, self._traits, self.timeout)
        for _ in range(1 if faults.is_repeatable(steps) else _TRIES_OF_A_RACE):
            started = time.monotonic()
            result = worker.run(steps, timeout)
            seconds = time.monotonic() - started
            if result.has_hung:
                self._hangs.add(result.violations[-1].signature())
                break
            if timeout > self.timeout and seconds > self.timeout:
                self._has_leases, result.leases_met, result.seconds_waited = True, 1, round(seconds)
                break
        return result

    def _may_meet_a_lease(self, steps: Trace) -> bool:
        return self._has_leases and faults.may_leave_a_lock(steps, self._traits)


def patience_for(steps: Trace, traits: Traits, timeout: float) -> float:
    """The time for a call before a hang is certain."""
    return timeout * _TIMEOUTS_FOR_A_LEASE if faults.may_leave_a_lock(steps, traits) else timeout
