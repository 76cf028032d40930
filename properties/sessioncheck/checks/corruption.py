"""Ordinary operations, mixed with damage to the stored files."""

from typing import Any

from sessioncheck.contract import Contract
from sessioncheck.generate.machine import draw_traces
from sessioncheck.search import Search

MIN_CASES = 20


def obstacle(contract: Contract[Any]) -> str | None:
    machine = contract.damage_machine()
    return machine if isinstance(machine, str) else None


def search(search: Search) -> None:
    machine = search.contract.damage_machine()
    if isinstance(machine, str):
        raise ValueError(machine)
    for steps in search.mine(search.contract.damage_sweeps()):
        search.run(steps)
    traces = draw_traces(machine, search.contract, search.seed, lengths=(4, 8, 14))
    for steps in search.within(1.0, traces, at_least=MIN_CASES):
        search.run(search.audited(steps))
