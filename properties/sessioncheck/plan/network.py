"""Breaks the connection to the server at each round trip of each kind of operation."""

import itertools
from collections.abc import Iterator, Mapping
from random import Random

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import Trace, handle_of, is_operation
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
    each_of,
    one_of_each,
)
from sessioncheck.spec.binding import LATE_REQUESTS

#: The minimum strikes one call of each kind, up to this many.
MIN_KINDS = 9
MIN_RESTARTS = 3
_FAULTS_PER_DRAWN_TRACE = 4
#: How many faults a call usually has, and how many calls follow each.
_USUAL_FAULTS, _CALLS_AFTER_A_FAULT = 8, 15
_COST_OF_A_RESTART = 300


def skip_reason(planner: Planner) -> str | None:
    if not planner.traits.has_server:
        return "for a store on a server, give --server"
    if not planner.traits.wired:
        return "the store went round the relay: it must connect to the `url` that it is given"
    return None


def jobs(planner: Planner) -> Iterator[Job]:
    scenarios = [s for s in planner.cases.short_scenarios if not planner.model.is_external(s[-1])]
    # The first two are the commonest write, with and without its options.
    first = [*scenarios[:2], *(s for s in one_of_each(scenarios) if s not in scenarios[:2])]
    fixed = (_job(planner, s) for s in (*first, *(s for s in scenarios if s not in first)))
    yield from itertools.islice(fixed, min(len(first), MIN_KINDS // planner.calls_a_step))
    for source in planner.sources(Effect.SERVER_RESTARTS):
        gentle, abrupt = source.points(())
        fault = abrupt if "kill" in planner.model.asked_for else gentle
        for scenario in one_of_each(scenarios)[:MIN_RESTARTS]:
            case = Case(_struck(planner, scenario, fault, is_restart=True), "restarts")
            yield Job(_COST_OF_A_RESTART, each_of([case]))
    yield END_OF_MINIMUM
    yield from by_turns((5, fixed), (1, _drawn(planner)))


def describe(explored: Mapping[str, int]) -> str:
    restarts = explored["restarts"]
    then = f"{restarts:,} restarts" if restarts else "only a throwaway server is restarted"
    return f"{explored['faults']:,} broken connections, {then}"


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["faults"] else "no fault fired: no call made a request"


def _drawn(planner: Planner) -> Iterator[Job]:
    for steps in draw_traces(planner, [Wanted(4)], small=True):
        if is_operation(steps[-1]) and not planner.model.is_external(steps[-1]):
            yield _job(planner, steps, planner.new_random())


def _job(planner: Planner, scenario: Trace, random: Random | None = None) -> Job:
    """With `random`, only a few of the faults are tried."""

    def run() -> Run:
        sources = planner.sources(Effect.CONNECTION_BREAKS)
        # The first run may load a script, or fill a cache.
        yield from striking.faults_in(planner, scenario, sources)
        faults = yield from striking.faults_in(planner, scenario, sources)
        if LATE_REQUESTS in planner.model.lacks:
            faults = [fault for fault in faults if fault["error"] != "late"]
        if random:
            faults = random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE))
        for fault in faults:
            yield Case(_struck(planner, scenario, fault), "faults")

    each = cost_of(scenario, planner.model) + _CALLS_AFTER_A_FAULT
    return Job(_USUAL_FAULTS * planner.calls_a_step * each, run())


def _struck(planner: Planner, scenario: Trace, fault: Json, *, is_restart: bool = False) -> Trace:
    """Another handle goes on first. Then the caller, or its framework, sends the call again."""
    (*setup, victim), cases = scenario, planner.cases
    own = handle_of(victim)
    other = "B" if own == "A" else "A"
    # After a restart nobody is locked out, and another handle might only set the server up again.
    writes = cases.follow_up(victim, own if is_restart else other)
    reads, first = cases.audit([*scenario, *writes], own), cases.audit(scenario, other)[:1]
    further_use = [*first, *reads, *writes, *reads[:1], victim, *reads, *first]
    return [*setup, victim | {"fault": fault}, *further_use]
