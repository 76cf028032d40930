"""Operations one after another, across handles, reopenings, processes and restarts."""

import itertools
import math
from collections.abc import Iterator

from sessioncheck.checks import clock, processes
from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import LOCAL_HANDLES, Trace, count_calls, operations
from sessioncheck.engine.contract import Wanted

MIN_WATCHED = 10
MIN_DRAWN = 20
#: A server can make the scenarios take minutes, so there the minimum is as many as fit into this.
MAX_SECONDS_ON_A_SERVER = 24
_PLAINEST = 12
#: In calls. Starting a process costs as much as a hundred of them.
_APART_EVERY = 1000
#: On a server it is the calls that take the time.
_APART_EVERY_ON_A_SERVER = 300
_RESTART_EVERY = 20
_SLOW = 0.01
_MANY_SHARDS, _MANY_CALLS = 8, 100
#: A large scenario is left out if it looks set to take this much longer than twice the budget.
_LARGE_SECONDS = 0.5
#: Then it is broken off. A store that rewrites its file for each entry is slow, but does not hang.
_LARGE_AT_MOST = 10
_SHARE_OF_THE_CUTOFF = 0.85


def search(search: Search) -> None:
    contract = search.contract
    scenarios = search.mine(enumerate(_scenarios(search)))
    if search.shard.total > _MANY_SHARDS:  # the run lasts as long as its longest case
        scenarios = iter(sorted(scenarios, key=lambda each: count_calls(each[1]) < _MANY_CALLS))
    for index, steps in scenarios:
        is_late = search.spent() > max(MAX_SECONDS_ON_A_SERVER, search.seconds)
        if index > _PLAINEST and ((is_late and contract.target.server) or _is_late(search, steps)):
            search.tally.counts.update(scenarios_left_out=1, cut_off=1)
        else:
            search.run(steps)
    for steps in search.within(0.3, search.mine(_watched(search)), at_least=MIN_WATCHED):
        search.run(steps)
    traces = _drawn(search)
    # However long the scenarios took, random search gets a part of the time.
    for steps in search.within(search.share_spent() + 0.2, traces, at_least=MIN_DRAWN):
        search.run(steps)
    for steps in search.mine(contract.large_scenarios()):
        seconds = min(max(_LARGE_AT_MOST, search.seconds), search.cutoff.seconds_left())
        if _seconds_for(search, steps) < min(_LARGE_SECONDS + 2 * search.seconds, seconds):
            search.run(steps, or_leave_after=seconds)
    for steps in search.within(0.8, search.mine(contract.further_scenarios())):
        search.run(steps)
    for steps in search.within(0.92, traces):
        search.run(steps)
    clock.search(search)


def describe(tally: Tally) -> str:
    drawn = tally.counts["random_traces"]
    note = "" if tally.counts["random_beyond_minimum"] else " (the minimum: --time allows more)"
    if tally.counts["cut_off"]:
        note = f", all but {tally.counts['scenarios_left_out']:,} scenarios"
    return f"{drawn:,} random traces{note}"


def _scenarios(search: Search) -> Iterator[Trace]:
    """The first few find the plainest bugs, which would only confuse the others."""
    derived, kept = itertools.tee(search.contract.scenarios())
    yield from itertools.islice(derived, _PLAINEST)
    apart, calls = processes.scenarios(search), 0
    every = _APART_EVERY_ON_A_SERVER if search.contract.target.server else _APART_EVERY
    for steps in derived:
        yield steps
        if (calls := calls + count_calls(steps)) >= every:
            yield from itertools.islice(apart, 1)
            calls = 0
    yield from apart
    yield from processes.with_a_second_process(search, kept)


def _is_late(search: Search, steps: Trace) -> bool:
    return _seconds_for(search, steps) > search.cutoff.seconds_left(_SHARE_OF_THE_CUTOFF)


def _drawn(search: Search) -> Iterator[Trace]:
    """Some take turns with another process, and a few end in a restart."""
    handles = (*LOCAL_HANDLES, "P") if search.contract.traits.processes else LOCAL_HANDLES
    wanted = [Wanted(8), Wanted(16), Wanted(30), Wanted(12), Wanted(16, handles)]
    for number, steps in enumerate(draw_traces(search.contract, search.seed, wanted), 1):
        search.tally.counts["random_traces"] += 1
        if number > math.ceil(MIN_DRAWN / search.shard.total):
            search.tally.counts["random_beyond_minimum"] += 1
        if number % _RESTART_EVERY == 2 and processes.can_restart(search) and operations(steps):
            yield processes.restarted(search, steps)
        else:
            yield search.audited(steps)


def _seconds_for(search: Search, steps: Trace) -> float:
    """A store that waits on each call may well wait on each entry."""
    contract = search.contract
    calls = count_calls(steps)
    if contract.traits.pace > _SLOW:
        calls += sum(op.get("count", 0) for op in operations(steps))
    return calls * search.seconds_per_step()


def _watched(search: Search) -> Iterator[Trace]:
    """Every kind of read before and after every kind of write, which shows any stale cache."""
    traits = search.contract.traits
    for handle in ["A"] if traits.volatile else ["B", "A", *["P"] * traits.processes]:
        for *setup, last in search.contract.short_scenarios():
            reads = search.audit([*setup, last], handle, thorough=True)
            yield [*setup, *reads, last, *reads]
