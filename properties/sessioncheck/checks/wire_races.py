"""Two handles' requests to their server, in each order up to a preemption bound."""

import itertools
from collections.abc import Iterator

from sessioncheck.checks.search import Search
from sessioncheck.core.steps import Op, concurrently, first_call, on
from sessioncheck.engine import schedules
from sessioncheck.engine.result import Result
from sessioncheck.spec.contract import Race

#: The minimum is one preemption in every race, or in as many as fit into this time.
MAX_SECONDS_OF_MINIMUM = 12
_SINGLE_CALLS_FIRST = 18
_MAX_SCHEDULES_AT_FIRST = 60


def explore(search: Search, share: float) -> Iterator[Result]:
    """Runs one schedule for each result that is asked for."""
    races, started = _races(search), search.spent()
    for preemptions in (1, 2, 3):
        for race in search.mine(races):
            results = schedules.explore(
                search.run, _trace(search, race), preemptions, telling_only=preemptions == 1
            )
            limit = _MAX_SCHEDULES_AT_FIRST if preemptions == 1 else None
            for result in itertools.islice(results, limit):
                search.tally.counts["wire_schedules"] += 1
                yield result
                is_required = preemptions == 1 and search.spent() < started + MAX_SECONDS_OF_MINIMUM
                if search.is_cut_off(0.9) if is_required else not search.has_time(share):
                    return
                if any(not violation.excused for violation in result.violations):
                    break


def _races(search: Search) -> list[Race]:
    """The most telling single calls. Then tasks of two calls take turns with the other ones."""
    races = [
        race
        for race in search.contract.races()
        if len(race.tasks) == 2 and not any("fault" in op for task in race.tasks for op in task)
    ]
    single = [race for race in races if all(len(task) == 1 for task in race.tasks)]
    double = [race for race in races if race not in single]
    later = itertools.chain(*itertools.zip_longest(double, single[_SINGLE_CALLS_FIRST:]))
    return [*single[:_SINGLE_CALLS_FIRST], *filter(None, later)]


def _trace(search: Search, race: Race) -> list[Op]:
    """In two processes, since a held request may hold up a whole event loop."""
    traits = search.contract.traits
    handles = "AP" if traits.processes else "AB"
    step = concurrently(zip(handles, race.tasks, strict=True), []) | {"wire": True}
    reads = search.audit([*race.setup, step])
    # So that connecting is no part of the race.
    warming = [on(handle, read) for handle in handles for read in reads[:1]]
    # What a race has left wrong, such as a counter, may show only at the next write.
    writes = search.contract.follow_up(first_call(race.tasks[0][0]))
    later = [*reads, *writes, *(on(handles[1], op) for op in search.audit(writes)[:1])]
    return [*race.setup, *warming, step, *later]
