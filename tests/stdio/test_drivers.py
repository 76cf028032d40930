import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load
from tests.engine.samples import serving
from tests.hunting import at_minimums, bound, verdicts, violated

ROOT = Path(__file__).resolve().parents[2]
HELLO = {"protocol": 1, "contract": "openai"}
ADD = {"op": "add_items", "session": "s1", "items": [{"role": "user", "content": "a"}]}
GET = {"op": "get_items", "session": "s1"}


@pytest.fixture(autouse=True)
def _in_the_checkout(monkeypatch):
    monkeypatch.chdir(ROOT)


@pytest.fixture
def driver(tmp_path):
    """A driver that answers `hello` and nothing else, after running the given statement."""

    def make(statement, hello=HELLO):
        script = tmp_path / "driver.py"
        script.write_text(
            "import json, os, subprocess, sys, time\n"
            "for line in sys.stdin:\n"
            "    request = json.loads(line)\n"
            "    method = request['method']\n"
            f"    {statement}\n"
            f"    result = {hello!r} if method == 'hello' else None\n"
            "    print(json.dumps({'id': request['id'], 'result': result}), flush=True)\n"
        )
        return f"exec:{shlex.join([sys.executable, str(script)])}"

    return make


@pytest.mark.parametrize("only", [["faults", "crash"], pytest.param(None, marks=pytest.mark.long)])
def test_the_file_store_passes_behind_serve(only, shard):
    report = at_minimums(serving("fs"), only=only, shard=shard)
    assert {status for check, status in verdicts(report).items() if check != "network"} == {
        "passed"
    }
    by_name = {tally.name: tally for tally in report.checks}
    assert by_name["faults"].situations["sys.write fails: ENOSPC"]
    assert by_name["crash"].situations["crash state: power-cut"]
    assert by_name["crash"].counts["kills"] or shard.total > 1


def test_the_javascript_example_passes(shard):
    if not shutil.which("node"):
        (pytest.fail if os.environ.get("SESSIONCHECK_NO_SKIPS") else pytest.skip)("no node")
    statuses = verdicts(at_minimums("exec:node examples/openai_store.js", "openai", shard=shard))
    assert statuses.pop("corruption") == statuses.pop("network") == "skipped"
    assert statuses.pop("upgrade") == "skipped"
    assert set(statuses.values()) == {"passed"}


@pytest.mark.parametrize(
    ("store", "check", "broken"),
    [
        ("DropsRepeats", "exhaustive", "append-read"),
        ("SwallowsErrors", "faults", "errors-surface"),
        ("TruncatesInPlace", "crash", "survives-kill"),
    ],
)
def test_a_broken_store_is_caught_behind_serve(store, check, broken):
    target = bound(serving(f"tests/stdio/stores.py:{store}"))
    report = run_checks(target, checks.select([check]), Options(seed=0, seconds=0, stop_at=bool))
    assert broken in [finding.violation.property.name for finding in report.findings]


@pytest.mark.parametrize(
    "check",
    [
        "exhaustive",
        pytest.param("sequential", marks=pytest.mark.long),
        pytest.param("concurrency", marks=pytest.mark.long),
    ],
)
def test_a_driver_may_lack_expected_count_and_hold_doubles(check):
    target = f"exec:{shlex.join([sys.executable, 'tests/stdio/stores.py'])}"
    report = at_minimums(target, only=[check])
    assert verdicts(report) == {check: "passed"}
    assert "expected_count" in report.skipped
    with pytest.raises(CannotCheck, match="the pod contract needs expected_count"):
        bound(target, "pod")


@pytest.mark.parametrize(
    ("statement", "message"),
    [
        (
            "sys.exit('no database')",
            "ended with status 1 before it answered .*hello.*: no database",
        ),
        ("print('Listening...', flush=True)", "printed 'Listening...', which is not JSON"),
        ("print('{}', flush=True)", "printed '{}', which is no answer to .*hello"),
        ("method == 'open' and sys.exit('no folder')", "answered .*open.*ends: no folder"),
    ],
)
def test_a_driver_that_will_not_start_is_quoted(driver, statement, message):
    with pytest.raises(CannotCheck, match=message):
        bound(driver(statement), "openai")


@pytest.mark.parametrize(
    ("hello", "message"),
    [
        ({"protocol": 2}, 'lacks "protocol": 1'),
        (HELLO | {"contract": "claude"}, "it fits --contract claude"),
        (HELLO | {"numbers": "f32"}, '"numbers" in its handshake'),
        (HELLO | {"survives": ["fault"]}, '"survives" in its handshake'),
    ],
)
def test_a_wrong_handshake_is_explained(driver, hello, message):
    with pytest.raises(CannotCheck, match=message):
        contracts.examine(contracts.find("openai"), load(driver("pass", hello)), 5)


@pytest.mark.parametrize("command", ["", "no-such-program", "'unclosed"])
def test_a_bad_command_is_one_line(command):
    with pytest.raises(CannotCheck, match=r"^exec:[^\n]*$"):
        bound(f"exec:{command}")


def test_a_hung_driver_is_quoted_and_nothing_outlives_the_run(driver, tmp_path):
    # The pipe's reader sees its end only when the driver and its child are both gone.
    alive = tmp_path / "alive"
    os.mkfifo(alive)
    hang = (
        f"method == 'hello' and subprocess.run(['sleep', '600'], stdout=open({str(alive)!r}, 'w'),"
        " check=print('connecting', file=sys.stderr, flush=True))"
    )
    command = [sys.executable, "-m", "sessioncheck", "check", driver(hang), "--contract", "openai"]
    with subprocess.Popen([*command, "--timeout", "1"], stderr=subprocess.PIPE, text=True) as run:
        assert alive.read_text() == ""
        [line] = run.stderr.read().splitlines()
    assert run.returncode == 2
    assert "gave no answer to" in line and line.endswith("its stderr ends: connecting")


def test_a_driver_that_exits_in_a_call_is_a_finding(driver):
    contract = bound(driver("method == 'pop_item' and sys.exit('oops')"), "openai")
    assert violated(contract, [ADD, GET | {"op": "pop_item"}]) == ["no-unexpected-error"]


def test_serve_answers_bad_requests_and_goes_on(tmp_path):
    requests = [
        "not json",
        '{"id": 1, "method": "read_all"}',
        '{"id": 2, "method": "hello", "params": {"protocol": 1, "contract": "segments"}}',
        json.dumps({"id": 3, "method": "open", "params": {"directory": str(tmp_path)}}),
        '{"id": 4, "method": "__init__"}',
        '{"id": 5, "method": "list_sessions"}',
    ]
    served = subprocess.run(
        [sys.executable, "-m", "sessioncheck", "serve", "fs"],
        input="\r\n".join(requests),
        capture_output=True,
        text=True,
        check=True,
    )
    answers = [json.loads(line) for line in served.stdout.splitlines()]
    assert ["error" in answer for answer in answers] == [True, True, False, False, True, False]
    assert answers[-1] == {"id": 5, "result": []}
