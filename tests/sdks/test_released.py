"""The stores that the SDKs ship."""

import pytest
from claude_agent_sdk import InMemorySessionStore

from sessioncheck.core import waiver_files
from sessioncheck.targets.loading import load
from tests.hunting import at_minimums, verdicts
from tests.language.scripts import run_script
from tests.sdks import targets


def in_memory(directory):
    return InMemorySessionStore()


@pytest.mark.parametrize(
    "factory", [targets.sqlite, pytest.param(targets.advanced, marks=pytest.mark.long)]
)
def test_the_sqlite_sessions_pass(factory, shard):
    report = at_minimums(factory, "openai", level="implied", shard=shard)
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)


def test_the_sqlite_session_costs_the_same_however_long_it_is():
    [tally] = at_minimums(targets.sqlite, "openai", only=["cost"], level="implied").checks
    assert {c.operation: c.growing for c in tally.costs} == {"add_items": (), "get_items": ()}


def test_a_compaction_erases_what_another_handle_has_added_since_the_last_one():
    report = at_minimums(
        "tests.sdks.targets:compacting", "openai", only=["sequential"], stop_at=lambda found: True
    )
    [finding] = report.findings
    assert finding.violation.property.name == "compaction"
    assert "AssertionError" in run_script(finding.script).stderr


def test_the_in_memory_store_gets_three_warnings_and_no_other():
    report = at_minimums(in_memory, "claude", volatile=True)
    found = {
        finding.violation.property.name: report.fails_on(finding) for finding in report.findings
    }
    assert found == {"foreign-ids": False, "uuid-once": False, "no-aliasing": False}


def test_a_waiver_lets_it_pass(shard):
    known = ("foreign-ids", "uuid-once", "no-aliasing")
    allowed = waiver_files.parse([{"property": name, "reason": "known"} for name in known], "test")
    target = load(in_memory, waivers=allowed)
    report = at_minimums(
        target, "claude", volatile=True, only=["sequential"], level="implied", shard=shard
    )
    assert report.exit_status == 0
