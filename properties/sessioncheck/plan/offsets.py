"""Races in one driver's process, in which one task starts at each tick of the other."""

import itertools
from collections.abc import Iterator

from sessioncheck.core.steps import Trace, with_schedule
from sessioncheck.plan import races
from sessioncheck.plan.jobs import Case, Job, Planner, as_one, cost_of, each_of, milestone
from sessioncheck.plan.schedules import Schedules

#: The minimum has so many races on one handle, and the same on two.
MIN_RACES = 10
#: The schedules that a race usually has, and the most that are run: at the telling ticks alone,
#: and at all of them.
_AT_TELLING_TICKS, _AT_ALL_TICKS = (24, 120), (120, 800)
#: How many ticks a call takes on a server depends on timing, so there no result chooses a case.
_FIXED_TICKS = (1, 30)
#: Both start in one tick, as under `Promise.all`, and so meet at every await.
_TOGETHER = [[0, 0], [0, 1]]


def first_pass(planner: Planner) -> Iterator[Job]:
    for steps in _programs(planner, 0, MIN_RACES):
        yield _job(planner, steps, telling_only=True)


def deeper_passes(planner: Planner) -> Iterator[Job]:
    for steps in _programs(planner, MIN_RACES, None):
        yield _job(planner, steps, telling_only=True)
    if planner.traits.overlaps and not planner.traits.wired:
        for steps in _programs(planner, 0, None):
            yield _job(planner, steps, telling_only=False)
        yield milestone(preemptions=1)


def _programs(planner: Planner, start: int, stop: int | None) -> Iterator[Trace]:
    sharings = ["AA"] if planner.traits.volatile else ["AA", "AB"]
    chosen = planner.cases.races[start:stop] if planner.traits.overlaps else []
    for race, handles in itertools.product(chosen, sharings):
        yield races.audited(planner, races.program(race, handles))


def _job(planner: Planner, steps: Trace, *, telling_only: bool) -> Job:
    each, fixed = cost_of(steps, planner.model), [_TOGETHER]
    if planner.traits.wired:
        fixed += [s for at in _FIXED_TICKS for s in ([[at, 1]], [[0, 1], [at, 0]])]
    traces = [with_schedule(steps, schedule) for schedule in fixed]
    first = Job(len(fixed) * each, each_of(Case(trace, "schedules") for trace in traces))
    if planner.traits.wired:
        return first
    usual, most = _AT_TELLING_TICKS if telling_only else _AT_ALL_TICKS
    schedules = Schedules(steps, 1, telling_only=telling_only)
    cases = races.under_each(schedules, "schedules", most)
    return as_one([first, Job(usual * each, cases)])
