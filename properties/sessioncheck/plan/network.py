"""Breaks the connection at each request of each kind of operation, and disturbs the server."""

import itertools
from collections.abc import Iterator, Mapping
from random import Random

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import Trace, handle_of, is_operation, other_handle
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
    ordered, kinds = each_kind_first(scenarios)
    fixed = (_job(planner, scenario) for scenario in ordered)
    refusals = _refusals(planner, [s for s in ordered if planner.model.is_write(s[-1])])
    yield from itertools.islice(fixed, min(kinds, MIN_KINDS // planner.calls_a_step))
    yield from itertools.islice(refusals, min(kinds, MIN_KINDS))
    for source in planner.sources(Effect.SERVER_RESTARTS):
        gentle, abrupt = source.points(())
        fault = abrupt if "kill" in planner.model.asked_for else gentle
        for scenario in one_of_each(scenarios)[:MIN_RESTARTS]:
            case = Case(_struck(planner, scenario, fault, is_restart=True), "restarts")
            yield Job(_COST_OF_A_RESTART, each_of([case]))
    yield END_OF_MINIMUM
    yield from by_turns((5, fixed), (1, refusals), (1, _drawn(planner)))


def describe(explored: Mapping[str, int]) -> str:
    restarts = explored["restarts"]
    then = f"{explored['refusals']:,} refusals, {restarts:,} restarts"
    if not restarts:
        then = "only a throwaway server is restarted or made to refuse writes"
    return f"{explored['faults']:,} broken connections, {then}"


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["faults"] else "no fault fired: no call made a request"


def _refusals(planner: Planner, scenarios: list[Trace]) -> Iterator[Job]:
    """The server refuses the last step. Once it has recovered, the same handle goes on."""
    faults = [fault for each in planner.sources(Effect.SERVER_REFUSES) for fault in each.points(())]
    if not faults:
        return
    for scenario in scenarios:
        (*setup, victim), cases = scenario, planner.cases
        own = handle_of(victim)
        writes = cases.follow_up(victim, own)
        reads = cases.audit([*scenario, *writes], own)
        others = cases.audit([*scenario, *writes], other_handle(own))
        further_use = [*reads, *others, *writes, *reads, *others]
        traces = [[*setup, victim | {"fault": f}, *further_use] for f in faults]
        cost = sum(cost_of(steps, planner.model) for steps in traces)
        yield Job(cost, each_of(Case(steps, "refusals") for steps in traces))


def _drawn(planner: Planner) -> Iterator[Job]:
    for steps in draw_traces(planner, [Wanted(4)], small=True):
        if is_operation(steps[-1]) and not planner.model.is_external(steps[-1]):
            yield _job(planner, steps, planner.new_random())


def _job(planner: Planner, scenario: Trace, random: Random | None = None) -> Job:
    """With `random`, only a few of the faults are tried."""

    def run() -> Run:
        sources = planner.sources(Effect.CONNECTION_BREAKS)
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
    other = other_handle(own)
    # After a restart nobody is locked out, and another handle might only set the server up again.
    writes = cases.follow_up(victim, own if is_restart else other)
    reads, first = cases.audit([*scenario, *writes], own), cases.audit(scenario, other)[:1]
    further_use = [*first, *reads, *writes, *reads[:1], victim, *reads, *first]
    return [*setup, victim | {"fault": fault}, *further_use]
