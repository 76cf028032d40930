"""Operations one after another, across handles, reopenings, processes and restarts."""

import itertools
from collections.abc import Iterator, Mapping

from sessioncheck.core.steps import LOCAL_HANDLES, Trace, operations
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan import clock, processes
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job, Planner, as_one, by_turns

MIN_WATCHED = 10
MIN_DRAWN = 8
#: The minimum passes over a drawn trace that costs more than this many thorough audits.
_LONGEST_DRAWN = 20
MIN_WITH_THE_CLOCK = 7
#: So many scenarios come before all else. They find the plainest bugs, which would only confuse
#: the scenarios with processes.
_PLAINEST = 12
#: One drawn trace in so many ends in a restart, which costs a new process.
_RESTART_EVERY = 20
_WITH_THE_CLOCK_AT_ONCE = 50


def jobs(planner: Planner) -> Iterator[Job]:
    cases = planner.cases
    scenarios, kept = itertools.tee(cases.scenarios())
    watched = planner.jobs(_watched(planner))
    drawn = planner.jobs(_drawn(planner), "random_traces")
    with_the_clock = planner.jobs(clock.traces(planner))
    with_a_process = planner.jobs(processes.with_a_second_process(planner, kept))
    longest = _LONGEST_DRAWN * len(cases.audit(cases.opening(), thorough=True))
    yield from planner.jobs(itertools.islice(scenarios, _PLAINEST))
    yield from by_turns(
        (4, planner.jobs(scenarios)),
        (1, planner.jobs(processes.scenarios(planner))),
        (0.5, itertools.islice(watched, MIN_WATCHED)),
    )
    yield from itertools.islice(with_a_process, processes.MIN_SHARED)
    yield from itertools.islice((job for job in drawn if job.cost <= longest), MIN_DRAWN)
    first = itertools.islice(with_the_clock, MIN_WITH_THE_CLOCK)
    yield from _together(itertools.chain(first, planner.jobs(clock.making(planner))))
    yield END_OF_MINIMUM
    large = (job._replace(is_large=True) for job in planner.jobs(cases.large_scenarios()))
    yield from by_turns(
        (8, planner.jobs(cases.scenarios_the_other_way())),
        (4, drawn),
        (4, planner.jobs(cases.further_scenarios())),
        (3, large),
        (1, watched),
        (1, with_a_process),
        (0.7, _together(with_the_clock)),
    )


def describe(explored: Mapping[str, int]) -> str:
    drawn = explored["random_traces"]
    note = "" if drawn > MIN_DRAWN else " (the minimum: --time allows more)"
    return f"{drawn:,} random traces{note}"


def _together(jobs: Iterator[Job]) -> Iterator[Job]:
    """Several as one, since a worker whose clock has moved must be replaced afterwards."""
    while several := list(itertools.islice(jobs, _WITH_THE_CLOCK_AT_ONCE)):
        yield as_one(several)


def _drawn(planner: Planner) -> Iterator[Trace]:
    """Some take turns with another process, and a few end in a restart."""
    handles = (*LOCAL_HANDLES, "P") if planner.traits.processes else LOCAL_HANDLES
    wanted = [Wanted(8), Wanted(16), Wanted(30), Wanted(12), Wanted(16, handles)]
    for number, steps in enumerate(draw_traces(planner, wanted), 1):
        if number % _RESTART_EVERY == 2 and planner.traits.restarts and operations(steps):
            yield processes.restarted(planner, steps)
        else:
            yield planner.audited(steps)


def _watched(planner: Planner) -> Iterator[Trace]:
    """Every kind of read before and after every kind of write, which shows any stale cache."""
    handles = ["A"] if planner.traits.volatile else ["B", "A"]
    if planner.traits.processes:
        handles.append("P")
    for handle in handles:
        for *setup, last in planner.cases.short_scenarios:
            reads = planner.cases.audit([*setup, last], handle, thorough=True)
            yield [*setup, *reads, last, *reads]
