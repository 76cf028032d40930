"""The scenarios of `sequential` that are about processes: restarts, turns and growth."""

import itertools
from collections.abc import Iterable, Iterator

from sessioncheck.checks.search import Search, one_of_each
from sessioncheck.core.steps import (
    Op,
    Trace,
    first_call,
    handle_of,
    is_operation,
    on,
    restart,
)
from sessioncheck.engine import growth

_TURNS = 8
#: Of the scenarios in which handle B writes, so many are run with a process in its place.
_EVERY = 4


def scenarios(search: Search) -> Iterator[Trace]:
    pairs = itertools.zip_longest(_derived(search), search.contract.process_scenarios())
    return filter(None, itertools.chain.from_iterable(pairs))


def _derived(search: Search) -> Iterator[Trace]:
    contract = search.contract
    short = [s for s in contract.short_scenarios() if not contract.is_external(s[-1])]
    for scenario in one_of_each(short):
        if can_restart(search) and not contract.is_read(scenario[-1]):
            yield restarted(search, scenario)
    yield from (
        _in_turns(search, scenario) for scenario in short[:_TURNS] if contract.traits.processes
    )
    for *setup, last in one_of_each(short):
        if "repeat" not in last:
            yield [*setup, last | {"repeat": growth.CALLS, "growth": True}]


def with_a_second_process(search: Search, scenarios: Iterable[Trace]) -> Iterator[Trace]:
    def writes_on_b(step: Op) -> bool:
        return handle_of(step) == "B" and is_operation(step) and not search.contract.is_read(step)

    shared = (s for s in scenarios if search.contract.traits.processes and any(map(writes_on_b, s)))
    for steps in itertools.islice(shared, 0, None, _EVERY):
        yield [on("P", step) if handle_of(step) == "B" else step for step in steps]


def can_restart(search: Search) -> bool:
    return not search.contract.traits.volatile and not search.contract.target.in_memory


def restarted(search: Search, steps: Trace) -> Trace:
    """One process makes the steps. The next reads all of it, writes on, and reads again."""
    last = next(step for step in reversed(steps) if is_operation(step))
    writes = search.contract.follow_up(first_call(last))
    later = [*search.audit(steps, thorough=True), *writes, *search.audit([*steps, *writes])]
    return [*(on("P", step) for step in steps), restart(), *(on("P", op) for op in later)]


def _in_turns(search: Search, scenario: Trace) -> Trace:
    """Each process looks before and after the other's write, which shows what it has cached."""
    *setup, last = scenario
    writes = search.contract.follow_up(first_call(last))
    here, there = (search.audit([*scenario, *writes], handle) for handle in "AP")
    return [*setup, *here, on("P", last), *here, *there, *writes, *there, *here]
