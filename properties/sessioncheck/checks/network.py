"""Breaks the connection to the server at each round trip of each kind of operation."""

import itertools
from collections.abc import Iterator
from typing import Any

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search, one_of_each
from sessioncheck.checks.tally import Tally
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace, first_call, handle_of, is_operation, on
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.world import relay
from sessioncheck.world.faults import CONNECTIONS

#: The minimum is every fault in one call of each kind, or as many as fit into this time.
MAX_SECONDS_OF_MINIMUM = 12
_RESTARTS = 3
_FAULTS_PER_DRAWN_TRACE = 4


def skip_reason(contract: FittedContract[Any]) -> str | None:
    if contract.target.server is None:
        return "for a store on a server, give --server"
    if not contract.traits.wired:
        return "the store went round the relay: it must connect to the `url` that it is given"
    return None


def search(search: Search) -> None:
    contract, server = search.contract, search.contract.target.server
    scenarios = [s for s in contract.short_scenarios() if not contract.is_external(s[-1])]
    first = one_of_each(scenarios)
    how = relay.CRASH if "kill" in contract.target.promises else relay.RESTART
    for scenario in search.mine(first[:_RESTARTS]) if server and server.throwaway else ():
        _strike(search, scenario, {"call": relay.SERVER, "nth": 1, "error": how})
    for scenario, fault in _most_telling_first(search, first):
        if (
            search.spent() > MAX_SECONDS_OF_MINIMUM and not search.has_time()
        ) or search.is_cut_off():
            break
        _strike(search, scenario, fault)
    for scenario in search.within(0.85, search.mine(s for s in scenarios if s not in first)):
        for fault in search.within(0.85, _faults_of(search, scenario)):
            _strike(search, scenario, fault)
    for steps in search.within(1.0, draw_traces(contract, search.seed, [Wanted(4)], small=True)):
        if is_operation(steps[-1]) and not contract.is_external(steps[-1]):
            faults = _faults_of(search, steps)
            for fault in search.random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE)):
                _strike(search, steps, fault)


def describe(tally: Tally) -> str:
    restarts = tally.counts["restarts"]
    then = f"{restarts:,} restarts" if restarts else "only a throwaway server is restarted"
    return f"{tally.counts['faults']:,} broken connections, {then}"


def doubt(tally: Tally) -> str | None:
    return None if tally.counts["faults"] else "no fault fired: no call made a request"


def _most_telling_first(search: Search, scenarios: list[Trace]) -> Iterator[tuple[Trace, Json]]:
    """Every lost reply comes before any cut, and so on. The shards take turns."""
    counted: dict[int, list[Json]] = {}
    turns = itertools.count()
    for error in CONNECTIONS.errors[relay.REQUEST]:
        for index, scenario in enumerate(scenarios):
            if index not in counted:
                _faults_of(search, scenario)  # the first run may load a script, or fill a cache
                counted[index] = _faults_of(search, scenario)
            for fault in counted[index]:
                if (
                    fault["error"] == error
                    and next(turns) % search.shard.total == search.shard.number
                ):
                    yield scenario, fault


def _faults_of(search: Search, scenario: Trace) -> list[Json]:
    calls = search.run([*scenario[:-1], scenario[-1] | {"fault": None}]).calls
    late = search.contract.tries_late_writes
    return [fault for fault in CONNECTIONS.points(calls) if late or fault["error"] != relay.LATE]


def _strike(search: Search, scenario: Trace, fault: Json) -> None:
    *setup, victim = scenario
    result = search.run([*setup, victim | {"fault": fault}, *_aftermath(search, scenario, fault)])
    search.tally.counts["restarts" if fault["call"] == relay.SERVER else "faults"] += (
        result.faults_fired
    )


def _aftermath(search: Search, scenario: Trace, fault: Json) -> list[Op]:
    """Another handle goes on first. Then the caller, or its framework, sends the call again."""
    victim, own = scenario[-1], handle_of(scenario[-1])
    other = "B" if own == "A" else "A"
    # After a restart nobody is locked out, and another handle might only set the server up again.
    writer = own if fault["call"] == relay.SERVER else other
    writes = [on(writer, op) for op in search.contract.follow_up(first_call(victim))]
    reads = search.audit([*scenario, *writes], own)
    first = search.audit(scenario, other)[:1]
    return [*first, *reads, *writes, *reads[:1], victim, *reads, *first]
