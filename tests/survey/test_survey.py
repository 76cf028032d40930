"""The survey's judgement of kept results. It checks no store here."""

import json

import pytest
from click.testing import CliRunner

from benchmarks.survey import __main__ as survey
from benchmarks.survey.checking import folder_of
from benchmarks.survey.stores import STORES


def keep(results, seed, ending, difference="lost"):
    """A failed run whose one script had this ending, or with no script if that is None."""
    finding = {
        "property": "add-get",
        "sentence": "It comes back.",
        "headline": "get_items lacks something that was stored.",
        "level": "must",
        "steps": [{"op": "get_items", "session": "s1"}],
        "difference": difference,
        "path": "result",
        "expected": [1],
        "actual": [],
        "file": "t.jsonl",
        "script": None if ending is None else "...",
    }
    write(results, seed, status=1, violations=[finding], endings={"t.py": ending})


def write(results, seed, *, violations=(), checks=(), **fields):
    result = {"version": "1", "seed": seed, "options": [], "seconds": 1}
    result["report"] = {"checks": list(checks), "violations": list(violations)}
    folder = folder_of(results, STORES["openai:sqlite"], seed)
    folder.mkdir(parents=True)
    (folder / "result.json").write_text(json.dumps(result | fields))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.setattr(survey, "PAGE", tmp_path / "page.md")
    fixed = ["--results", str(tmp_path), "--kept", "--page"]
    return lambda *more: CliRunner().invoke(survey.main, [*fixed, *more], catch_exceptions=False)


@pytest.mark.parametrize(
    ("ending", "difference", "is_confirmed"),
    [
        (["AssertionError", "[]"], "lost", True),
        (["KeyError", "k"], "KeyError", True),
        (["ImportError", "no module"], "lost", False),
        ([], "lost", False),
        (None, "lost", False),
    ],
)
def test_a_script_must_fail_as_the_finding_did(run, tmp_path, ending, difference, is_confirmed):
    keep(tmp_path, 1, ending, difference)
    assert (run().exit_code == 0) == is_confirmed
    assert ("## Unconfirmed" in survey.PAGE.read_text()) != is_confirmed


def test_seeds_must_agree(run, tmp_path):
    keep(tmp_path, 1, ["AssertionError", ""])
    write(tmp_path, 2, status=0)
    ran = run("--seeds", "1,2")
    assert ran.exit_code == 1 and "depends on the seed" in ran.stderr


def test_a_run_with_no_verdict_fails(run, tmp_path):
    write(tmp_path, 1, status=2)
    ran = run()
    assert ran.exit_code == 1 and "no verdict" in ran.stderr


def test_an_undecided_check_fails_even_beside_a_finding(run, tmp_path):
    write(tmp_path, 1, status=1, checks=[{"name": "cost", "status": "undecided"}])
    ran = run()
    assert ran.exit_code == 1 and "cost is undecided" in ran.stderr
    assert "fails, undecided in cost" in survey.PAGE.read_text()


def test_the_page_gives_the_cost_and_names_the_stores_that_were_not_run(run, tmp_path):
    costs = [{"operation": "add_items", "growing": ["requests"]}]
    write(tmp_path, 1, status=0, checks=[{"name": "cost", "status": "passed", "costs": costs}])
    assert run().exit_code == 0
    table, missing = survey.PAGE.read_text().split("Not run")
    assert "| passes | grows: `add_items` |" in table
    assert "RedisSession" in missing and "RedisSession" not in table
