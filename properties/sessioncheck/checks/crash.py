"""Cuts operations off at each file-system call, and reopens the store on what is left."""

import itertools
import json
from collections.abc import Iterator
from typing import Any

from sessioncheck.checks import faults
from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import (
    FREE,
    Op,
    Trace,
    concurrently,
    first_call,
    is_operation,
    on,
    restart,
)
from sessioncheck.engine import schedules
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.engine.result import Result
from sessioncheck.spec.contract import Race
from sessioncheck.world.faults import DRIVER_KILLS, KILLS, SYSTEM_KILLS

MIN_KILLED_SCENARIOS = 1
MIN_RACES = 1
#: Of a traced store, which leaves many more disks and is slower to open.
MIN_TRACED_SCENARIOS, MIN_TRACED_KILLS = 4, 4
_SCHEDULES_PER_RACE = 24


def skip_reason(contract: FittedContract[Any]) -> str | None:
    unseen = faults.unseen_reason(contract.traits)
    if unseen and DRIVER_KILLS.skip_reason(contract.traits):
        return unseen
    if not contract.survives:
        return (
            f"the {contract.name} contract does not promise to survive a crash; "
            "--promises kill,power-cut holds the store to that"
        )
    if unseen and "kill" not in contract.survives:
        return f"{unseen}; --promises kill needs no tracer"
    return None


def search(search: Search) -> None:
    contract = search.contract
    scenarios = list(
        search.mine(s for s in contract.short_scenarios() if _is_write(contract, s[-1]))
    )
    if faults.unseen_reason(contract.traits):
        _kill_the_driver(search, scenarios)
    else:
        _simulate(search, scenarios)
    if search.tally.undecided:
        # Unlike a tangled history, one such case casts doubt on all the others.
        search.tally.status = "undecided"


def doubt(tally: Tally) -> str | None:
    has_struck = tally.counts["crash_states"] or tally.counts["kills"]
    return None if has_struck else "no crash reached a call of the store"


def describe(tally: Tally) -> str:
    kills = f"{tally.counts['kills']:,} real kills"
    if states := tally.counts["crash_states"]:
        return f"{states:,} crash states, {kills}"
    return f"{kills}; power cuts skipped: the driver's system calls cannot be traced"


def try_scenario(search: Search, scenario: Trace) -> None:
    for crash in search.contract.survives:
        _run(search, [*scenario[:-1], scenario[-1] | {"crash": crash}])


def really_kill(search: Search, scenario: Trace) -> None:
    """SIGKILLs a process in the last step, which must leave the disk that the recorder expects."""
    scenario = _in_a_child(search, scenario)
    for kill in faults.faults_of(search, scenario, [KILLS]):
        _kill(search, scenario, kill)


def _simulate(search: Search, scenarios: list[Trace]) -> None:
    contract, is_traced = search.contract, search.contract.traits.calls_are_traced
    minimum = contract.minimum_of_short_scenarios
    if is_traced:
        # A write that stays within one page of a database can be atomic by luck.
        largest = max(scenarios, key=lambda steps: len(json.dumps(steps[-1])), default=None)
        scenarios, minimum = sorted(scenarios, key=lambda s: s is not largest), MIN_TRACED_SCENARIOS
    for scenario in search.within(0.6, scenarios, at_least=minimum):
        try_scenario(search, scenario)
    if "kill" in contract.survives and is_traced:
        _kill_at_system_calls(search, scenarios)
    elif "kill" in contract.survives:
        for scenario in search.within(0.72, scenarios, at_least=MIN_KILLED_SCENARIOS):
            really_kill(search, scenario)
    for steps in search.within(0.86, search.mine(_races(search)), at_least=MIN_RACES):
        _crash_in_a_race(search, steps)
    traces = draw_traces(contract, search.seed, [Wanted(2), Wanted(4)], small=True)
    for steps in search.within(1.0, traces, at_least=0 if is_traced else 2):
        crash = search.random.choice(contract.survives)
        writes = [index for index, op in enumerate(steps) if _is_write(contract, op)]
        struck = writes[-1:] if is_traced else writes
        _run(search, [op | {"crash": crash} if i in struck else op for i, op in enumerate(steps)])


def _kill_at_system_calls(search: Search, scenarios: list[Trace]) -> None:
    in_children = (_in_a_child(search, scenario) for scenario in scenarios)
    kills = faults.broadest_first(search, in_children, [SYSTEM_KILLS])
    for scenario, kill in search.within(0.72, kills, at_least=MIN_TRACED_KILLS):
        _kill(search, scenario, kill)


def _kill_the_driver(search: Search, scenarios: list[Trace]) -> None:
    """Kills it as soon as its files have changed once, twice and so on, or it has answered."""
    kills = ((scenario, kill) for kill in DRIVER_KILLS.points() for scenario in scenarios)
    for scenario, kill in search.within(
        1.0, itertools.cycle(kills), at_least=search.contract.minimum_of_short_scenarios
    ):
        _kill(search, scenario, kill)


def _in_a_child(search: Search, scenario: Trace) -> Trace:
    """The last step, at least, is in a process that can be killed."""
    if search.contract.traits.driver:
        return scenario
    if search.contract.spans_processes:
        return [*scenario[:-1], on("P", scenario[-1])]
    return [restart(), *(on("P", step) for step in scenario)]  # no other process has it open


def _kill(search: Search, scenario: Trace, kill: Json) -> None:
    """A handle that lives on, or else the next process, must cope with what is left."""
    contract = search.contract
    writer = "A" if contract.spans_processes or contract.traits.driver else "P"
    writes = [on(writer, op) for op in contract.follow_up(first_call(scenario[-1]))]
    reads = search.audit([*scenario, *writes], "B" if contract.traits.driver else writer)
    _run(search, [*scenario[:-1], scenario[-1] | {"fault": kill}, *reads, *writes, *reads])


def _races(search: Search) -> Iterator[Trace]:
    """Two writes at once, on one handle and on two, with the harshest crash that is promised."""
    contract = search.contract
    for race in filter(lambda race: _has_whole_writes_only(contract, race), contract.races()):
        for handles in ["AB"] if contract.traits.driver else ["AA", "AB"]:
            step = concurrently(zip(handles, race.tasks, strict=True), FREE)
            yield [*race.setup, step | {"crash": contract.survives[-1]}]


def _has_whole_writes_only(contract: FittedContract[Any], race: Race) -> bool:
    """The model cannot tell how two batches may mingle when both are cut off."""
    state, calls = contract.after(contract.initial(), race.setup), []
    for task in race.tasks:
        calls += contract.calls_in(task)
    return all(
        _is_write(contract, op)
        and "fault" not in op
        and not any(left.breaks for left in contract.interrupted(state, op))
        for op in calls
    )


def _crash_in_a_race(search: Search, steps: Trace) -> None:
    if search.contract.traits.calls_are_traced:  # the scheduler would not see the calls that matter
        _run(search, steps)
        return
    results = schedules.explore(lambda steps: _run(search, steps), steps, preemptions=1)
    for result in search.within(0.86, itertools.islice(results, _SCHEDULES_PER_RACE), at_least=2):
        if result.violations:
            return


def _is_write(contract: FittedContract[Any], op: Op) -> bool:
    return is_operation(op) and not contract.is_read(op) and not contract.is_external(op)


def _run(search: Search, steps: Trace) -> Result:
    result = search.run(steps)
    search.tally.counts.update(
        crash_states=result.crash_states, kills=result.situations["real SIGKILL"]
    )
    return result
