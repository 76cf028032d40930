"""Operations from threads and processes at once. The history must be linearizable.

Small programs get every schedule up to a bound. Hypothesis draws larger ones, which run under
drawn schedules and then freely, for whatever the scheduler cannot see.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import FREE, LOCAL_HANDLES, Trace, concurrently, handle_of
from sessioncheck.core.traits import NO_OVERLAP
from sessioncheck.derive.bursts import large_write
from sessioncheck.derive.rules import Wanted
from sessioncheck.derive.scenarios.made import cursors_of, next_page
from sessioncheck.plan import offsets, races, wire_races
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import (
    END_OF_MINIMUM,
    Case,
    Job,
    Planner,
    Run,
    by_turns,
    cost_of,
)
from sessioncheck.world.tamper import LATE_CANCEL

MIN_DRAWN = 4
MIN_FREE = 6
MIN_CANCELLED = 4
MIN_FIRST_USES = 2
#: The writes of each task in a burst: in the minimum, and beyond it.
BURSTS = (50, 300)
#: A race that no scheduler steers shows by luck, so it is run this many times.
_FREE_RUNS = 3
_USUAL_AWAITS = 4


def skip_reason(planner: Planner) -> str | None:
    traits = planner.traits
    if not planner.cases.has_races():
        return f"the {planner.model.declared.name} contract has no concurrent calls"
    return NO_OVERLAP if traits.driver and traits.volatile and not traits.overlaps else None


def jobs(planner: Planner) -> Iterator[Job]:
    first, later = races.programs(planner)
    # Coroutines that never give way to each other have nothing to switch at but their requests.
    is_scheduled = planner.traits.schedulable and not (
        planner.traits.wired and planner.traits.threads
    )
    examples = (_freely(planner, steps) for steps in planner.cases.free_scenarios())
    cancellations = _cancellations(planner)
    drawn = planner.jobs(_drawn(planner) if is_scheduled else (), "schedules")
    cold = races.first_uses(planner)
    min_first_uses = MIN_FIRST_USES * (2 if planner.model.has_twins else 1)
    first_uses = races.first_pass(planner, [] if planner.traits.wired else cold)
    # A store's set-up is often inside a library, where no scheduler sees it.
    free_first_uses = (_freely(planner, races.audited(planner, steps)) for steps in cold)
    free = _free_runs(planner, [*first, *cold, *later])
    yield from by_turns(
        (9, wire_races.minimum(planner)),
        (3, races.first_pass(planner, first if is_scheduled else [])),
        (3, offsets.first_pass(planner)),
        (1, itertools.islice(cancellations, MIN_CANCELLED)),
        (1, itertools.islice(first_uses, min_first_uses)),
    )
    yield from races.if_cheap(planner, later)
    yield from itertools.islice(drawn, MIN_DRAWN)
    # Free runs come last: a bug that a schedule shows must not be found by luck before that.
    yield from examples
    yield from itertools.islice(free_first_uses, min_first_uses)
    yield from itertools.islice(free, MIN_FREE)
    yield from bursts(planner, BURSTS[0])
    yield END_OF_MINIMUM
    passes = itertools.chain(
        races.first_pass(planner, later), races.deeper_passes(planner, [*first, *cold, *later])
    )
    yield from by_turns(
        (6, passes if is_scheduled else ()),
        (6, offsets.deeper_passes(planner)),
        (8, wire_races.beyond_minimum(planner)),
        (1.5, cancellations),
        (0.5, first_uses),
        (0.5, free_first_uses),
        (1.5, drawn),
        (1.5, free),
        (1, bursts(planner, BURSTS[1])),
    )


def describe(explored: Mapping[str, int]) -> str:
    free = f"{explored['free_runs'] + explored['bursts']:,} free runs"
    scheduled = explored["schedules"] + explored["wire_schedules"] + explored["cancellations"]
    for name in ("bursts", "cancellations"):
        if count := explored[name]:
            free += f", {count:,} {name}"
    if on_the_wire := explored["wire_schedules"]:
        return f"{scheduled:,} schedules ({on_the_wire:,} on the wire), {free}"
    return f"{scheduled:,} schedules, {free}" if scheduled else f"{free}; no calls to schedule"


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["overlaps"] else "no calls overlapped"


def _drawn(planner: Planner) -> Iterator[Trace]:
    handles = (*LOCAL_HANDLES, "P") if planner.traits.processes else LOCAL_HANDLES
    wanted = [Wanted(length, handles, race=True) for length in (2, 5)]
    return (races.audited(planner, steps) for steps in draw_traces(planner, wanted, small=True))


def _free_runs(planner: Planner, programs: Sequence[Trace]) -> Iterator[Job]:
    for small, larger in zip(itertools.cycle(programs), _drawn(planner), strict=False):
        yield _freely(planner, races.audited(planner, small))
        yield _freely(planner, larger)


def _freely(planner: Planner, steps: Trace) -> Job:
    free = [step | {"schedule": FREE} if "tasks" in step else step for step in steps]
    return planner.job(free, "free_runs", times=_FREE_RUNS)


def bursts(planner: Planner, calls: int) -> Iterator[Job]:
    """Long runs of large writes, for what no scheduler sees: inside a library or a driver."""
    traits = planner.traits
    first, second = (large_write(planner.cases.words, task) for task in range(2))
    if traits.calls_are_visible or first is None or second is None:
        return
    sharings = ["AP"] if traits.processes else []
    if not traits.threads:
        sharings.append("AA" if traits.volatile else "AB")
    setup, tasks = first[0], [[write | {"repeat": calls}] for _, write in (first, second)]
    read = planner.cases.audit(setup)[0]
    operation = planner.model.operation(read)
    pages = [next_page(operation, read) | {"repeat": 2 * calls}] if cursors_of(operation) else []
    for handles in sharings:
        step = concurrently(zip(handles, tasks, strict=True), FREE) | {"burst": True}
        yield planner.job([*setup, step, read, *pages], "bursts")


def _cancellations(planner: Planner) -> Iterator[Job]:
    for source in planner.sources(Effect.CALLER_CANCELS):
        # On a server, the orders of requests show more than a second way to cancel does.
        faults = [
            fault
            for fault in source.points(())
            if fault["error"] != LATE_CANCEL or not planner.traits.wired
        ]
        for scenario in planner.cases.short_scenarios:
            if planner.model.may_cancel(scenario[-1]):
                cost = _USUAL_AWAITS * cost_of(_cancelled(planner, scenario, {}), planner.model)
                yield Job(cost, _cancel_at_each(planner, scenario, faults))


def _cancel_at_each(planner: Planner, scenario: Trace, faults: Sequence[Json]) -> Run:
    for fault in faults:
        result = yield Case(_cancelled(planner, scenario, fault), "cancellations")
        # How often a call awaits its server depends on timing, and must not change the plan.
        if (not result.faults_fired or result.violations) and not planner.traits.wired:
            return


def _cancelled(planner: Planner, scenario: Trace, fault: Json) -> Trace:
    """The last step is cancelled, and the store is used on."""
    *setup, victim = scenario
    step = concurrently([(handle_of(victim), [victim | {"fault": fault}])], [])
    writes = planner.cases.follow_up(victim, handle_of(victim))
    return races.audited(planner, [*setup, step, *writes])
