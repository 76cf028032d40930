"""Bugs of openai-agents 0.12.5. Each is found unaided, and confirmed by the finding's script."""

import pytest

from sessioncheck.core.steps import concurrently, on
from tests.engine.samples import GET, POP, add
from tests.hunting import at_minimums, bound, result_of, violated
from tests.language.scripts import run_script


@pytest.mark.parametrize(
    ("factory", "check", "broken"),
    [
        # Each of these two comes after other findings that take long to shrink.
        pytest.param("advanced", "sequential", "branches", marks=pytest.mark.long),
        pytest.param("compacting", "sequential", "add-during-compaction", marks=pytest.mark.long),
        ("compacting", "sequential", "failed-compaction"),
        ("advanced", "concurrency", "linearizable"),
        # Its earlier races wait for SQLite's lock, so the way to this one depends on timing.
        pytest.param("alchemy", "concurrency", "linearizable", marks=pytest.mark.long),
    ],
)
def test_it_is_found_and_confirmed(factory, check, broken):
    def is_it(finding):
        return finding.violation.property.name == broken

    report = at_minimums(f"tests.sdks.targets:{factory}", "openai", only=[check], stop_at=is_it)
    finding = next(filter(is_it, report.findings))
    assert report.exit_status == 1
    if check == "sequential":  # a script cannot make a race go the same way
        assert "AssertionError" in run_script(finding.script).stderr


def test_a_schedule_makes_two_pops_of_sqlalchemy_take_the_same_item():
    subject = bound("tests.sdks.targets:alchemy", "openai")

    def two_pops(schedule):
        race = concurrently([("A", [POP]), ("B", [POP])], schedule)
        return [add("a", "b"), on("B", GET), race, GET]

    in_turn = result_of(subject, two_pops([]))
    assert in_turn.violations == []
    switched = (two_pops([[at, 1]]) for at in range(1, len(in_turn.decisions)))
    assert any(violated(subject, steps) == ["linearizable"] for steps in switched)
