"""Two handles' requests to their server, in each order up to a bound on the preemptions."""

import itertools
from collections.abc import Iterator

from sessioncheck.core.steps import Op, Trace, on
from sessioncheck.plan import races
from sessioncheck.plan.jobs import Job, Planner, cost_of
from sessioncheck.plan.schedules import Schedules
from sessioncheck.spec.contract import Race

#: The jobs of the minimum, each of which is one race.
MIN_RACES = 20
#: So many races of single calls come before the first in which a task reads after it writes.
_BEFORE_THE_READING = 4
#: By the bound: the schedules that a race usually has, and the most that are run.
_USUAL_SCHEDULES, _MAX_SCHEDULES = {1: 8, 2: 30, 3: 100}, {1: 60, 2: 600, 3: 6000}


def minimum(planner: Planner) -> Iterator[Job]:
    """With few races it goes on to more preemptions, but to no more schedules for a race."""
    for bound, steps in itertools.islice(_passes(planner), _size_of_the_minimum(planner)):
        yield _job(planner, steps, bound, _MAX_SCHEDULES[1])


def beyond_minimum(planner: Planner) -> Iterator[Job]:
    for number, (bound, steps) in enumerate(_passes(planner)):
        if bound > 1 or number >= _size_of_the_minimum(planner):
            yield _job(planner, steps, bound, _MAX_SCHEDULES[bound])


def _size_of_the_minimum(planner: Planner) -> int:
    return MIN_RACES // planner.switches_a_step


def _passes(planner: Planner) -> Iterator[tuple[int, Trace]]:
    """Each race with one preemption, then each with two, and so on."""
    if not planner.traits.wired or planner.traits.volatile:
        return
    handles = "AP" if planner.traits.processes else "AB"
    programs = [races.program(race, handles) for race in _races(planner)]
    programs[1:1] = races.first_uses(planner)
    for bound, program in itertools.product(_USUAL_SCHEDULES, programs):
        yield bound, _trace(planner, program, handles)


def _job(planner: Planner, steps: Trace, bound: int, at_most: int) -> Job:
    schedules = Schedules(steps, bound, telling_only=bound == 1)
    cases = races.under_each(schedules, "wire_schedules", at_most)
    return Job(min(_USUAL_SCHEDULES[bound], at_most) * cost_of(steps, planner.model), cases)


def _races(planner: Planner) -> list[Race]:
    """The most telling single calls. Then tasks of two calls take turns with the other ones."""
    plain = [
        race
        for race in planner.cases.races
        if len(race.tasks) == 2 and not any("fault" in op for task in race.tasks for op in task)
    ]
    single = [race for race in plain if all(len(task) == 1 for task in race.tasks)]
    double = [race for race in plain if race not in single]
    # A write and a read beside another write show a row that commits after a later one.
    reading = [race for race in double if planner.model.is_read(race.tasks[1][-1])][:1]
    first = [*single[:_BEFORE_THE_READING], *reading, *single[_BEFORE_THE_READING:MIN_RACES]]
    rest = [race for race in double if race not in reading]
    later = itertools.chain(*itertools.zip_longest(rest, single[MIN_RACES:]))
    return [*first, *filter(None, later)]


def _trace(planner: Planner, program: Trace, handles: str) -> list[Op]:
    """In two processes, since a held request may hold up a whole event loop."""
    cases, (*setup, step) = planner.cases, program
    reads = cases.audit([*setup, step])
    # Connecting is part of a first use, but of no other race.
    warming = [on(h, read) for h in handles for read in reads[:1] if not step.get("cold")]
    # What a race has left wrong, such as a counter, may show only at the next write.
    writes = cases.follow_up(step["tasks"][0]["ops"][0])
    later = [*reads, *writes, *cases.audit(writes, handles[1])[:1]]
    return [*setup, *warming, step | {"wire": True}, *later]
