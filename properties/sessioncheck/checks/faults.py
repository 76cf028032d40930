"""Fails each file-system call of an operation in turn."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.checks.tally import Tally
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import (
    Op,
    Trace,
    concurrently,
    first_call,
    handle_of,
    is_operation,
    on,
    reopen,
)
from sessioncheck.core.traits import Traits
from sessioncheck.engine.contract import FittedContract, Wanted
from sessioncheck.world.faults import (
    FILE_CALLS,
    SIZE_LIMITS,
    SYSTEM_CALLS,
    SYSTEM_SYNCS,
    FaultSource,
    crash_skip_reason,
    source_of,
)

#: Of a traced store, whose calls are many and slow.
MIN_TRACED_FAULTS = 32
_FAULTS_PER_DRAWN_TRACE = 6


def skip_reason(contract: FittedContract[Any]) -> str | None:
    traits = contract.traits
    return SIZE_LIMITS.skip_reason(traits) and unseen_reason(traits)


def unseen_reason(traits: Traits) -> str | None:
    """Why the store's calls to the disk cannot be seen, and what would help."""
    if traits.volatile:
        return "with --volatile the store has no disk"
    if traits.wired and not traits.on_disk:
        return "the store keeps its data on its server, which --checks network covers"
    if not traits.on_disk:
        return f"{crash_skip_reason(traits)}; for a store on a server, --server checks the network"
    return crash_skip_reason(traits)


def search(search: Search) -> None:
    contract, is_traced = search.contract, search.contract.traits.calls_are_traced
    scenarios = search.mine(contract.short_scenarios())
    if is_traced:
        aimed = broadest_first(search, scenarios, _sources(search))
        for scenario, fault in search.within(0.8, aimed, at_least=MIN_TRACED_FAULTS):
            _try_fault(search, scenario, fault)
    else:
        for scenario in search.within(0.8, scenarios, at_least=contract.minimum_of_short_scenarios):
            try_scenario(search, scenario)
    traces = draw_traces(contract, search.seed, [Wanted(3), Wanted(6)], small=True)
    for steps in search.within(1.0, traces, at_least=1 if is_traced else 3):
        victims = [
            i for i, op in enumerate(steps) if is_operation(op) and not contract.is_external(op)
        ]
        if victims:
            at = search.random.choice(victims)
            faults = list(faults_of(search, steps[: at + 1], _sources(search)))
            for fault in search.random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE)):
                faulty = [*steps[:at], steps[at] | {"fault": fault}, *steps[at + 1 :]]
                _run(search, search.audited(faulty), fault)


def doubt(tally: Tally) -> str | None:
    return None if tally.counts["faults"] else "no fault reached a call of the store"


def describe(tally: Tally) -> str:
    return f"{tally.counts['faults']:,} faults"


def try_scenario(search: Search, scenario: Trace) -> None:
    """Every fault in the scenario's last step."""
    for fault in faults_of(search, scenario, _sources(search)):
        _try_fault(search, scenario, fault)


def faults_of(search: Search, steps: Trace, sources: Sequence[FaultSource]) -> Iterator[Json]:
    """Each point at which the sources can strike the last step."""
    calls = search.run([*steps[:-1], steps[-1] | {"fault": None}]).calls
    for source in sources:
        for fault in source.points(calls):
            if search.contract.recovers or source.kills or source.is_plain(fault):
                yield fault


def broadest_first(
    search: Search, scenarios: Iterable[Trace], sources: Sequence[FaultSource]
) -> Iterator[tuple[Trace, Json]]:
    """Each scenario with each fault: the first call of each kind, then the last, then the rest."""
    lasts: list[tuple[Trace, Json]] = []
    others: list[tuple[Trace, Json]] = []
    for scenario in scenarios:
        faults = list(faults_of(search, scenario, sources))
        counts = {fault["call"]: fault["nth"] for fault in faults}
        for fault in faults:
            if fault["nth"] == 1:
                yield scenario, fault
            else:
                later = lasts if fault["nth"] == counts[fault["call"]] else others
                later.append((scenario, fault))
    search.random.shuffle(others)
    yield from itertools.chain(lasts, others)


def _sources(search: Search) -> Sequence[FaultSource]:
    if search.contract.traits.calls_are_traced:
        return SYSTEM_CALLS, SYSTEM_SYNCS
    return [SIZE_LIMITS if search.contract.traits.driver else FILE_CALLS]


def _try_fault(search: Search, scenario: Trace, fault: Json) -> None:
    """In the scenario's last step, followed by more use of the store."""
    *setup, victim = scenario
    contract, handle = search.contract, handle_of(victim)
    writes = [on(handle, op) for op in contract.follow_up(first_call(victim))]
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
    faulty: Op = victim | {"fault": fault}
    # A swallowed fsync error shows only when the power goes. SQLite swallows that of a directory.
    if fault["call"] in ("fsync", "sys.fsync") and "power-cut" in contract.survives:
        _run(search, [*setup, faulty | {"crash": "power-cut"}], fault)
    _run(search, [*setup, faulty, *aftermath], fault)


def _run(search: Search, steps: Trace, fault: Json) -> None:
    result = search.run(steps)
    has_shown = source_of(fault).sees_calls or result.faults_surfaced or result.violations
    if result.faults_fired and has_shown:
        search.tally.counts["faults"] += 1
