"""Correct stores pass while other work keeps the cores busy."""

import pytest

from tests.busy import busy_loops
from tests.correct import claude, openai
from tests.correct.plain import PlainStore
from tests.hunting import BUT_COST, at_minimums, verdicts
from tests.verdicts import stores


@pytest.fixture
def busy_cores():
    with busy_loops(2):
        yield


CORRECT = [
    *(("segments", store) for store in ("fs", "sqlite", PlainStore)),
    *(("claude", store) for store in (*claude.STORES.values(), stores.Transcripts)),
    *(("openai", store) for store in (*openai.STORES.values(), stores.Sqlite)),
]


@pytest.mark.long
@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize(("contract", "store"), CORRECT)
def test_a_correct_store_passes_on_a_busy_machine(contract, store, seed, busy_cores):
    report = at_minimums(store, contract, only=BUT_COST, seed=seed, level="implied")
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)
