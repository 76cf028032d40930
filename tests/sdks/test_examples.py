"""The manual's examples for each SDK, under pytest."""

import pytest

from tests.manual.pages import ROOT, blocks


@pytest.mark.parametrize(
    "example", blocks("docs/check-your-store.md", "python"), ids=["openai", "claude"]
)
def test_it_checks_a_store_in_five_lines(example, pytester, monkeypatch):
    assert len(example.splitlines()) <= 5
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    my_store = "from tests.correct.claude import FileStore as MyStore"
    pytester.makepyfile(test_example=example, my_store=my_store)
    ran = pytester.runpytest_subprocess("--sessioncheck-time=0", "-k", "exhaustive or corruption")
    ran.assert_outcomes(passed=1, skipped=1, deselected=7)
