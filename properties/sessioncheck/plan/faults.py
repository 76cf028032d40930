"""Fails each file-system call of an operation in turn."""

import functools
import itertools
from collections.abc import Iterator, Mapping
from random import Random

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import (
    Op,
    Trace,
    concurrently,
    handle_of,
    is_operation,
    other_handle,
    reopen,
)
from sessioncheck.core.traits import Traits
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan import striking
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import (
    END_OF_MINIMUM,
    Case,
    Job,
    Planner,
    Run,
    by_turns,
    cost_of,
    each_kind_first,
    each_of,
)

MIN_SCENARIOS, MIN_DRAWN = 12, 3
#: A traced store's calls are many and slow, so only the first and last of each kind are struck.
MIN_TRACED_SCENARIOS, MIN_TRACED_DRAWN = 5, 1
#: What the tracer adds to a case, in calls.
COST_OF_TRACING = 60
_FAULTS_PER_DRAWN_TRACE = 6


def skip_reason(planner: Planner) -> str | None:
    return None if planner.sources(Effect.DISK_FAILS) else unseen_reason(planner.traits)


def unseen_reason(traits: Traits) -> str | None:
    """Why the store's calls to the disk cannot be seen, and what would help."""
    if traits.volatile:
        return "with --volatile the store has no disk"
    if traits.wired and not traits.on_disk:
        return "the store keeps its data on its server, which --checks network covers"
    if not traits.on_disk:
        return f"{traits.unseen_because}; for a store on a server, --server checks the network"
    return traits.unseen_because


def jobs(planner: Planner) -> Iterator[Job]:
    sources, scenarios = planner.sources(Effect.DISK_FAILS), planner.cases.short_scenarios
    if not planner.model.recovers:
        scenarios = [steps for steps in scenarios if planner.model.is_write(steps[-1])]
    strike, drawn = functools.partial(_struck, planner), _drawn(planner)
    if planner.traits.calls_are_traced:
        fixed = striking.broadest_first(
            planner, each_kind_first(scenarios)[0], sources, strike, extra_cost=COST_OF_TRACING
        )
        yield from itertools.islice(fixed, MIN_TRACED_SCENARIOS)
        yield from itertools.islice(drawn, MIN_TRACED_DRAWN)
    else:
        fixed = (striking.job(planner, scenario, sources, strike) for scenario in scenarios)
        yield from itertools.islice(fixed, MIN_SCENARIOS // planner.calls_a_step)
        yield from itertools.islice(drawn, MIN_DRAWN)
    yield END_OF_MINIMUM
    yield from by_turns((4, fixed), (1, drawn))


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["faults"] else "no fault reached a call of the store"


def describe(explored: Mapping[str, int]) -> str:
    return f"{explored['faults']:,} faults"


def _struck(planner: Planner, scenario: Trace, fault: Json) -> Iterator[Case]:
    """In the scenario's last step, followed by more use of the store."""
    *setup, victim = scenario
    cases, handle, faulty = planner.cases, handle_of(victim), victim | {"fault": fault}
    writes = cases.follow_up(victim, handle)
    reads = cases.audit([*scenario, *writes], handle)
    further_use = [
        *cases.audit(scenario, other_handle(handle))[:1],  # would wait for a leaked lock
        *reads,
        *writes,
        *reads,
    ]
    if planner.model.recovers:  # a leaked reentrant lock stops other threads
        further_use += [concurrently([(handle, writes[-1:])], []), reopen(handle), *reads]
    else:  # only a new handle has to work
        further_use += [reopen(handle), *reads, *cases.follow_up(victim, handle, 2), *reads]
    # A swallowed fsync error shows only when the power goes. SQLite swallows that of a directory.
    if fault["call"] in ("fsync", "sys.fsync") and "power-cut" in planner.model.survives:
        yield Case([*setup, faulty | {"crash": "power-cut"}], "faults")
    yield Case([*setup, faulty, *further_use], "faults")


def _drawn(planner: Planner) -> Iterator[Job]:
    for steps in draw_traces(planner, [Wanted(3), Wanted(6)], small=True):
        victims = [index for index, op in enumerate(steps) if _may_be_struck(planner, op)]
        if victims:
            each = cost_of(planner.audited(steps), planner.model)
            if planner.traits.calls_are_traced:
                each += COST_OF_TRACING
            at, random = planner.random.choice(victims), planner.new_random()
            yield Job(_FAULTS_PER_DRAWN_TRACE * each, _at_some_points(planner, steps, at, random))


def _may_be_struck(planner: Planner, step: Op) -> bool:
    """A read that fails has lost nothing, so only a promise about faults covers it."""
    if planner.model.recovers:
        return is_operation(step) and not planner.model.is_external(step)
    return planner.model.is_write(step)


def _at_some_points(planner: Planner, steps: Trace, at: int, random: Random) -> Run:
    sources = planner.sources(Effect.DISK_FAILS)
    faults = yield from striking.faults_in(planner, steps[: at + 1], sources)
    for fault in random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE)):
        if planner.model.recovers:
            faulty = [*steps[:at], steps[at] | {"fault": fault}, *steps[at + 1 :]]
            yield Case(planner.audited(faulty, random), "faults")
        else:  # what other steps would answer rests on how much of that one was done
            yield from each_of(_struck(planner, steps[: at + 1], fault))
