"""No correct store is flagged, at any level."""

from collections import Counter

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load
from tests.correct import claude, compacting, openai
from tests.hunting import BUT_COST, at_minimums, bound, verdicts

IN_CI = ("memory", "branching")
STORES = [
    pytest.param(
        contract, factory, id=f"{contract}-{name}", marks=[pytest.mark.long] * (name not in IN_CI)
    )
    for contract, module in (("claude", claude), ("openai", openai))
    for name, factory in module.STORES.items()
]
SHARED = {"await fails: cancel", "a scheduled overlap of tasks"}
SITUATIONS = {
    "claude": {f"load gives over {n}" for n in ("10", "100", "1,000")}
    | {f"{name} gives over 100" for name in ("list_sessions", "list_subkeys")},
    "openai": {f"get_items gives over {n}" for n in ("10", "100", "1,000")},
}


@pytest.mark.parametrize(("contract", "factory"), STORES)
def test_it_passes_and_every_situation_is_reached(contract, factory, shard):
    report = at_minimums(factory, contract, only=BUT_COST, level="implied", shard=shard)
    assert report.findings == []
    assert report.exit_status == 0, verdicts(report)
    if shard.total == 1 and factory in (claude.STORES["memory"], openai.STORES["memory"]):
        reached = sum((tally.situations for tally in report.checks), Counter())
        assert SITUATIONS[contract] | SHARED <= set(reached)


@pytest.mark.long
@pytest.mark.parametrize(
    ("factory", "checked"),
    [
        (compacting.CompactingSession, {"run_compaction"}),
        (compacting.ContextAwareSession, {"wrapper"}),
        (compacting.WrappedSession, set()),
    ],
)
def test_a_session_with_more_than_the_four_methods_passes(factory, checked):
    report = at_minimums(factory, "openai", only=["sequential"], level="implied")
    assert (report.exit_status, report.findings) == (0, [])
    assert {"run_compaction", "wrapper"} - set(report.skipped) == checked


@pytest.mark.long
@pytest.mark.parametrize(("contract", "factory"), STORES)
def test_it_passes_a_search(contract, factory):
    for seed in range(3):
        options = Options(seed=seed, seconds=10, level="implied")
        report = run_checks(bound(factory, contract), checks.select(BUT_COST), options)
        assert (report.exit_status, report.findings) == (0, [])


def test_absent_methods_are_reported_as_skipped():
    report = at_minimums(claude.STORES["write-once"], "claude", only=["exhaustive"])
    assert set(report.skipped) == {
        "list_sessions",
        "list_session_summaries",
        "list_subkeys",
        "delete",
    }


@pytest.mark.parametrize(
    ("factory", "asked", "fits"),
    [
        (claude.STORES["memory"], "segments", "claude"),
        (claude.STORES["memory"], "openai", "claude"),
        (openai.STORES["memory"], "claude", "openai"),
        ("fs", "claude", "segments"),
    ],
)
def test_a_factory_of_another_contract_is_told_which(factory, asked, fits):
    with pytest.raises(CannotCheck, match=f"it fits --contract {fits}$"):
        contracts.examine(contracts.find(asked), load(factory), 5)
