"""Fails each file-system call of an operation in turn."""

import sys
from collections import Counter
from collections.abc import Iterator
from typing import Any

from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.execution.tamper import ERRORS
from sessioncheck.generate.machine import draw_traces
from sessioncheck.search import Search
from sessioncheck.steps import Op, Trace, bare, concurrently, handle_of, on, reopen
from sessioncheck.tally import Tally

_FAULTS_PER_DRAWN_TRACE = 6
_MAX_PER_KIND = 6


def obstacle(contract: Contract[Any]) -> str | None:
    traits = contract.traits
    if traits.transparent or (traits.driver and traits.on_disk and sys.platform == "linux"):
        return None
    return "the store does not keep its data through file-system calls that Python code makes"


def search(search: Search) -> None:
    contract = search.contract
    for scene in search.within(
        0.8, search.mine(contract.scenes()), at_least=contract.required_scenes
    ):
        try_scene(search, scene)
    traces = draw_traces(contract.machine(), contract, search.seed, lengths=(3, 6), small=True)
    for steps in search.within(1.0, traces, at_least=3):
        victims = [
            i for i, op in enumerate(steps) if op["op"] != "reopen" and not contract.is_external(op)
        ]
        if victims:
            at = search.random.choice(victims)
            faults = list(faults_of(search, steps[: at + 1]))
            for fault in search.random.sample(faults, min(len(faults), _FAULTS_PER_DRAWN_TRACE)):
                faulty = [*steps[:at], steps[at] | {"fault": fault}, *steps[at + 1 :]]
                _run(search, search.audited(faulty))


def describe(tally: Tally) -> str:
    return f"{tally.counts['faults']:,} faults"


def try_scene(search: Search, scene: Trace) -> None:
    """Every fault in the scene's last step, each followed by more use of the store."""
    *setup, victim = scene
    contract, handle = search.contract, handle_of(victim)
    writes = [on(handle, op) for op in contract.follow_up(bare(victim))]
    reads = search.audit([*scene, *writes], handle)
    aftermath = [
        *search.audit(scene, "B" if handle == "A" else "A")[:1],  # would wait for a leaked lock
        *reads,
        *writes,
        *reads,
        concurrently([(handle, writes[-1:])], []),  # a leaked reentrant lock stops other threads
        reopen(handle),
        *reads,
    ]
    for fault in faults_of(search, scene):
        faulty: Op = victim | {"fault": fault}
        # A swallowed fsync error shows only when the power goes.
        if (
            fault["call"] == "fsync"
            and contract.traits.transparent
            and "power-cut" in contract.survives
        ):
            _run(search, [*setup, faulty | {"crash": "power-cut"}])
        _run(search, [*setup, faulty, *aftermath])


def faults_of(search: Search, steps: Trace) -> Iterator[Json]:
    """Each way in which each file-system call of the last step can fail."""
    calls = search.run([*steps[:-1], steps[-1] | {"fault": None}]).calls
    for call, count in Counter(calls).items():
        errors = [e for e in ERRORS.get(call, ()) if search.contract.recovers or _is_plain(call, e)]
        # Of a long run of one kind of call, its two ends.
        for nth in range(1, count + 1):
            if nth <= _MAX_PER_KIND or nth > count - _MAX_PER_KIND:
                yield from ({"call": call, "nth": nth, "error": e} for e in errors)


def _is_plain(call: str, error: str) -> bool:
    """Whether a store that promises nothing about failing disks still has to notice this."""
    return call not in ("open", "read", "list", "unlink") and error != "short"


def _run(search: Search, steps: Trace) -> None:
    search.run(steps)
    search.tally.counts["faults"] += 1
