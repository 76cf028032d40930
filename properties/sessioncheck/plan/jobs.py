"""What a plan is made of. A check yields jobs, and a job yields cases."""

from collections.abc import Generator, Iterable, Iterator, Mapping, Sequence
from random import Random
from typing import NamedTuple, TypeAlias

from sessioncheck.core.records import Effect
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Op, Trace, reopen
from sessioncheck.core.streams import interleaved
from sessioncheck.derive.cases import Cases
from sessioncheck.derive.model import Model
from sessioncheck.faults.source import FaultSource

#: In calls: what opening a store and clearing it away costs, and what starting a process does.
COST_OF_A_CASE, _COST_OF_A_RESTART = 5, 100
#: A second look covers what so many of the last steps have stored, which keeps long cases cheap.
_RECENT_STEPS = 8


class Case(NamedTuple):
    steps: Trace
    #: What the report counts it as. One with a fault counts only if that fired.
    counts_as: str = ""
    #: Only its job learns of its violations, to choose the next case by them.
    is_trial: bool = False


#: Yields each case, and is sent its result.
Run: TypeAlias = Generator[Case, Result, None]


class Job(NamedTuple):
    """Cases that run one after another, each perhaps chosen by the results of those before it."""

    #: An estimate, in calls, that rests on the contract and the traits alone.
    cost: int
    cases: Run
    #: The bound up to which the check has explored everything, once this job has run.
    reached: Mapping[str, int] = {}
    #: It is so large that a correct store may stall on it.
    is_large: bool = False


def each_of(cases: Iterable[Case]) -> Run:
    for case in cases:  # noqa: UP028 (`yield from` would pass the results on)
        yield case


def milestone(**reached: int) -> Job:
    return Job(0, each_of([]), reached)


#: A check yields this after the jobs that are always run.
END_OF_MINIMUM = milestone()


def cost_of(steps: Trace, model: Model) -> int:
    restarts = sum("restart" in step for step in steps)
    return COST_OF_A_CASE + model.cost_of(steps) + restarts * _COST_OF_A_RESTART


def as_one(jobs: Sequence[Job]) -> Job:
    def run() -> Run:
        for job in jobs:
            yield from job.cases

    return Job(sum(job.cost for job in jobs), run())


def by_turns(*streams: tuple[float, Iterable[Job]]) -> Iterator[Job]:
    """Each stream comes with its share of the cost."""
    return interleaved(streams, lambda job: job.cost)


class Planner:
    """What one check makes its jobs from. A running job must not use the shared `random`."""

    def __init__(self, cases: Cases, sources: Sequence[FaultSource], seed: str) -> None:
        self.cases, self.model, self.traits = cases, cases.model, cases.traits
        self.seed, self.random = seed, Random(seed)
        #: A step of a coarse contract has as many points to strike as several of any other.
        self.calls_a_step = 3 if self.model.declared.coarse else 1
        #: The same for the points to switch at, in any layer over a store.
        self.switches_a_step = 3 if self.model.declared.over else 1
        self._sources = sources

    def sources(self, effect: Effect) -> list[FaultSource]:
        return [source for source in self._sources if source.effect is effect]

    def job(self, steps: Trace, counts_as: str = "", *, times: int = 1) -> Job:
        cases = [Case(steps, counts_as)] * times
        return Job(times * cost_of(steps, self.model), each_of(cases))

    def jobs(self, traces: Iterable[Trace], counts_as: str = "") -> Iterator[Job]:
        return (self.job(steps, counts_as) for steps in traces)

    def new_random(self) -> Random:
        """For a job to take with it."""
        return Random(self.random.getrandbits(64))

    def audited(self, steps: Trace, random: Random | None = None) -> list[Op]:
        """The steps, then reads through both handles and through a new one."""
        random, audit = random or self.random, self.cases.audit
        first, second = random.sample("AB", 2)
        return [
            *steps,
            *audit(steps, first, thorough=True),
            *audit(steps[-_RECENT_STEPS:], second),
            reopen(),
            *audit(steps[-_RECENT_STEPS:] if random.random() < 0.7 else steps),
        ]


def each_kind_first(scenarios: Sequence[Trace]) -> tuple[list[Trace], int]:
    """The scenarios in that order, and how many it takes to have one of each kind.

    The first two stay, since they are the commonest write with and without its options.
    """
    first = [*scenarios[:2], *(s for s in one_of_each(scenarios) if s not in scenarios[:2])]
    return [*first, *(s for s in scenarios if s not in first)], len(first)


def one_of_each(scenarios: Iterable[Trace]) -> list[Trace]:
    """The first scenario that ends in each operation."""
    first: dict[str, Trace] = {}
    for scenario in scenarios:
        first.setdefault(scenario[-1]["op"], scenario)
    return list(first.values())
