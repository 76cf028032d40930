import json
import os
import shlex
import signal
import subprocess
import sys

import pytest

from sessioncheck import contracts
from sessioncheck.core.properties import GENERAL
from tests.engine.samples import HEADER, READ, trace_text
from tests.manual.pages import without_progress

QUICK = "--time 0 --jobs 1 --seed 1"


def report_of(command):
    return json.loads((command.folder / "r.json").read_text())


def test_a_correct_store_passes_and_leaves_only_the_report(command):
    result = command(
        "check --checks corruption,exhaustive --time 0 --jobs 2 --seed 1 --report r.json"
    )
    assert (result.returncode, without_progress(result.stderr)) == (0, "")
    report = report_of(command)
    assert (report["version"], report["contract"], report["target"]) == (1, "segments", "fs")
    assert report["violations"] == []
    assert [(c["name"], c["status"]) for c in report["checks"]] == [
        ("corruption", "passed"),
        ("exhaustive", "passed"),
    ]
    for check in report["checks"]:
        assert check["steps"] > check["cases"] > 0
        assert {"seconds", "reason"} <= check.keys()
    assert sorted(path.name for path in command.folder.iterdir()) == ["my.py", "r.json"]


def test_a_bug_is_saved_as_a_trace_that_replays_even_without_asserts(command):
    line = f"check my.py:KeepsOneMore --checks exhaustive {QUICK} --report r.json"
    result = command(line, python=["-O"])
    assert result.returncode == 1
    violation = report_of(command)["violations"][0]
    assert (violation["property"], violation["level"]) == ("truncate-prefix", "must")
    assert (violation["check"], violation["path"]) == ("exhaustive", "result[0]")
    assert violation["expected"] != violation["actual"]
    assert [step["op"] for step in violation["steps"]] == ["append", "truncate", "read_all"]

    hint = next(line for line in result.stdout.splitlines() if "sessioncheck replay" in line)
    arguments = shlex.split(hint)[1:]
    assert violation["file"] in arguments
    assert command(" ".join(arguments) + " --report r.json").returncode == 1
    assert report_of(command)["violations"][0] | {"notes": []} == violation | {"notes": []}
    assert command("replay counterexamples").returncode == 0


def test_replay_on_several_targets_names_the_one_that_fails(command):
    (command.folder / "t.jsonl").write_text(trace_text())
    result = command("replay t.jsonl --target fs --target my:KeepsOneMore --report r.json")
    assert result.returncode == 1
    report = report_of(command)
    assert [check["status"] for check in report["checks"]] == ["passed", "failed"]
    assert [violation["target"] for violation in report["violations"]] == ["my:KeepsOneMore"]


def test_a_run_in_which_nothing_applies_is_no_pass(command):
    result = command("check --checks crash --volatile --report r.json")
    [check] = report_of(command)["checks"]
    assert (result.returncode, check["status"]) == (2, "skipped")
    assert check["reason"] in result.stdout
    assert f"seed {report_of(command)['seed']}," in result.stdout


def test_properties_lists_each_with_its_level(command):
    result = command("properties")
    assert result.returncode == 0
    lines = [line for line in result.stdout.splitlines() if line[:1].strip()]
    for listed in (*contracts.find("segments").properties, *GENERAL):
        assert any(line.split()[0] == listed.name and listed.level in line for line in lines)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("check nonsense", "unknown target"),
        ("check gone.py:Store", "gone.py: no such file"),
        ("check bad.py:Store", "bad.py:2"),
        ("check my.py:Gone", "'Gone'"),
        ("check my.py:not_callable", "not a class or function"),
        ("check my.py:refuses", "no server"),
        ("check my.py:exits", "status 3"),
        ("check my.py:not_a_store", "append()"),
        ("check --contract nonsense", "unknown contract"),
        ("check --checks crash,nonsense", "unknown check"),
        ("check --time nan", "--time"),
        ("check --jobs 0", "--jobs"),
        ("check --report gone/r.json", "gone/r.json"),
        ("check --save my.py", "not a folder"),
        ("replay gone.jsonl", "gone.jsonl"),
        ("replay bad.jsonl", "bad.jsonl:3"),
        ("replay other.jsonl", "'nonsense'"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, line, cause):
    (command.folder / "bad.py").write_text("import os\nimport not_installed\n")
    (command.folder / "bad.jsonl").write_text(trace_text([READ, {"op": "fly"}]))
    (command.folder / "other.jsonl").write_text(
        trace_text(header=HEADER | {"contract": "nonsense"})
    )
    result = command(line)
    assert (result.returncode, result.stdout) == (2, "")
    [message] = result.stderr.splitlines()
    assert cause in message


@pytest.mark.parametrize(
    ("interruption", "jobs"), [(signal.SIGINT, 1), (signal.SIGINT, 2), (signal.SIGTERM, 2)]
)
def test_an_interrupted_run_reports_and_cleans_up(command, interruption, jobs):
    os.mkfifo(started := command.folder / "started")
    process = command.start(
        f"check my.py:Announcing --checks sequential,crash --jobs {jobs} --timeout 600"
        " --seed 1 --report r.json",
        start_new_session=True,
        # A shell's background jobs, which tests may be, inherit an ignored SIGINT.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    assert started.read_text()
    os.killpg(process.pid, interruption)  # as a terminal does
    assert command.finish(process).returncode == 2
    verdicts = [(check["status"], check["reason"]) for check in report_of(command)["checks"]]
    assert verdicts == [("undecided", "interrupted")] * 2


def test_an_internal_error_is_not_the_status_of_a_violation():
    program = "from sessioncheck.front import cli, commands; commands.check = None; cli.main()"
    ran = subprocess.run([sys.executable, "-c", program, "check"], capture_output=True, text=True)
    assert ran.returncode == 2
    assert "internal error, please report it" in ran.stderr
