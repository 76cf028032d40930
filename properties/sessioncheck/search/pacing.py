"""How many cases to run at once, and how long the minimum will take. Neither changes a verdict."""

from collections.abc import Iterator

from sessioncheck.core.traits import Traits
from sessioncheck.engine.subject import Subject
from sessioncheck.plan.order import Planned

#: A store gets one more job for each so many seconds that a call surely waits.
_SECONDS_A_JOB = 0.0025
#: Each job holds a few processes and connections, and a server has only so many.
_MAX_JOBS = 16
#: With quicker calls the minimum is soon over, and adding it up would only delay the first case.
_QUICK_CALL = 0.002
#: The same for a minimum that has run for less than this.
_SHORT_RUN = 2.0
#: The rest of a job's cost is the checker's own work, which a slow store does not lengthen.
_CALLS_A_COST = 0.5


def jobs_for(traits: Traits, otherwise: int) -> int:
    """More only if the store waits for something else."""
    wanted = min(int(traits.waiting / _SECONDS_A_JOB), _MAX_JOBS)
    return wanted if wanted > 2 * otherwise else otherwise


class Minimum:
    """The jobs of the minimum, which are made ahead only if their total cost is asked for."""

    def __init__(self, jobs: Iterator[Planned]) -> None:
        self._jobs = jobs
        self._given = self._done = 0
        self._total: int | None = None

    def __iter__(self) -> Iterator[Planned]:
        while planned := next(self._jobs, None):
            self._given += planned.job.cost
            yield planned

    def note_done(self, planned: Planned) -> None:
        self._done += planned.job.cost

    def seconds(self, subject: Subject, jobs: int) -> float:
        """A rough estimate, or zero for a quick store."""
        pace = subject.traits.pace
        return pace * self._cost() * _CALLS_A_COST / jobs if pace >= _QUICK_CALL else 0

    def fraction_done(self, seconds_so_far: float) -> float:
        return self._done / (self._cost() or 1) if seconds_so_far > _SHORT_RUN else 0

    def _cost(self) -> int:
        if self._total is None:
            rest = list(self._jobs)
            self._jobs = iter(rest)
            self._total = self._given + sum(planned.job.cost for planned in rest)
        return self._total
