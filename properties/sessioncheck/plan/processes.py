"""The scenarios of `sequential` that are about processes: restarts, turns and growth."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Literal

from sessioncheck.core.steps import GROWTH_CALLS, Op, Trace, handle_of, on, operations, restart
from sessioncheck.plan.jobs import Planner, one_of_each

#: So many of the scenarios in which handle B writes are always run with a process in its place.
MIN_SHARED = 2
#: So many of the short scenarios are run with two processes that take turns.
_TURNS = 8
#: Neighbouring scenarios are much alike, so only one in so many gets a second process.
_EVERY = 4


def scenarios(planner: Planner) -> Iterator[Trace]:
    model = planner.model
    short = [s for s in planner.cases.short_scenarios if not model.is_external(s[-1])]
    if planner.traits.restarts:
        yield from (restarted(planner, s) for s in one_of_each(short) if model.is_write(s[-1]))
    if planner.traits.processes:
        yield from (_in_turns(planner, scenario) for scenario in short[:_TURNS])
    for *setup, last in one_of_each(short):
        if "repeat" not in last:
            yield [*setup, last | {"repeat": GROWTH_CALLS, "growth": True}]


def with_a_second_process(planner: Planner, scenarios: Iterable[Trace]) -> Iterator[Trace]:
    def writes_on_b(step: Op) -> bool:
        return handle_of(step) == "B" and planner.model.is_write(step)

    if planner.traits.processes:
        shared = (steps for steps in scenarios if any(map(writes_on_b, steps)))
        for steps in itertools.islice(shared, 0, None, _EVERY):
            yield [on("P", step) if handle_of(step) == "B" else step for step in steps]


def restarted(planner: Planner, steps: Trace, how: Literal[True, "kill"] = True) -> Trace:
    """One process makes the steps. The next reads all of it, writes on, and reads again."""
    cases = planner.cases
    writes = cases.follow_up(operations(steps)[-1], "P")
    reads = cases.audit(steps, "P", thorough=True)
    later = [*reads, *writes, *cases.audit([*steps, *writes], "P")]
    return [*(on("P", step) for step in steps), restart(how), *later]


def _in_turns(planner: Planner, scenario: Trace) -> Trace:
    """Each process looks before and after the other's write, which shows what it has cached."""
    *setup, last = scenario
    writes = planner.cases.follow_up(last)
    here, there = (planner.cases.audit([*scenario, *writes], handle) for handle in "AP")
    return [*setup, *here, on("P", last), *here, *there, *writes, *there, *here]
