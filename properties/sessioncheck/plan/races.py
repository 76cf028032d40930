"""Small concurrent programs, each under every schedule up to a bound on its preemptions."""

import itertools
import math
from collections.abc import Iterator, Sequence

from sessioncheck.core.steps import Op, Trace, concurrently, on, with_schedule
from sessioncheck.plan.jobs import Case, Job, Planner, Run, cost_of, each_of, milestone
from sessioncheck.plan.schedules import Schedules
from sessioncheck.spec.contract import Race

#: How many programs the minimum has. A store that awaits has fewer, since one way of sharing it
#: shows nearly all that the others do.
MIN_PROGRAMS, MIN_AWAITED_PROGRAMS = 24, 8
#: So many races are also always run in two processes, and on two event loops.
_ALWAYS_APART = 2
#: A store whose first race has at most so many decisions gets so many more programs.
_FEW_DECISIONS, _CHEAP_PROGRAMS = 6, 8
#: By how many races each pair of handles is put off. Processes share the least, so what is safe
#: between them is mostly safe between threads.
_DELAY = {"AP": 0, "AT": 2, "AB": 5, "AA": 8}
#: The same, if turning a second process away only warns, and calls on one loop can overlap.
_DELAY_OF_A_WARNING = {"AB": 0, "AA": 4, "AP": 7, "AT": 8}
#: The points at which two calls can be switched, roughly, with and without file calls among them.
_FILE_DECISIONS, _OTHER_DECISIONS = 30, 6
#: A schedule that a library's own thread has disturbed is still close to what was meant. Past
#: this many, and half of a program's, the scheduler sees too little of the store to be of use.
_MAX_INEXACT = 5
#: On a server, a race is switched at each of its first so many decisions.
_FIXED_SWITCHES = 5
#: The schedules of one program are split into this many jobs, by the bound.
_PARTS = {1: 1, 2: 4, 3: 32}


def programs(planner: Planner) -> tuple[list[Trace], list[Trace]]:
    """Each race in two processes, on two handles and on one: those of the minimum, and the rest."""
    traits = planner.traits
    sharings = ["AA"] if traits.volatile else ["AB", "AA"]
    if traits.driver and not traits.overlaps:  # which takes one request at a time
        sharings = sharings[:1]
    # On a server, `wire_races` has the races between processes.
    if traits.processes and not traits.wired:
        sharings = ["AP"] if traits.overlaps else [*sharings, "AP"]  # `offsets` has the others
    if traits.threads and not traits.wired:
        sharings.append("AT")
    races = planner.cases.races
    delay = _DELAY if planner.model.spans_processes or traits.threads else _DELAY_OF_A_WARNING
    pairs = sorted(
        itertools.product(range(len(races)), sharings), key=lambda pair: pair[0] + delay[pair[1]]
    )
    count = (MIN_AWAITED_PROGRAMS if traits.awaits else MIN_PROGRAMS) // planner.switches_a_step
    first: list[Trace] = []
    later: list[Trace] = []
    for position, (index, handles) in enumerate(pairs):
        is_apart = handles in ("AP", "AT") and index < _ALWAYS_APART
        chosen = first if position < count or is_apart else later
        chosen.append(program(races[index], handles))
    return first, later


def first_uses(planner: Planner) -> list[Trace]:
    """Two workers open a new store at once: in two processes, where the store allows that."""
    if planner.traits.volatile:
        return []
    handles = "AP" if planner.traits.processes else "AB"
    return [[program(race, handles)[-1] | {"cold": True}] for race in planner.cases.first_uses()]


def program(race: Race, handles: Sequence[str]) -> Trace:
    return [*race.setup, concurrently(zip(handles, race.tasks, strict=True), [])]


def audited(planner: Planner, steps: Trace) -> list[Op]:
    """With reads through each handle that had a task."""
    reads = planner.cases.audit(steps)
    used = {task["handle"] for step in steps for task in step.get("tasks", ())}
    return [*steps, *(on(handle, op) for handle in sorted(used) for op in reads)]


def first_pass(planner: Planner, programs: Sequence[Trace]) -> Iterator[Job]:
    """A broad one, which preempts only outside locks and next to changes."""
    for steps in programs:
        yield _job(planner, steps, 1, telling_only=True)


def if_cheap(planner: Planner, programs: Sequence[Trace]) -> Iterator[Job]:
    """One job with the first pass of a few more, for a store that has few schedules."""

    def run(chosen: Sequence[Trace]) -> Run:
        result = yield Case(audited(planner, chosen[0]), "schedules")
        if 1 < len(result.decisions) <= _FEW_DECISIONS:
            for job in first_pass(planner, chosen):
                yield from job.cases

    on_two_handles = (s for s in programs if s[-1]["tasks"][1]["handle"] == "B")
    chosen = list(itertools.islice(on_two_handles, _CHEAP_PROGRAMS)) or programs[:_CHEAP_PROGRAMS]
    if chosen and planner.traits.awaits and not planner.traits.wired:
        yield Job(len(chosen) * _FEW_DECISIONS * cost_of(chosen[0], planner.model), run(chosen))


def deeper_passes(planner: Planner, programs: Sequence[Trace]) -> Iterator[Job]:
    if planner.traits.wired:
        return
    for bound, parts in _PARTS.items():
        for steps, part in itertools.product(programs, range(parts)):
            yield _job(planner, steps, bound, part=(part, parts))
        yield milestone(preemptions=bound)


def under_each(schedules: Schedules, counts_as: str, at_most: int | None = None) -> Run:
    """Until one fails."""
    inexact = 0
    for count, steps in enumerate(itertools.islice(schedules, at_most), 1):
        result = yield Case(steps, counts_as)
        schedules.note(result)
        inexact += not result.exact
        if inexact > max(_MAX_INEXACT, count / 2) and at_most is None:
            return
        if result.breaks_a_must:
            return


def _fixed_schedules(steps: Trace) -> Iterator[Case]:
    """How often a call awaits its server depends on timing, so no result may choose a case."""
    for at in range(1, _FIXED_SWITCHES + 1):
        for schedule in ([[at, 1]], [[0, 1], [at, 0]]):
            yield Case(with_schedule(steps, schedule), "schedules")


def _job(
    planner: Planner,
    steps: Trace,
    bound: int,
    *,
    telling_only: bool = False,
    part: tuple[int, int] = (0, 1),
) -> Job:
    # A task of two operations needs two preemptions to show more than its halves do.
    if any(len(task["ops"]) > 1 for task in steps[-1]["tasks"]):
        bound = max(bound, 2)
    steps = audited(planner, steps)
    if planner.traits.wired:
        cost = 2 * _FIXED_SWITCHES * cost_of(steps, planner.model)
        return Job(cost, each_of(_fixed_schedules(steps)))
    decisions = _FILE_DECISIONS if planner.traits.calls_are_visible else _OTHER_DECISIONS
    count = math.comb(decisions * planner.switches_a_step + bound, bound) // part[1] + 1
    schedules = Schedules(steps, bound, telling_only=telling_only, part=part)
    return Job(count * cost_of(steps, planner.model), under_each(schedules, "schedules"))
