"""Merges the jobs of all checks into one order.

A job's place is the cost of its check so far, scaled by the check's weight. It is the same
whichever other checks run, so one number says how far each of them has come.
"""

import heapq
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sessioncheck.derive.cases import Cases
from sessioncheck.faults.source import FaultSource
from sessioncheck.plan.checks import CHECKS, Check
from sessioncheck.plan.jobs import COST_OF_A_CASE, END_OF_MINIMUM, Job, Planner

_ALL_WEIGHTS = sum(check.weight for check in CHECKS)
_NUMBERS = {check.name: number for number, check in enumerate(CHECKS)}


class Planned(NamedTuple):
    #: No two jobs have the same.
    place: int
    check: Check
    job: Job
    is_in_minimum: bool


class Plan:
    def __init__(
        self, cases: Cases, sources: Sequence[FaultSource], checks: Sequence[Check], seed: int
    ) -> None:
        planners = {check: Planner(cases, sources, f"{seed}/{check.name}") for check in checks}
        #: The checks that do not apply, each with the reason.
        self.skipped = {c.name: why for c in checks if (why := c.skip_reason(planners[c]))}
        self._streams = {
            check: _placed(check, check.jobs(planner))
            for check, planner in planners.items()
            if check.name not in self.skipped
        }
        self._dropped: set[Check] = set()

    def minimum(self) -> Iterator[Planned]:
        """Each check's part ends in `END_OF_MINIMUM`."""
        return self._merged()

    def beyond_minimum(self) -> Iterator[Planned]:
        """To be asked for once the minimum has been gone through. It seldom has an end."""
        return self._merged()

    def drop(self, check: Check) -> None:
        """Leaves out the rest of its jobs."""
        self._dropped.add(check)

    def _merged(self) -> Iterator[Planned]:
        parts = map(self._next_part, self._streams)
        return heapq.merge(*parts, key=lambda planned: planned.place)

    def _next_part(self, check: Check) -> Iterator[Planned]:
        while check not in self._dropped and (planned := next(self._streams[check], None)):
            yield planned
            if planned.job is END_OF_MINIMUM:
                return


def _placed(check: Check, jobs: Iterator[Job]) -> Iterator[Planned]:
    cost, is_in_minimum = 0, True
    for job in jobs:
        cost += max(job.cost, COST_OF_A_CASE)
        scaled = cost * _ALL_WEIGHTS // check.weight
        place = scaled - scaled % len(CHECKS) + _NUMBERS[check.name]
        yield Planned(place, check, job, is_in_minimum)
        is_in_minimum &= job is not END_OF_MINIMUM
