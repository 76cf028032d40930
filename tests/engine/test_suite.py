import contextlib
import json
import re
import subprocess
import sys

import pytest

import sessioncheck
from tests.engine.samples import HEADER, MY_STORES, trace_text


@pytest.fixture
def project(pytester):
    def run(suites, *arguments):
        pytester.makepyfile(my=MY_STORES, test_store=f"import my, sessioncheck\n{suites}")
        return pytester.runpytest_subprocess("-v", "-p", "no:cacheprovider", *arguments)

    return run


def save(pytester, name, text):
    (pytester.path / "counterexamples").mkdir(exist_ok=True)
    (pytester.path / "counterexamples" / name).write_text(text)


def test_a_failure_is_saved_and_is_a_test_from_then_on(pytester, project):
    suite = "TestStore = sessioncheck.suite({}, checks='exhaustive', time=0)"
    failed = project(suite.format("my.KeepsOneMore"))
    failed.assert_outcomes(failed=1)
    failed.stdout.fnmatch_lines(["*truncate-prefix*", "*sessioncheck replay *my.py:KeepsOneMore"])
    saved = len(list((pytester.path / "counterexamples").glob("*.jsonl")))
    assert saved

    project(suite.format("my.KeepsOneMore"), "-k", "saved").assert_outcomes(failed=saved)
    project(suite.format("my.FsStore")).assert_outcomes(passed=saved + 1)


def test_saved_traces_of_every_suite_run_before_any_search(pytester, project):
    save(pytester, "rewind.jsonl", trace_text())
    save(pytester, "cut.jsonl", trace_text()[:-9])
    save(pytester, "foreign.jsonl", trace_text(header=HEADER | {"contract": "claude"}))
    result = project(
        "TestA = sessioncheck.suite(checks='crash', volatile=True)\n"
        "TestB = sessioncheck.suite(my.refuses, checks='crash')"
    )
    result.assert_outcomes(passed=1, failed=5)
    result.stdout.fnmatch_lines(
        [
            "*TestA::test_saved?rewind? PASSED*",
            "*TestB::test_saved?rewind? FAILED*",
            "*TestA::test_check?crash? FAILED*",
            "*cut.jsonl:4: not JSON*",
            "*will not open*",
            "*nothing was checked*",
        ]
    )


def test_suites_run_under_xdist_with_the_seed_and_time_of_the_command_line(pytester, project):
    save(pytester, "rewind.jsonl", trace_text())
    result = project(
        "TestGood = sessioncheck.suite(checks=['corruption'], time=9999, report='r.json')\n"
        "TestBad = sessioncheck.suite(my.KeepsOneMore, checks='exhaustive', time=9999)",
        *("-n", "2", "--sessioncheck-seed=7", "--sessioncheck-time=0"),
    )
    result.assert_outcomes(passed=3, failed=3)  # a saved trace and two shards, for each suite
    report = json.loads((pytester.path / "r.json").read_text())
    assert (report["seed"], [check["name"] for check in report["checks"]]) == (7, ["corruption"])


@pytest.fixture
def socket_worker(tmp_path_factory):
    """Starts a worker on loopback, in an empty folder of its own."""
    with contextlib.ExitStack() as cleanup:

        def start():
            folder = tmp_path_factory.mktemp("remote")
            command = [sys.executable, "-u", "-m", "execnet.script.socketserver", "127.0.0.1:0"]
            server = subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True)
            cleanup.enter_context(server)
            cleanup.callback(server.kill)
            ports = (re.search(r"127\.0\.0\.1', (\d+)", line) for line in server.stdout)
            return folder, f"socket=127.0.0.1:{next(filter(None, ports))[1]}//chdir={folder}"

        yield start


def test_remote_workers_send_their_findings_home_as_one_report(pytester, socket_worker):
    suite = "sessioncheck.suite(my.KeepsOneMore, checks='exhaustive', time=0, report='r.json')"
    pytester.makepyfile(my=MY_STORES, test_store=f"import my, sessioncheck\nTestStore = {suite}")
    folders, specs = zip(*(socket_worker() for _ in range(2)), strict=True)
    workers = [f"--tx={spec}" for spec in specs]
    result = pytester.runpytest_subprocess("-d", *workers, "--rsyncdir=.", "-Wignore")
    result.assert_outcomes(failed=2)

    report = json.loads((pytester.path / "r.json").read_text())
    assert report["checks"][0]["cases"] == report["checks"][0]["explored"]["transitions"] == 156
    files = sorted(pytester.path / violation["file"] for violation in report["violations"])
    assert files == sorted((pytester.path / "counterexamples").glob("*.jsonl")) != []
    assert [result.stdout.str().count(file.name) for file in files] == [1] * len(files)
    assert not [path for folder in folders for path in folder.rglob("*.jsonl")]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"contract": "nonsense"}, "unknown contract"),
        ({"checks": []}, "unknown check"),
        ({"target": "gone.py:Store"}, "no such file"),
        ({"level": "may"}, "unknown level"),
        ({"time": float("nan")}, "time"),
        ({"report": "r.txt"}, "r.txt"),
    ],
)
def test_misuse_is_refused_where_the_suite_is_defined(options, cause):
    with pytest.raises(ValueError, match=cause):
        sessioncheck.suite(**options)


def test_a_passing_suite_reports_a_waiver_that_matched_nothing(project):
    allow = "[{'property': 'gone', 'reason': 'old'}]"
    result = project(f"TestStore = sessioncheck.suite(checks='exhaustive', time=0, allow={allow})")
    result.assert_outcomes(passed=1)
    result.stdout.fnmatch_lines(["The waiver for gone matched nothing."])
