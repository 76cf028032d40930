"""Cuts operations off at each file-system call, and reopens the store on what is left."""

import itertools
from typing import Any

from sessioncheck.checks import faults
from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import Op, Trace, bare, is_operation, on
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.world.faults import DRIVER_KILLS, KILLS

MIN_KILLED_SCENARIOS = 1


def skip_reason(contract: FittedContract[Any]) -> str | None:
    if not contract.survives:
        return f"the {contract.name} contract does not promise to survive a crash"
    if KILLS.skip_reason(contract.traits) and DRIVER_KILLS.skip_reason(contract.traits):
        return "the recorded file-system calls do not account for where the store keeps its data"
    return None


def search(search: Search) -> None:
    contract = search.contract
    scenarios = list(
        search.mine(s for s in contract.short_scenarios() if _is_write(contract, s[-1]))
    )
    if contract.traits.driver:
        return _kill_the_driver(search, scenarios)
    for scenario in search.within(
        0.65, scenarios, at_least=search.contract.minimum_of_short_scenarios
    ):
        try_scenario(search, scenario)
    for scenario in search.within(0.8, scenarios, at_least=MIN_KILLED_SCENARIOS):
        really_kill(search, scenario)
    traces = draw_traces(contract, search.seed, [Wanted(2), Wanted(4)], small=True)
    for steps in search.within(1.0, traces, at_least=2):
        crash = search.random.choice(contract.survives)
        _run(search, [op | {"crash": crash} if _is_write(contract, op) else op for op in steps])
    if search.tally.undecided:
        # Unlike a tangled history, one such case casts doubt on all the others.
        search.tally.status = "undecided"


def describe(tally: Tally) -> str:
    kills = f"{tally.counts['kills']:,} real kills"
    if states := tally.counts["crash_states"]:
        return f"{states:,} crash states, {kills}"
    return f"{kills}; power cuts skipped: another program's calls cannot be recorded"


def try_scenario(search: Search, scenario: Trace) -> None:
    for crash in search.contract.survives:
        _run(search, [*scenario[:-1], scenario[-1] | {"crash": crash}])


def really_kill(search: Search, scenario: Trace) -> None:
    """SIGKILLs a process in the last step, which must leave the disk that the recorder expects.

    The handle that lives on must then cope with it.
    """
    victim = on("P", scenario[-1])
    writes = search.contract.follow_up(bare(victim))
    reads = search.audit([*scenario, *writes])
    for kill in faults.faults_of(search, [*scenario[:-1], victim], [KILLS]):
        _run(search, [*scenario[:-1], victim | {"fault": kill}, *reads, *writes, *reads])


def _kill_the_driver(search: Search, scenarios: list[Trace]) -> None:
    """Kills it as soon as its files have changed once, twice and so on, or it has answered."""
    kills = ((scenario, kill) for kill in DRIVER_KILLS.points() for scenario in scenarios)
    for scenario, kill in search.within(
        1.0, itertools.cycle(kills), at_least=search.contract.minimum_of_short_scenarios
    ):
        writes = search.contract.follow_up(bare(scenario[-1]))
        reads = search.audit([*scenario, *writes], "B")
        _run(search, [*scenario[:-1], scenario[-1] | {"fault": kill}, *reads, *writes, *reads])


def _is_write(contract: FittedContract[Any], op: Op) -> bool:
    return is_operation(op) and not contract.is_read(op) and not contract.is_external(op)


def _run(search: Search, steps: Trace) -> None:
    result = search.run(steps)
    search.tally.counts.update(
        crash_states=result.crash_states, kills=result.situations["real SIGKILL"]
    )
