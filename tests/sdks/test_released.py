"""The stores that the SDKs ship."""

import pytest
from claude_agent_sdk import InMemorySessionStore

from sessioncheck.core import waivers
from sessioncheck.targets.loading import load
from tests.hunting import at_minimums, verdicts
from tests.sdks import targets


def in_memory(directory):
    return InMemorySessionStore()


@pytest.mark.parametrize("factory", [targets.sqlite, targets.advanced])
def test_the_sqlite_sessions_pass(factory):
    report = at_minimums(factory, "openai", level="implied")
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)


def test_the_in_memory_store_has_its_three_known_faults_and_no_other():
    report = at_minimums(in_memory, "claude", volatile=True)
    found = {
        finding.violation.property.name: report.fails_on(finding) for finding in report.findings
    }
    assert found == {"separator-clash": True, "uuid-once": False, "no-aliasing": False}


def test_a_waiver_lets_it_pass():
    allowed = waivers.parse([{"property": "separator-clash", "reason": "ids are UUIDs"}], "test")
    target = load(in_memory, waivers=allowed)
    assert at_minimums(target, "claude", volatile=True, only=["sequential"]).exit_status == 0
