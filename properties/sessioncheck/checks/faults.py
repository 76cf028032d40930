"""Fails each file-system call of an operation in turn."""

from collections.abc import Iterator, Sequence
from typing import Any

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import (
    Op,
    Trace,
    bare,
    concurrently,
    handle_of,
    is_operation,
    on,
    reopen,
)
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.world.faults import FILE_CALLS, SIZE_LIMITS, FaultSource

_FAULTS_PER_DRAWN_TRACE = 6


def skip_reason(contract: FittedContract[Any]) -> str | None:
    return SIZE_LIMITS.skip_reason(contract.traits) and FILE_CALLS.skip_reason(contract.traits)


def search(search: Search) -> None:
    contract = search.contract
    for scenario in search.within(
        0.8, search.mine(contract.short_scenarios()), at_least=contract.minimum_of_short_scenarios
    ):
        try_scenario(search, scenario)
    traces = draw_traces(contract, search.seed, [Wanted(3), Wanted(6)], small=True)
    for steps in search.within(1.0, traces, at_least=3):
        victims = [
            i for i, op in enumerate(steps) if is_operation(op) and not contract.is_external(op)
        ]
        if victims:
            at = search.random.choice(victims)
            faults = list(faults_of(search, steps[: at + 1]))
            for fault in search.random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE)):
                faulty = [*steps[:at], steps[at] | {"fault": fault}, *steps[at + 1 :]]
                _run(search, search.audited(faulty))


def describe(tally: Tally) -> str:
    return f"{tally.counts['faults']:,} faults"


def try_scenario(search: Search, scenario: Trace) -> None:
    """Every fault in the scenario's last step, each followed by more use of the store."""
    *setup, victim = scenario
    contract, handle = search.contract, handle_of(victim)
    writes = [on(handle, op) for op in contract.follow_up(bare(victim))]
    reads = search.audit([*scenario, *writes], handle)
    aftermath = [
        *search.audit(scenario, "B" if handle == "A" else "A")[:1],  # would wait for a leaked lock
        *reads,
        *writes,
        *reads,
        concurrently([(handle, writes[-1:])], []),  # a leaked reentrant lock stops other threads
        reopen(handle),
        *reads,
    ]
    for fault in faults_of(search, scenario):
        faulty: Op = victim | {"fault": fault}
        # A swallowed fsync error shows only when the power goes.
        if (
            fault["call"] == "fsync"
            and contract.traits.calls_are_visible
            and "power-cut" in contract.survives
        ):
            _run(search, [*setup, faulty | {"crash": "power-cut"}])
        _run(search, [*setup, faulty, *aftermath])


def faults_of(
    search: Search, steps: Trace, sources: Sequence[FaultSource] = (FILE_CALLS, SIZE_LIMITS)
) -> Iterator[Json]:
    """Each point at which the sources can strike the last step."""
    calls = search.run([*steps[:-1], steps[-1] | {"fault": None}]).calls
    for source in sources:
        for fault in source.points(calls):
            if search.contract.recovers or source.kills or source.is_plain(fault):
                yield fault


def _run(search: Search, steps: Trace) -> None:
    search.run(steps)
    search.tally.counts["faults"] += 1
