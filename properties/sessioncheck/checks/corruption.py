"""Ordinary operations, mixed with damage to the stored files."""

from typing import Any

from sessioncheck.checks.drawing import draw_traces
from sessioncheck.checks.search import Search
from sessioncheck.engine.contract import FittedContract, Wanted

MIN_DRAWN = 20


def skip_reason(contract: FittedContract[Any]) -> str | None:
    scenarios = contract.damage_scenarios()
    return scenarios if isinstance(scenarios, str) else None


def search(search: Search) -> None:
    scenarios = search.contract.damage_scenarios()
    if isinstance(scenarios, str):
        raise ValueError(scenarios)
    for steps in search.mine(scenarios):
        search.run(steps)
    wanted = [Wanted(length, damage=True) for length in (6, 12, 20)]
    for steps in search.within(
        1.0, draw_traces(search.contract, search.seed, wanted), at_least=MIN_DRAWN
    ):
        search.run(search.audited(steps))
