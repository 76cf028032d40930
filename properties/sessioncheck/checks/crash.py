"""Cuts operations off at each file-system call, and reopens the store on what is left."""

import itertools
from typing import Any

from sessioncheck.checks import faults
from sessioncheck.contract import Contract
from sessioncheck.execution.tamper import CHANGE, ERRORS
from sessioncheck.generate.machine import draw_traces
from sessioncheck.search import Search
from sessioncheck.steps import Op, Trace, bare, on
from sessioncheck.tally import Tally

MIN_KILLED_SCENES = 1
_MAX_CHANGES = 4
_CHANGING_CALLS = ("write", "fsync", "rename", "truncate", "unlink", "link")


def obstacle(contract: Contract[Any]) -> str | None:
    if not contract.survives:
        return f"the {contract.name} contract does not promise to survive a crash"
    if not contract.traits.transparent and not (contract.traits.driver and contract.traits.on_disk):
        return "the recorded file-system calls do not account for where the store keeps its data"
    return None


def search(search: Search) -> None:
    contract = search.contract
    scenes = list(search.mine(s for s in contract.scenes() if _is_write(contract, s[-1])))
    if contract.traits.driver:
        return _kill_the_driver(search, scenes)
    for scene in search.within(0.65, scenes, at_least=contract.required_scenes):
        try_scene(search, scene)
    for scene in search.within(0.8, scenes, at_least=MIN_KILLED_SCENES):
        really_kill(search, scene)
    traces = draw_traces(contract.machine(), contract, search.seed, lengths=(2, 4), small=True)
    for steps in search.within(1.0, traces, at_least=2):
        crash = search.random.choice(contract.survives)
        _run(search, [op | {"crash": crash} if _is_write(contract, op) else op for op in steps])
    if search.tally.undecided:
        # Unlike a tangled history, one such case casts doubt on all the others.
        search.tally.status = "undecided"


def describe(tally: Tally) -> str:
    kills = f"{tally.counts['kills']:,} real kills"
    if states := tally.counts["crash_states"]:
        return f"{states:,} crash states, {kills}"
    return f"{kills}; power cuts skipped: another program's calls cannot be recorded"


def try_scene(search: Search, scene: Trace) -> None:
    for crash in search.contract.survives:
        _run(search, [*scene[:-1], scene[-1] | {"crash": crash}])


def really_kill(search: Search, scene: Trace) -> None:
    """SIGKILLs a process in the last step, which must leave the disk that the recorder expects.

    The handle that lives on must then cope with it.
    """
    victim = on("P", scene[-1])
    writes = search.contract.follow_up(bare(victim))
    reads = search.audit([*scene, *writes])
    for fault in faults.faults_of(search, [*scene[:-1], victim]):
        if fault["call"] in _CHANGING_CALLS and fault["error"] in (
            ERRORS[fault["call"]][0],
            "short",
        ):
            kill = fault | {"error": "short+SIGKILL" if fault["error"] == "short" else "SIGKILL"}
            _run(search, [*scene[:-1], victim | {"fault": kill}, *reads, *writes, *reads])


def _kill_the_driver(search: Search, scenes: list[Trace]) -> None:
    """Kills it as soon as its files have changed once, twice and so on, or it has answered."""
    kills = (
        (scene, {"call": CHANGE, "nth": nth, "error": "SIGKILL"})
        for nth in range(1, _MAX_CHANGES + 1)
        for scene in scenes
    )
    for scene, kill in search.within(
        1.0, itertools.cycle(kills), at_least=search.contract.required_scenes
    ):
        writes = search.contract.follow_up(bare(scene[-1]))
        reads = search.audit([*scene, *writes], "B")
        _run(search, [*scene[:-1], scene[-1] | {"fault": kill}, *reads, *writes, *reads])


def _is_write(contract: Contract[Any], op: Op) -> bool:
    return op["op"] != "reopen" and not contract.is_read(op) and not contract.is_external(op)


def _run(search: Search, steps: Trace) -> None:
    result = search.run(steps)
    search.tally.counts.update(
        crash_states=result.crash_states, kills=result.situations["real SIGKILL"]
    )
