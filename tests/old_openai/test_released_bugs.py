"""Bugs of openai-agents 0.12.5. Each is found unaided, and confirmed by the finding's script."""

import subprocess
import sys
from pathlib import Path

import pytest

from tests.hunting import at_minimums


@pytest.mark.parametrize(
    ("factory", "check", "broken"),
    [
        # Each of these two comes after other findings that take long to shrink.
        pytest.param("advanced", "sequential", "branches", marks=pytest.mark.long),
        pytest.param("compacting", "sequential", "add-during-compaction", marks=pytest.mark.long),
        ("compacting", "sequential", "failed-compaction"),
        ("advanced", "concurrency", "linearizable"),
        ("alchemy", "concurrency", "linearizable"),
    ],
)
def test_it_is_found_and_confirmed(factory, check, broken):
    def is_it(finding):
        return finding.violation.property.name == broken

    report = at_minimums(f"tests.sdks.targets:{factory}", "openai", only=[check], stop_at=is_it)
    finding = next(filter(is_it, report.findings))
    assert report.exit_status == 1
    if check == "sequential":  # a script cannot make a race go the same way
        root = Path(__file__).resolve().parents[2]
        ran = subprocess.run([sys.executable, "-c", finding.script], cwd=root, capture_output=True)
        assert b"AssertionError" in ran.stderr
