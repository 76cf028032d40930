"""Operations from threads and processes at once. The history must be linearizable.

Small programs get every schedule up to a preemption bound. Hypothesis draws larger ones, which
run under drawn schedules and then freely, for whatever the scheduler cannot see.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, TypeAlias

from sessioncheck.checks import wire_races
from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import (
    FREE,
    LOCAL_HANDLES,
    Op,
    Trace,
    concurrently,
    first_call,
    handle_of,
    on,
)
from sessioncheck.engine import bursts, schedules
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.engine.result import Result
from sessioncheck.spec.contract import Race
from sessioncheck.world.faults import CANCELLATIONS
from sessioncheck.world.tamper import LATE_CANCEL

#: A race, and the handle of each of its tasks.
Program: TypeAlias = tuple[Race, Sequence[str]]

MIN_DRAWN = 10
MIN_CANCELLED = 4
_WIRE_SCHEDULES_A_CANCELLATION = 2
_QUICK_SECONDS = 1.5
_FREE_RUNS = 4
_MAX_INEXACT = 20
# Processes share the least, so what is safe between them is mostly safe between threads.
_DELAY = {"AP": 0, "AT": 2, "AB": 5, "AA": 8}
# Unless that is only a warning, and calls on one loop can overlap at all.
_DELAY_OF_A_WARNING = {"AB": 0, "AA": 3, "AP": 4, "AT": 5}
_REQUIRED_APART = 3
_SLOW = 0.05


def skip_reason(contract: FittedContract[Any]) -> str | None:
    if contract.has_races():
        return None
    return f"the {contract.name} contract has no concurrent calls"


def search(search: Search) -> None:
    contract, programs = search.contract, _programs(search)
    for steps in search.mine(contract.free_scenarios()):
        for _ in range(_FREE_RUNS):
            search.run(steps)
            search.tally.counts["free_runs"] += 1
    _cancel_and_race_on_the_wire(search)
    scheduled = contract.traits.schedulable and _enumerate(search, programs)
    # After the schedules, since a bug that has one makes a far better finding.
    if not contract.traits.calls_are_visible:
        for steps in search.mine(burst_scenarios(search)):
            search.run(steps)
            search.tally.counts.update(bursts=1, free_runs=1)
    handles = (*LOCAL_HANDLES, "P") if contract.traits.processes else LOCAL_HANDLES
    wanted = [Wanted(length, handles, race=True) for length in (2, 5)]
    drawn = draw_traces(contract, search.seed, wanted, small=True)
    larger = (_audited(search, steps) for steps in drawn)
    for steps in search.within(0.88, larger, at_least=MIN_DRAWN) if scheduled else ():
        search.run(steps)
    small = (_trace(search, program) for program in search.mine(itertools.cycle(programs)))
    mixed = itertools.chain.from_iterable(zip(small, larger, strict=True))
    for steps in search.within(1.0, mixed, at_least=MIN_DRAWN):
        # Calls that mostly wait are sure to overlap the first time.
        for _ in range(1 if contract.traits.pace > _SLOW else _FREE_RUNS):
            search.run([step | {"schedule": FREE} if "tasks" in step else step for step in steps])
            search.tally.counts["free_runs"] += 1


def describe(tally: Tally) -> str:
    free = f"{tally.counts['free_runs']:,} free runs"
    scheduled = tally.cases - tally.counts["free_runs"]
    for name in ("bursts", "cancellations"):
        if count := tally.counts[name]:
            free += f", {count:,} {name}"
    if on_the_wire := tally.counts["wire_schedules"]:
        return f"{scheduled:,} schedules ({on_the_wire:,} on the wire), {free}"
    return f"{scheduled:,} schedules, {free}" if scheduled else f"{free}; no calls to schedule"


def doubt(tally: Tally) -> str | None:
    return (
        None if any(" overlap of " in name for name in tally.situations) else "no calls overlapped"
    )


def explore(
    search: Search, program: Program, preemptions: int, *, telling_only: bool = False
) -> Iterator[bool]:
    """Runs each schedule of one program until one fails, and says whether it was exact."""
    steps = _trace(search, program)
    for result in schedules.explore(search.run, steps, preemptions, telling_only=telling_only):
        search.tally.counts["schedules"] += 1
        yield result.exact
        if result.violations:
            return


def _cancel_and_race_on_the_wire(search: Search) -> None:
    """They take turns, since on a slow server either could use up the check's time."""
    traits = search.contract.traits
    has_wire_races = traits.wired and not traits.volatile
    cancellations = _cancellations(search, 0.4 if has_wire_races else 0.15)
    if has_wire_races:
        for number, _ in enumerate(wire_races.explore(search, 0.7), 1):
            if number % _WIRE_SCHEDULES_A_CANCELLATION == 0:
                next(cancellations, None)
    for _ in cancellations:
        pass


def _cancellations(search: Search, share: float) -> Iterator[Result]:
    contract = search.contract
    scenarios = (
        s
        for s in contract.short_scenarios()
        if contract.traits.awaits and contract.may_cancel(s[-1])
    )
    for scenario in search.within(share, search.mine(scenarios), at_least=MIN_CANCELLED):
        yield from _cancel(search, scenario)


def _cancel(search: Search, scenario: Trace) -> Iterator[Result]:
    """Cancels the last step at each of its awaits in turn, and goes on using the store."""
    *setup, victim = scenario
    handle = handle_of(victim)
    writes = [on(handle, op) for op in search.contract.follow_up(first_call(victim))]
    for fault in CANCELLATIONS.points():
        if fault["error"] == LATE_CANCEL and search.contract.traits.wired:
            continue  # on a server, the orders of requests need the time more
        cancelled = victim | {"fault": fault}
        result = search.run(
            _audited(search, [*setup, concurrently([(handle, [cancelled])], []), *writes])
        )
        if not result.faults_fired or result.violations:
            return
        search.tally.counts["cancellations"] += 1
        yield result


def _enumerate(search: Search, programs: list[Program]) -> bool:
    """Returns whether the scheduler sees enough of the store to be of use."""
    inexact = 0
    counts = search.tally.counts
    # The first pass is broad: it preempts only outside locks and next to changes.
    # A task of two operations needs two preemptions to show more than its halves do.
    for preemptions, telling_only in ((1, True), (1, False), (2, False), (3, False)):
        for index, program in search.mine(enumerate(programs)):
            required = telling_only and _is_required(search, index, program)
            bound = max(preemptions, *(min(len(task), 2) for task in program[0].tasks))
            for exact in explore(search, program, bound, telling_only=telling_only):
                inexact += not exact
                # One that a library's own thread has disturbed is still close to what was meant.
                if inexact > max(_MAX_INEXACT, counts["schedules"] / 2):
                    return False
                if search.is_cut_off(0.9) if required else not search.has_time(0.7):
                    return True
            counts["programs"] += telling_only
        if not telling_only:
            search.tally.completed = {"preemptions": preemptions}
    return True


def _is_required(search: Search, index: int, program: Program) -> bool:
    contract = search.contract
    if program[1] in ("AP", "AT") and program[0] in contract.races()[:_REQUIRED_APART]:
        return not contract.traits.wired
    if not contract.traits.awaits:
        return index < contract.minimum_of_races
    # One schedule can take a millisecond or, with a database behind it, a hundred.
    return index < contract.minimum_of_races // 4 or search.spent() < _QUICK_SECONDS


def _programs(search: Search) -> list[Program]:
    """Each race in separate processes, on separate handles, and on one shared handle."""
    traits = search.contract.traits
    sharings = ["AA"] if traits.volatile else ["AB", "AA"]
    sharings += [
        pair for pair, works in (("AP", traits.processes), ("AT", traits.threads)) if works
    ]
    sharings = sharings[:1] if traits.driver else sharings  # it takes one request at a time
    races = [
        race
        for race in search.contract.races()
        if traits.calls_are_visible or not any("fault" in op for task in race.tasks for op in task)
    ]
    pairs = itertools.product(range(len(races)), sharings)
    delay = _DELAY if search.contract.spans_processes or traits.threads else _DELAY_OF_A_WARNING
    return [(races[i], handles) for i, handles in sorted(pairs, key=lambda p: p[0] + delay[p[1]])]


def burst_scenarios(search: Search) -> Iterator[Trace]:
    """Long runs of large writes, for what no scheduler sees: inside a library or a driver."""
    contract, traits = search.contract, search.contract.traits
    sharings = ["AP"] if traits.processes else []
    if not traits.threads:
        sharings.append("AA" if traits.volatile else "AB")
    for handles in sharings:
        writes = [contract.large_write(bursts.text_for(f"task{n}")) for n in range(2)]
        if writes[0] and writes[1]:
            tasks = [[write | {"repeat": bursts.CALLS}] for _, write in (writes[0], writes[1])]
            step = concurrently(zip(handles, tasks, strict=True), FREE) | {"burst": True}
            yield [*writes[0][0], step, *search.audit(writes[0][0])[:1]]


def _trace(search: Search, program: Program) -> list[Op]:
    race, handles = program
    return _audited(search, [*race.setup, concurrently(zip(handles, race.tasks, strict=True), [])])


def _audited(search: Search, steps: Trace) -> list[Op]:
    reads = search.audit(steps)
    used = {task["handle"] for step in steps for task in step.get("tasks", ())}
    # Creating its tables at the first call is a store's set-up, and no part of a race.
    warming = reads[:1] if search.contract.traits.wired else []
    return [*warming, *steps, *(on(handle, op) for handle in sorted(used) for op in reads)]
