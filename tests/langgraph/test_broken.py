"""Each broken saver and store is caught unaided, and the finding's own script shows the bug."""

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subject, subjects
from tests.hunting import hunt
from tests.language.scripts import run_script

ALL = [*subjects("langgraph"), *subjects("langgraph-store")]
QUICK = {
    *("FirstSpecialWins", "AsyncForgetsTaskPath", "CounterVersions", "FirstPutInBatchWins"),
    *("FlattensValues", "CutsTextInItsSerde", "NeedsAThreadInBefore", "IgnoresTheConfig"),
}
#: The engine judges these alike for every contract.
OF_THE_ENGINE = {"overlap-is-no-error", "shows-in-order", "batch-is-whole"}
#: test_official.py sees LangGraph's own stores break these.
SEEN_ELSEWHERE = {"namespaces-were-written", "no-aliasing", "exact-numbers", *OF_THE_ENGINE}
SEEN_ELSEWHERE.add("lossy-values")  # by tests/node


@pytest.mark.parametrize(
    "broken",
    [pytest.param(s, id=s.name, marks=[] if s.name in QUICK else pytest.mark.long) for s in ALL],
)
def test_it_is_caught_in_a_few_steps(broken):
    assert len(hunt(broken).violation.steps) <= 11


@pytest.mark.parametrize("contract", ["langgraph", "langgraph-store"])
def test_every_property_has_a_subject(contract):
    listed = {listed.name for listed in contracts.find(contract).properties}
    assert listed - SEEN_ELSEWHERE <= {broken.property for broken in subjects(contract)}


@pytest.mark.parametrize(
    ("contract", "name"),
    [
        ("langgraph", "CounterVersions"),
        pytest.param("langgraph", "AsyncForgetsTaskPath", marks=pytest.mark.long),
        pytest.param("langgraph", "FlattensValues", marks=pytest.mark.long),
        pytest.param("langgraph", "PruneSeversDeltas", marks=pytest.mark.long),
        pytest.param("langgraph-store", "NumbersComparedAsText", marks=pytest.mark.long),
    ],
)
def test_the_script_fails_on_the_store_and_passes_on_a_correct_one(contract, name):
    broken = subject(contract, name)
    script = hunt(attrs.evolve(broken, target=load(broken.target.name))).script
    assert "sessioncheck" not in script
    assert "AssertionError" in run_script(script).stderr
    correct = next(c for c in broken.target.factory.__mro__ if "correct" in c.__module__)
    original = f"from {broken.target.factory.__module__} import {name}"
    repaired = f"from {correct.__module__} import {correct.__name__} as {name}"
    fixed = run_script(script.replace(original, repaired))
    assert fixed.returncode == 0, fixed.stderr
