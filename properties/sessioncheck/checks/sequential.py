"""Operations one after another, across two handles and reopenings."""

from collections.abc import Iterator

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.core.steps import Trace
from sessioncheck.engine.contract import Wanted

MIN_WATCHED = 10
MIN_DRAWN = 20
#: A large scenario is left out if it looks set to take this much longer than twice the budget.
_LARGE_SECONDS = 0.5


def search(search: Search) -> None:
    contract = search.contract
    for steps in search.mine(contract.scenarios()):
        search.run(steps)
    for steps in search.within(0.3, search.mine(_watched(search)), at_least=MIN_WATCHED):
        search.run(steps)
    traces = draw_traces(contract, search.seed, [Wanted(8), Wanted(16), Wanted(30)])
    # However long the scenarios took, random search gets a part of the time.
    for steps in search.within(search.share_spent() + 0.2, traces, at_least=MIN_DRAWN):
        search.run(search.audited(steps))
    for steps in search.mine(contract.large_scenarios()):
        calls = sum(step.get("repeat", 1) for step in steps)
        if calls * search.seconds_per_step() < _LARGE_SECONDS + 2 * search.seconds:
            search.run(steps)
    for steps in search.within(0.8, search.mine(contract.further_scenarios())):
        search.run(steps)
    for steps in search.within(1.0, traces):
        search.run(search.audited(steps))


def _watched(search: Search) -> Iterator[Trace]:
    """Every kind of read before and after every kind of write, which shows any stale cache."""
    traits = search.contract.traits
    for handle in ["A"] if traits.volatile else ["B", "A", *["P"] * traits.processes]:
        for *setup, last in search.contract.short_scenarios():
            reads = search.audit([*setup, last], handle, thorough=True)
            yield [*setup, *reads, last, *reads]
