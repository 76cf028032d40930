"""A store is checked through its sync methods, its async ones, or both."""

import pytest

from tests.hunting import at_minimums, bound, verdicts
from tests.language import notebooks
from tests.language.notebooks import notebook
from tests.language.scripts import run_script


@pytest.mark.parametrize(
    ("store", "absent"),
    [
        pytest.param(notebooks.Both, [], marks=pytest.mark.long),
        pytest.param(
            notebooks.SyncOnly, ["alength", "alines", "awipe", "awrite"], marks=pytest.mark.long
        ),
        (notebooks.AsyncOnly, ["length", "lines", "wipe", "write"]),
    ],
)
def test_a_correct_store_passes_with_the_methods_that_it_has(store, absent):
    assert bound(store, notebook).model.absent == absent
    report = at_minimums(store, notebook, only=["sequential", "concurrency"])
    assert verdicts(report) == {"sequential": "passed", "concurrency": "passed"}
    assert ("async" in report.skipped) == (store is notebooks.SyncOnly)


@pytest.mark.parametrize(
    ("store", "called"),
    [
        ("ReversedWhenAsync", "a.alines()"),
        ("ReversedWhenSync", "a.lines()"),
        ("WipesNothingWhenAsync", "'awipe'"),
    ],
)
def test_a_bug_in_either_half_is_found_and_its_script_shows_it(store, called):
    target = f"{notebooks.__name__}:{store}"
    report = at_minimums(target, notebook, only=["sequential"], stop_at=lambda finding: True)
    script = report.findings[0].script
    assert called in script
    assert "AssertionError" in run_script(script).stderr
    fixed = run_script(script.replace(f"import {store}", f"import Both as {store}"))
    assert fixed.returncode == 0, fixed.stderr


def test_a_store_with_neither_is_refused():
    with pytest.raises(Exception, match=r"Page has no wipe\(\)"):
        bound(notebooks.Page, notebook)
