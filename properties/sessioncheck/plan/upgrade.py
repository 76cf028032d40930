"""The previous version writes, and the new one goes on: after it, interrupted, or beside it."""

import copy
import itertools
from collections.abc import Generator, Iterable, Iterator, Mapping

from sessioncheck.core import versions
from sessioncheck.core.compare import Json
from sessioncheck.core.properties import NO_HANG
from sessioncheck.core.records import Effect
from sessioncheck.core.result import Result
from sessioncheck.core.steps import FREE, OLD, Op, Trace, concurrently, on, reopen, restart
from sessioncheck.derive.rules import Wanted
from sessioncheck.derive.scenarios.sizes import grown
from sessioncheck.faults.source import FaultSource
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
)
from sessioncheck.plan.schedules import Schedules, pauses
from sessioncheck.plan.upgrade_traces import CLOSE_OLD, UpgradeTraces
from sessioncheck.spec.binding import LATE_REQUESTS
from sessioncheck.spec.pools import PAST_A_THOUSAND

#: The minimum has one short scenario of each kind and at least so many, and so many races.
MIN_SCENARIOS, MIN_RACES = 8, 3
#: It runs every so many of the scenarios of `sequential` side by side too.
_EVERY = 4
#: A worker may have to start the old version's driver, so a job has this many cases.
_AT_ONCE = 20
#: A migration is struck at each call, up to so many of one kind from either end.
_ENDS_OF_A_RUN = 50
#: A migration may take a hundred entries at a time.
_SEVERAL_BATCHES = 250
#: For a job's cost: how many faults an opening usually has, and what each costs in calls.
_USUAL_FAULTS, _COST_OF_A_FAULT = 40, 100
#: The schedules that a race usually has, the most that are run, and its runs if it has none.
_USUAL_SCHEDULES, _MAX_SCHEDULES, _FREE_RUNS = 20, 100, 8
#: With no scheduler, the old version writes this often, so that some write meets the opening.
_WRITES_DURING_AN_OPENING = 12
_FAILURES = (
    Effect.PROCESS_DIES,
    Effect.DISK_FAILS,
    Effect.CONNECTION_BREAKS,
    Effect.SERVER_REFUSES,
)


def skip_reason(planner: Planner) -> str | None:
    if planner.traits.previous is None:
        return "give the store's earlier version with --previous"
    return None if planner.traits.restarts else "the store keeps its data in memory"


def jobs(planner: Planner) -> Iterator[Job]:
    traces, cases = UpgradeTraces(planner), planner.cases
    short, kinds = each_kind_first(list(traces.plain(cases.short_scenarios)))
    first, later = short[: max(kinds, MIN_SCENARIOS)], short[max(kinds, MIN_SCENARIOS) :]
    scenarios = list(traces.plain(cases.scenarios()))
    large = (job._replace(is_large=True) for job in _large(planner, traces))
    raced = races(planner, traces)
    yield from _of_short(planner, traces, first)
    yield from _handed_over(planner, traces, scenarios)
    yield from _together(planner, map(traces.by_handle, scenarios[::_EVERY]), "side_by_side")
    yield from _interruptions(planner, traces, traces.setup, usual=True)
    yield from itertools.islice(raced, MIN_RACES)
    for steps in _grown(planner, traces, PAST_A_THOUSAND):
        yield planner.job(traces.handed_over(steps, len(steps)), "upgrades")._replace(is_large=True)
    yield END_OF_MINIMUM
    others = (steps for index, steps in enumerate(scenarios) if index % _EVERY)
    further = traces.plain(cases.further_scenarios())
    yield from by_turns(
        (6, large),
        (4, _further_interruptions(planner, traces, short)),
        (2, raced),
        (2, _of_short(planner, traces, later)),
        (2, _drawn(planner, traces)),
        (1, _together(planner, map(traces.by_handle, others), "side_by_side")),
        (1, _handed_over(planner, traces, further)),
    )


def describe(explored: Mapping[str, int]) -> str:
    line = (
        f"{explored['upgrades']:,} upgrades, {explored['interruptions']:,} interrupted, "
        f"{explored['side_by_side']:,} side by side, {explored['races']:,} races"
    )
    if not explored["interruptions"]:
        line += "; its first opening makes no call that a fault can strike"
    if count := explored["old_bugs"]:
        line += f"; {count:,} cases also fail with the previous version alone"
    return line


def shortfall(explored: Mapping[str, int]) -> str | None:
    return None if explored["upgrades"] else "the previous version fails every case on its own"


def _together(planner: Planner, traces: Iterable[Trace], counts_as: str) -> Iterator[Job]:
    def run(several: list[Trace]) -> Run:
        for steps in several:
            result = yield Case(steps, counts_as)
            # An old version that keeps a second process waiting would have each case waited out.
            if counts_as == "side_by_side" and NO_HANG.name in result.old_bugs:
                return

    upgrades = filter(versions.is_upgrade, traces)
    while several := list(itertools.islice(upgrades, _AT_ONCE)):
        yield Job(sum(cost_of(steps, planner.model) for steps in several), run(several))


def _handed_over(
    planner: Planner, traces: UpgradeTraces, scenarios: Iterable[Trace]
) -> Iterator[Job]:
    return _together(planner, (t for s in scenarios for t in traces.hand_overs(s)), "upgrades")


def _of_short(planner: Planner, traces: UpgradeTraces, short: list[Trace]) -> Iterator[Job]:
    """Each kind of call is the old version's last, the new one's first, and made side by side."""
    yield from _handed_over(planner, traces, short)
    at_once = [traces.handed_over(steps, len(steps) - 1, looks_first=False) for steps in short]
    # What an old version that is killed leaves, such as a journal, must be taken over too.
    killed = [
        [on(OLD, restart("kill")) if step == CLOSE_OLD else step for step in steps]
        for steps in at_once[:1]
    ]
    yield from _together(planner, [*at_once, *killed], "upgrades")
    beside = (traces.side_by_side(steps, last) for steps in short for last in (OLD, "A"))
    yield from _together(planner, beside, "side_by_side")


def _large(planner: Planner, traces: UpgradeTraces) -> Iterator[Job]:
    for steps in traces.plain(planner.cases.large_scenarios()):
        yield planner.job(next(traces.hand_overs(steps)), "upgrades")


def _grown(planner: Planner, traces: UpgradeTraces, size: int) -> Iterator[Trace]:
    if not planner.model.declared.coarse:
        yield from traces.plain([grown(planner.cases.words, size).steps])


def _drawn(planner: Planner, traces: UpgradeTraces) -> Iterator[Job]:
    for steps in traces.plain(draw_traces(planner, [Wanted(8), Wanted(16), Wanted(30)])):
        handed_over = traces.handed_over(steps, planner.random.randint(1, len(steps)))
        yield from _together(planner, [handed_over], "upgrades")
        yield from _together(planner, [traces.by_handle(steps)], "side_by_side")


def _further_interruptions(
    planner: Planner, traces: UpgradeTraces, short: list[Trace]
) -> Iterator[Job]:
    yield from _interruptions(planner, traces, traces.setup, usual=False)
    for steps in [*_grown(planner, traces, _SEVERAL_BATCHES), *short]:
        yield from _interruptions(planner, traces, steps, usual=True)


def _interruptions(
    planner: Planner, traces: UpgradeTraces, setup: Trace, *, usual: bool
) -> Iterator[Job]:
    """A store migrates as it opens, at its first read, or at its first write."""
    left = [*traces.left_by_old(setup), CLOSE_OLD]
    read = (traces.reads(setup[:1], "P") or traces.reads(setup, "P"))[0]
    *_, write = traces.writes(setup, "P", 2)
    sources = [_at_each_call(each) for effect in _FAILURES for each in planner.sources(effect)]

    def run(lead_up: Trace, victim: Op) -> Run:
        steps = [*lead_up, victim]
        faults = yield from striking.faults_in(planner, steps, sources)
        if victim is write and (yield from _migrates_nothing(planner, steps, sources, faults)):
            return
        later = traces.used_on([*setup, victim], "P")
        for fault in faults:
            is_lacking = fault["error"] == "late" and LATE_REQUESTS in planner.model.lacks
            if _is_usual(fault, sources) == usual and not is_lacking:
                yield Case([*lead_up, victim | {"fault": fault}, *later], "interruptions")

    cost = _USUAL_FAULTS * (cost_of(setup, planner.model) + _COST_OF_A_FAULT)
    if sources and versions.is_upgrade([*left, read]):
        yield Job(cost, run(left, read))
        yield Job(cost // 4, run([*left, read], write))


def _at_each_call(source: FaultSource) -> FaultSource:
    """The calls in the middle of a migration are not alike, as those of a long write are."""
    thorough = copy.copy(source)
    thorough.ends_of_a_run = _ENDS_OF_A_RUN
    return thorough


def _is_usual(fault: Json, sources: Iterable[FaultSource]) -> bool:
    """A kill, the first way for a call to the disk to fail, or one of two for a request."""
    source = next(each for each in sources if fault["error"] in each.errors.get(fault["call"], ()))
    usual = source.errors[fault["call"]][: 2 if source.is_on_the_wire else 1]
    return source.effect is Effect.PROCESS_DIES or fault["error"] in usual


def _migrates_nothing(
    planner: Planner, steps: Trace, sources: list[FaultSource], faults: list[Json]
) -> Generator[Case, Result, bool]:
    """Whether the last step makes the same calls on the new version's own data.

    What a fault does to such a step is for the other checks to find.
    """
    result = yield Case(
        versions.new_alone([*steps[:-1], steps[-1] | {"dry_run": True}]), is_trial=True
    )
    own = [fault for source in sources for fault in source.points(result.calls)]
    return all(fault in own for fault in faults)


def races(planner: Planner, traces: UpgradeTraces) -> Iterator[Job]:
    """The new version first opens while another of its kind does, or while the old one writes.

    Each task has a process, since a handle that opens in a task's thread may be tied to that.
    """
    if not planner.cases.has_races() or not (planner.traits.processes or planner.traits.driver):
        return
    setup = traces.setup
    left, read = traces.left_by_old(setup), traces.reads(setup[:1], "P")[:1]
    writes = [traces.writes(setup, OLD, 2 + n)[-1:] for n in range(_WRITES_DURING_AN_OPENING)]
    is_scheduled = planner.traits.calls_are_visible or planner.traits.wired
    is_steered = is_scheduled or planner.traits.calls_are_traced
    beside = writes[0] if is_steered else [op for write in writes for op in write]
    programs: list[tuple[Trace, list[tuple[str, Trace]]]] = [
        ([*left, CLOSE_OLD], [("P", read), ("Q", traces.writes(setup, "Q", 2)[-1:])]),
        (left, [("P", read), (OLD, beside)]),
    ]
    # Only under schedules can two writers' failure be told from a bug that either has alone.
    for race in planner.cases.races if is_scheduled else ():
        ops = [op for task in race.tasks for op in task]
        if len(race.tasks) == 2 and list(traces.plain([ops])) and len(traces.old(ops)) == len(ops):
            before = [*(traces.left_by_old(race.setup) or traces.old(read)), *read]
            programs.append((before, [("P", race.tasks[0]), (OLD, traces.old(race.tasks[1]))]))
    for lead_up, tasks in programs:
        if not all(ops for _, ops in tasks):
            continue
        step = concurrently(tasks, [] if is_steered else FREE)
        steps = [*lead_up, step | {"wire": True} if planner.traits.wired else step]
        # A version that locks other processes out must get its turn afterwards.
        steps += [reopen(handle) for handle, _ in tasks if handle != OLD]
        steps += traces.reads(steps, "A")
        steps = traces.finished([*steps, *traces.writes(setup, "A", 1)])
        if is_scheduled:
            yield Job(_USUAL_SCHEDULES * cost_of(steps, planner.model), _scheduled(steps))
        elif is_steered:
            yield Job(
                _USUAL_SCHEDULES * cost_of(steps, planner.model), _paused(steps, len(lead_up))
            )
        else:
            yield planner.job(steps, "races", times=_FREE_RUNS)


def _paused(steps: Trace, at: int) -> Run:
    """The first task of the race at that place is held at each of its system calls in turn."""
    race = steps[at]
    result = yield Case([*steps[:at], on("P", race["tasks"][0]["ops"][0]) | {"dry_run": True}])
    for nth in pauses(result.calls)[:_MAX_SCHEDULES]:
        result = yield Case([*steps[:at], race | {"pause": nth}, *steps[at + 1 :]], "races")
        if result.breaks_a_must:
            return


def _scheduled(steps: Trace) -> Run:
    """A failure counts only if neither version fails alone, under any schedule of its own."""
    if failing := (yield from _first_to_fail(steps, "races")):
        for alone in (versions.old_alone(steps), versions.new_alone(steps)):
            if (yield from _first_to_fail(alone, "")):
                return
        yield Case(failing)


def _first_to_fail(steps: Trace, counts_as: str) -> Generator[Case, Result, Trace | None]:
    schedules = Schedules(steps, 1)
    for scheduled in itertools.islice(schedules, _MAX_SCHEDULES):
        result = yield Case(scheduled, counts_as, is_trial=True)
        schedules.note(result)
        if result.breaks_a_must:
            return scheduled
    return None
