"""Finds the points at which faults can strike a scenario's last step, and makes jobs of them."""

from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from typing import Literal, TypeAlias

from sessioncheck.core.compare import Json
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace
from sessioncheck.faults.source import FaultSource
from sessioncheck.plan.jobs import Case, Job, Planner, Run, cost_of, each_of

#: Which of the calls of each kind are struck.
Tier: TypeAlias = Literal["all", "ends", "middle"]
#: Gives the cases in which a fault strikes the last step of a scenario.
Strike: TypeAlias = Callable[[Trace, Json], Iterable[Case]]

#: How many faults a step usually has in each tier.
_USUAL_FAULTS = {"all": 20, "ends": 12, "middle": 30}
#: What follows a fault is a few times as long as the scenario.
_CALLS_AFTER_A_FAULT = 15


def faults_in(
    planner: Planner, steps: Trace, sources: Sequence[FaultSource]
) -> Generator[Case, Result, list[Json]]:
    """Makes a dry run, and returns each fault that could have struck the last step."""
    dry_run = Case([*steps[:-1], steps[-1] | {"dry_run": True}])
    if planner.traits.wired:  # the first run may load a script, or fill a cache
        yield dry_run
    result = yield dry_run
    return [
        fault
        for source in sources
        for fault in source.points(result.calls)
        if planner.model.recovers or source.must_be_survived(fault)
    ]


def job(
    planner: Planner,
    scenario: Trace,
    sources: Sequence[FaultSource],
    strike: Strike,
    tier: Tier = "all",
    *,
    extra_cost: int = 0,
) -> Job:
    """`extra_cost` is that of each fault, beyond its calls."""

    def run() -> Run:
        faults = yield from faults_in(planner, scenario, sources)
        counts = {fault["call"]: fault["nth"] for fault in faults}
        for fault in faults:
            is_at_an_end = fault["nth"] in (1, counts[fault["call"]])
            if tier in ("all", "ends" if is_at_an_end else "middle"):
                yield from each_of(strike(scenario, fault))

    each = cost_of(scenario, planner.model) + _CALLS_AFTER_A_FAULT + extra_cost
    return Job(_USUAL_FAULTS[tier] * planner.calls_a_step * each, run())


def broadest_first(
    planner: Planner,
    scenarios: Sequence[Trace],
    sources: Sequence[FaultSource],
    strike: Strike,
    *,
    extra_cost: int = 0,
) -> Iterator[Job]:
    """For a store with many calls: the first and the last call of each kind, then the rest."""
    for tier in ("ends", "middle"):
        for scenario in scenarios:
            yield job(planner, scenario, sources, strike, tier, extra_cost=extra_cost)
