"""Two handles' requests to their server, in each order up to a bound on the preemptions."""

import itertools
from collections.abc import Iterator

from sessioncheck.core.steps import Op, on
from sessioncheck.plan import races
from sessioncheck.plan.jobs import Job, Planner, cost_of
from sessioncheck.plan.schedules import Schedules
from sessioncheck.spec.contract import Race

#: So many races get one preemption in the minimum.
MIN_RACES = 18
#: By the bound: the schedules that a race usually has, and the most that are run.
_USUAL_SCHEDULES, _MAX_SCHEDULES = {1: 8, 2: 30, 3: 100}, {1: 60, 2: 600, 3: 6000}


def jobs(planner: Planner) -> Iterator[Job]:
    if not planner.traits.wired or planner.traits.volatile:
        return
    for bound, race in itertools.product(_USUAL_SCHEDULES, _races(planner)):
        steps = _trace(planner, race)
        schedules = Schedules(steps, bound, telling_only=bound == 1)
        cases = races.under_each(schedules, "wire_schedules", _MAX_SCHEDULES[bound])
        yield Job(_USUAL_SCHEDULES[bound] * cost_of(steps, planner.model), cases)


def _races(planner: Planner) -> list[Race]:
    """The most telling single calls. Then tasks of two calls take turns with the other ones."""
    plain = [
        race
        for race in planner.cases.races
        if len(race.tasks) == 2 and not any("fault" in op for task in race.tasks for op in task)
    ]
    single = [race for race in plain if all(len(task) == 1 for task in race.tasks)]
    double = [race for race in plain if race not in single]
    later = itertools.chain(*itertools.zip_longest(double, single[MIN_RACES:]))
    return [*single[:MIN_RACES], *filter(None, later)]


def _trace(planner: Planner, race: Race) -> list[Op]:
    """In two processes, since a held request may hold up a whole event loop."""
    cases, handles = planner.cases, "AP" if planner.traits.processes else "AB"
    *setup, step = races.program(race, handles)
    reads = cases.audit([*setup, step])
    # So that connecting is no part of the race.
    warming = [on(handle, read) for handle in handles for read in reads[:1]]
    # What a race has left wrong, such as a counter, may show only at the next write.
    writes = cases.follow_up(race.tasks[0][0])
    later = [*reads, *writes, *cases.audit(writes, handles[1])[:1]]
    return [*setup, *warming, step | {"wire": True}, *later]
