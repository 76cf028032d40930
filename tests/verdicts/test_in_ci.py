"""What a team meets under pytest: fixtures, known bugs, JUnit XML, coverage and killed runs."""

import json
import os
import re
import xml.etree.ElementTree as ElementTree

import psutil
import pytest

from sessioncheck.core import waiver_files
from sessioncheck.search.replay import with_trace_waivers
from tests.engine.conftest import Command
from tests.engine.samples import GET, add, trace_text
from tests.hunting import bound, report_on
from tests.manual.pages import ROOT
from tests.verdicts.more_stores import TwoBugs

HEADER = {"sessioncheck": 1, "contract": "openai"}
FLOAT = add("a") | {"items": [{"role": "user", "content": "a", "score": 1.0}]}
BOTH = add("a") | {"items": [*FLOAT["items"], *add("x" * 1001)["items"]]}
QUICK = "contract='openai', checks='exhaustive', time=0"


@pytest.fixture
def project(pytester, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(ROOT), os.environ.get("PYTHONPATH", "")]))

    def run(code, *arguments):
        imports = "import pytest, sessioncheck\nfrom tests.verdicts import more_stores, stores\n"
        pytester.makepyfile(test_store=imports + code)
        return pytester.runpytest_subprocess("-v", "-p", "no:cacheprovider", *arguments)

    return run


@pytest.mark.parametrize("named", [{"difference": "float-to-int"}, {"trace": "float.jsonl"}])
def test_a_waiver_for_one_float_hides_no_cut_text(named, tmp_path):
    (tmp_path / "float.jsonl").write_text(trace_text([FLOAT, GET], HEADER))
    allowed = waiver_files.parse([named | {"reason": "known"}], "test", tmp_path)
    subject = with_trace_waivers(bound(TwoBugs, "openai", waivers=allowed), 5)
    [tally] = report_on(subject, [[FLOAT, GET], [BOTH, GET]]).checks
    found = [(f.violation.difference.name, bool(f.waiver)) for f in tally.findings]
    assert found == [("float-to-int", True), ("text-cut", False)]


def test_a_known_bug_is_an_xfail_and_a_strict_one_fails_once_it_is_fixed(pytester, project):
    pytester.mkdir("counterexamples").joinpath("float.jsonl").write_text(
        trace_text([FLOAT, GET], HEADER)
    )
    allow = [{"trace": "counterexamples/float.jsonl", "reason": "known", "strict": True}]
    result = project(
        f"TestBuggy = sessioncheck.suite(more_stores.TwoBugs, {QUICK}, allow={allow})\n"
        f"TestFixed = sessioncheck.suite(stores.Sqlite, {QUICK}, allow={allow})",
        *("-k", "saved"),
    )
    result.assert_outcomes(xfailed=1, failed=1)
    result.stdout.fnmatch_lines(["*float.jsonl passes now*"])


def test_a_strict_waiver_that_matches_nothing_fails_the_run(project):
    allow = [{"property": "limit", "reason": "known", "strict": True}]
    result = project(f"TestStore = sessioncheck.suite(stores.Sqlite, {QUICK}, allow={allow})")
    assert result.ret == 1
    result.stdout.fnmatch_lines(["The strict waiver for limit matched nothing."])


def test_a_factory_takes_fixtures_and_an_earlier_test_may_have_started_a_pool(project):
    result = project(
        "@pytest.fixture(params=['Pooled', 'TwoBugs'])\n"
        "def kind(request): return getattr(more_stores, request.param)\n"
        "def test_earlier(): more_stores.POOL.submit(int).result()\n"
        "def open_session(directory, session_id, kind): return kind(directory, session_id)\n"
        f"TestStore = sessioncheck.suite(open_session, {QUICK})"
    )
    result.assert_outcomes(passed=3)


def test_junit_xml_has_the_steps_and_the_trace_under_xdist(pytester, project):
    suite = (
        f"TestStore = sessioncheck.suite(stores.LosesAllButTheFirstItem, {QUICK}, exitfirst=True)"
    )
    result = project(suite, "-n", "2", "--dist", "loadfile", "--junitxml=junit.xml")
    result.assert_outcomes(failed=1)  # one worker gets the whole file, so there is one shard
    [failure] = ElementTree.parse(pytester.path / "junit.xml").iter("failure")
    assert "1. add_items(" in failure.text
    assert (pytester.path / re.search(r"counterexamples/\S+jsonl", failure.text)[0]).exists()


@pytest.mark.parametrize("earlier", ["", "more_stores.POOL.submit(int)"], ids=["forked", "clean"])
def test_the_lines_that_the_checks_ran_are_counted(pytester, project, earlier):
    pytester.makepyfile(
        mine="from tests.verdicts.stores import Sqlite\nclass Mine(Sqlite):\n"
        "    async def pop_item(self):\n        return await super().pop_item()"
    )
    suite = f"import mine\n{earlier}\nTestStore = sessioncheck.suite(mine.Mine, {QUICK})"
    project(suite, "--cov=mine", "--cov-report=json").assert_outcomes(passed=1)
    assert json.loads((pytester.path / "coverage.json").read_text())["totals"]["missing_lines"] == 0


@pytest.mark.parametrize("jobs", [1, 2])
def test_no_process_or_folder_outlives_a_killed_run(tmp_path, jobs):
    command = Command(tmp_path)
    os.mkfifo(started := command.folder / "started")
    process = command.start(
        f"check my.py:Announcing --checks exhaustive --jobs {jobs} --seed 1 --timeout 600"
    )
    assert started.read_text()
    family = psutil.Process(process.pid).children(recursive=True)
    process.kill()
    process.communicate(timeout=60)
    for member in family:
        wait_for_the_end_of(member)
    assert list(command.scratch.iterdir()) == []


def wait_for_the_end_of(process):
    """Where nobody reaps orphans, one that has ended is still listed."""
    for _ in range(600):
        try:
            if process.status() == psutil.STATUS_ZOMBIE:
                return
            process.wait(0.1)
        except psutil.TimeoutExpired:
            continue
        except psutil.NoSuchProcess:
            return
    raise AssertionError(f"{process.cmdline()} lives on")
