"""Kills the store's process at each call and request, and tries the disks that a crash leaves."""

import functools
import itertools
import json
from collections.abc import Iterator, Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import FREE, Trace, concurrently, on, restart
from sessioncheck.derive.model import Model
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan import processes, races, striking
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import (
    END_OF_MINIMUM,
    Case,
    Job,
    Planner,
    by_turns,
    cost_of,
    each_kind_first,
    each_of,
)
from sessioncheck.plan.schedules import Schedules
from sessioncheck.spec.contract import Race

MIN_SCENARIOS, MIN_DRAWN = 12, 2
#: Of a traced store, which leaves many more disks and is slower to open.
MIN_TRACED_SCENARIOS = 4
#: The minimum has real kills in one write of each kind, up to this many.
MIN_KILLED = 6
MIN_DRIVER_KILLS = 12
#: In calls: trying the disks that a crash in one step leaves, and replacing a killed process.
_COST_OF_A_CRASH, _COST_OF_A_TRACED_CRASH, _COST_OF_A_KILL = 150, 600, 100
#: The schedules under which a race is crashed: in the minimum, and beyond it.
_SCHEDULES_AT_FIRST, _SCHEDULES_PER_RACE = 2, 24


def skip_reason(planner: Planner) -> str | None:
    return None if planner.traits.restarts else "the store keeps its data in memory"


def jobs(planner: Planner) -> Iterator[Job]:
    writes = [s for s in planner.cases.short_scenarios if planner.model.is_write(s[-1])]
    scenarios, kinds = each_kind_first(writes)
    count = min(kinds, MIN_KILLED) // planner.calls_a_step or 1
    between_calls = planner.jobs(
        (processes.restarted(planner, steps, "kill") for steps in scenarios), "kills"
    )
    on_the_wire = _client_kills(planner, scenarios)
    on_disk = real_kills(planner, scenarios)
    if planner.traits.unseen_because:
        on_disk = _driver_kills(planner, writes)
    first_disks, later_disks = _simulations(planner, writes)
    yield from first_disks
    yield from itertools.islice(between_calls, count)
    yield from itertools.islice(on_the_wire, count)
    yield from itertools.islice(
        on_disk, MIN_DRIVER_KILLS if planner.traits.unseen_because else count
    )
    yield END_OF_MINIMUM
    yield from by_turns((7, later_disks), (2, on_disk), (2, on_the_wire), (0.5, between_calls))


def _simulations(planner: Planner, scenarios: list[Trace]) -> tuple[Iterator[Job], Iterator[Job]]:
    """Every disk that a promised crash can leave: the jobs of the minimum, and the others."""
    if not planner.model.survives or planner.traits.unseen_because:
        return iter(()), iter(())
    count, drawn_count = MIN_SCENARIOS // planner.calls_a_step, MIN_DRAWN
    if planner.traits.calls_are_traced:
        # A write that stays within one page of a database can be atomic by luck.
        largest = max(scenarios, key=lambda steps: len(json.dumps(steps[-1])), default=None)
        scenarios = sorted(scenarios, key=lambda steps: steps is not largest)
        count, drawn_count = MIN_TRACED_SCENARIOS, 0
    fixed, drawn = (simulated(planner, scenario) for scenario in scenarios), _drawn(planner)
    first = itertools.chain(
        itertools.islice(fixed, count),
        itertools.islice(_in_races(planner, _SCHEDULES_AT_FIRST), 1),
        itertools.islice(drawn, drawn_count),
    )
    return first, by_turns((4, fixed), (2, _in_races(planner, _SCHEDULES_PER_RACE)), (1, drawn))


def shortfall(explored: Mapping[str, int]) -> str | None:
    has_struck = explored["crash_states"] or explored["kills"]
    return None if has_struck else "no crash reached a call of the store"


def describe(explored: Mapping[str, int]) -> str:
    kills = f"{explored['kills']:,} real kills"
    if states := explored["crash_states"]:
        return f"{states:,} crash states, {kills}"
    return f"{kills}; power cuts need --promises power-cut, and files whose writes can be seen"


def simulated(planner: Planner, scenario: Trace) -> Job:
    *setup, last = scenario
    traces = [[*setup, last | {"crash": crash}] for crash in planner.model.survives]
    return Job(sum(_cost(planner, steps) for steps in traces), each_of(map(Case, traces)))


def _drawn(planner: Planner) -> Iterator[Job]:
    for steps in draw_traces(planner, [Wanted(2), Wanted(4)], small=True):
        crash = planner.random.choice(planner.model.survives)
        writes = [index for index, op in enumerate(steps) if planner.model.is_write(op)]
        struck = writes[-1:] if planner.traits.calls_are_traced else writes
        steps = [op | {"crash": crash} if i in struck else op for i, op in enumerate(steps)]
        yield Job(_cost(planner, steps), each_of([Case(steps)]))


def _cost(planner: Planner, steps: Trace) -> int:
    each = _COST_OF_A_TRACED_CRASH if planner.traits.calls_are_traced else _COST_OF_A_CRASH
    crashes = sum("crash" in step for step in steps)
    return cost_of(steps, planner.model) + crashes * each * planner.calls_a_step


def real_kills(planner: Planner, scenarios: list[Trace]) -> Iterator[Job]:
    """A process dies in the last step, at a call that changes the disk."""
    sources = [each for each in planner.sources(Effect.PROCESS_DIES) if not each.is_on_the_wire]
    strike = functools.partial(_killed, planner)
    if not planner.traits.driver:  # which is a process of its own
        scenarios = [_in_a_child(planner, scenario) for scenario in scenarios]
    if planner.traits.calls_are_traced:
        return striking.broadest_first(
            planner, scenarios, sources, strike, extra_cost=_COST_OF_A_KILL
        )
    return (
        striking.job(planner, s, sources, strike, extra_cost=_COST_OF_A_KILL) for s in scenarios
    )


def _client_kills(planner: Planner, scenarios: list[Trace]) -> Iterator[Job]:
    """The same, before and after each request to the server."""
    sources = [each for each in planner.sources(Effect.PROCESS_DIES) if each.is_on_the_wire]
    strike = functools.partial(_killed, planner)
    if not sources:
        return
    for scenario in scenarios:
        *setup, last = _in_a_child(planner, scenario)
        # So that the kills do not all fall on the requests that set up a connection.
        connected = [*setup, *planner.cases.audit(scenario, "P")[:1], last]
        yield striking.job(planner, connected, sources, strike)


def _driver_kills(planner: Planner, scenarios: list[Trace]) -> Iterator[Job]:
    """They strike at whatever point the driver has reached, so each is worth repeating."""
    faults = [fault for each in planner.sources(Effect.PROCESS_DIES) for fault in each.points(())]
    for fault, scenario in itertools.cycle(itertools.product(faults, scenarios)):
        yield Job(_COST_OF_A_KILL, each_of(_killed(planner, scenario, fault)))


def _in_a_child(planner: Planner, scenario: Trace) -> Trace:
    """The last step, at least, is in a process that can be killed."""
    if planner.model.spans_processes and planner.traits.processes:
        return [*scenario[:-1], on("P", scenario[-1])]
    return [restart(), *(on("P", step) for step in scenario)]  # no other process has it open


def _killed(planner: Planner, scenario: Trace, kill: Json) -> Iterator[Case]:
    """A handle that lives on, or else the next process, must cope with what is left."""
    writer = reader = "P" if scenario[0].get("restart") else "A"
    if planner.traits.driver and writer == "A":
        # If B is in the same driver, it dies too.
        reader = "P" if planner.model.spans_processes and planner.traits.processes else "B"
    writes = planner.cases.follow_up(scenario[-1], writer)
    reads = planner.cases.audit([*scenario, *writes], reader)
    yield Case([*scenario[:-1], scenario[-1] | {"fault": kill}, *reads, *writes, *reads], "kills")


def _in_races(planner: Planner, schedules: int) -> Iterator[Job]:
    """Two writes at once, on one handle and on two, with the harshest crash that is promised."""
    model = planner.model
    for race in filter(functools.partial(_has_whole_writes_only, model), planner.cases.races):
        for handles in ["AB"] if planner.traits.driver else ["AA", "AB"]:
            step = concurrently(zip(handles, race.tasks, strict=True), FREE)
            steps = [*race.setup, step | {"crash": model.survives[-1]}]
            if planner.traits.calls_are_traced:  # the scheduler would not see the calls that matter
                yield Job(_cost(planner, steps), each_of([Case(steps)]))
            else:
                cases = races.under_each(Schedules(steps, 1), "", schedules)
                yield Job(schedules * _cost(planner, steps), cases)


def _has_whole_writes_only(model: Model, race: Race) -> bool:
    """The model cannot tell how two batches may mingle when both are cut off."""
    state = model.after(model.initial(), race.setup)
    return all(
        model.is_write(op)
        and "fault" not in op
        and not any(left.breaks for left in model.interrupted(state, op))
        for task in race.tasks
        for op in model.calls_in(task)
    )
