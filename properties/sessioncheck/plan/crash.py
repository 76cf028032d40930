"""Cuts operations off at each file-system call, and reopens the store on what is left."""

import functools
import itertools
import json
from collections.abc import Iterator, Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import FREE, Trace, concurrently, on, restart
from sessioncheck.derive.model import Model
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan import races, striking
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.faults import unseen_reason
from sessioncheck.plan.jobs import END_OF_MINIMUM, Case, Job, Planner, by_turns, cost_of, each_of
from sessioncheck.plan.schedules import Schedules
from sessioncheck.spec.contract import Race

MIN_SCENARIOS, MIN_DRAWN = 12, 2
#: Of a traced store, which leaves many more disks and is slower to open.
MIN_TRACED_SCENARIOS = 4
MIN_DRIVER_KILLS = 12
#: In calls: trying the disks that a crash in one step leaves, and replacing a killed process.
_COST_OF_A_CRASH, _COST_OF_A_TRACED_CRASH, _COST_OF_A_KILL = 150, 600, 100
_SCHEDULES_AT_FIRST, _SCHEDULES_PER_RACE = 2, 24


def skip_reason(planner: Planner) -> str | None:
    unseen, model = unseen_reason(planner.traits), planner.model
    if not planner.sources(Effect.PROCESS_DIES):
        return unseen
    if not model.survives:
        return (
            f"the {model.declared.name} contract does not promise to survive a crash; "
            "--promises kill,power-cut holds the store to that"
        )
    if unseen and "kill" not in model.survives:
        return f"{unseen}; --promises kill needs no tracer"
    return None


def jobs(planner: Planner) -> Iterator[Job]:
    scenarios = [s for s in planner.cases.short_scenarios if planner.model.is_write(s[-1])]
    if planner.traits.unseen_because:
        kills = _driver_kills(planner, scenarios)
        yield from itertools.islice(kills, MIN_DRIVER_KILLS)
        yield END_OF_MINIMUM
        yield from kills
        return
    count, drawn_count = MIN_SCENARIOS // planner.calls_a_step, MIN_DRAWN
    if planner.traits.calls_are_traced:
        # A write that stays within one page of a database can be atomic by luck.
        largest = max(scenarios, key=lambda steps: len(json.dumps(steps[-1])), default=None)
        scenarios.sort(key=lambda steps: steps is not largest)
        count, drawn_count = MIN_TRACED_SCENARIOS, 0
    fixed = (simulated(planner, scenario) for scenario in scenarios)
    kills, drawn = real_kills(planner, scenarios), _drawn(planner)
    yield from itertools.islice(fixed, count)
    yield from itertools.islice(kills, 1)
    yield from itertools.islice(_in_races(planner, _SCHEDULES_AT_FIRST), 1)
    yield from itertools.islice(drawn, drawn_count)
    yield END_OF_MINIMUM
    in_races = _in_races(planner, _SCHEDULES_PER_RACE)
    yield from by_turns((4, fixed), (1, kills), (2, in_races), (1, drawn))


def shortfall(explored: Mapping[str, int]) -> str | None:
    has_struck = explored["crash_states"] or explored["kills"]
    return None if has_struck else "no crash reached a call of the store"


def describe(explored: Mapping[str, int]) -> str:
    kills = f"{explored['kills']:,} real kills"
    if states := explored["crash_states"]:
        return f"{states:,} crash states, {kills}"
    return f"{kills}; power cuts skipped: the driver's system calls cannot be traced"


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
    """A process dies in the last step, which must leave the disk that the recorder expects."""
    if "kill" not in planner.model.survives:
        return
    sources, strike = planner.sources(Effect.PROCESS_DIES), functools.partial(_killed, planner)
    killable = [_in_a_child(planner, scenario) for scenario in scenarios]
    if planner.traits.calls_are_traced:
        yield from striking.broadest_first(
            planner, killable, sources, strike, extra_cost=_COST_OF_A_KILL
        )
    else:
        yield from (
            striking.job(planner, scenario, sources, strike, extra_cost=_COST_OF_A_KILL)
            for scenario in killable
        )


def _driver_kills(planner: Planner, scenarios: list[Trace]) -> Iterator[Job]:
    """They strike at whatever point the driver has reached, so each is worth repeating."""
    faults = [fault for each in planner.sources(Effect.PROCESS_DIES) for fault in each.points(())]
    for fault, scenario in itertools.cycle(itertools.product(faults, scenarios)):
        yield Job(_COST_OF_A_KILL, each_of(_killed(planner, scenario, fault)))


def _in_a_child(planner: Planner, scenario: Trace) -> Trace:
    """The last step, at least, is in a process that can be killed."""
    if planner.traits.driver:
        return scenario
    if planner.model.spans_processes:
        return [*scenario[:-1], on("P", scenario[-1])]
    return [restart(), *(on("P", step) for step in scenario)]  # no other process has it open


def _killed(planner: Planner, scenario: Trace, kill: Json) -> Iterator[Case]:
    """A handle that lives on, or else the next process, must cope with what is left."""
    is_driver = planner.traits.driver is not None
    writer = "A" if planner.model.spans_processes or is_driver else "P"
    writes = planner.cases.follow_up(scenario[-1], writer)
    reads = planner.cases.audit([*scenario, *writes], "B" if is_driver else writer)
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
