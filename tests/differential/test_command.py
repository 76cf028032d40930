"""`sessioncheck replay` on cases, as a user runs it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
MANUAL = (ROOT / "docs" / "replay.md").read_text(encoding="utf-8")
STORES = """
from tests.differential import faulty

rounding = faulty.target(faulty.StoresWholeFloatsAsIntegers).factory


def stop_redis():
    import os, redis
    from redis.backoff import NoBackoff
    from redis.retry import Retry

    redis.Redis("127.0.0.1", int(os.environ["PORT"]), retry=Retry(NoBackoff(), 0)).shutdown()


stopping = faulty.target(faulty.OnSummaries(stop_redis)).factory
"""


@pytest.fixture
def replay(tmp_path):
    (tmp_path / "stores.py").write_text(STORES)

    def run(arguments, **environment):
        return subprocess.run(
            [sys.executable, "-m", "sessioncheck", "replay", *arguments.split()],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(ROOT)} | environment,
            capture_output=True,
            encoding="utf-8",
        )

    return run


def test_the_manuals_example_prints_and_reports_what_it_says(replay, tmp_path):
    case, difference = re.findall(r"```json\n(.*?)```", MANUAL, re.S)
    [(arguments, output)] = re.findall(r"\$ sessioncheck replay (.*?)\n(.*?)```", MANUAL, re.S)
    (tmp_path / "cases.jsonl").write_text(json.dumps(json.loads(case)))
    ran = replay(f"{arguments} --report report.json")
    assert (ran.returncode, ran.stdout, ran.stderr) == (1, output, "")
    report = json.loads((tmp_path / "report.json").read_text())
    assert json.loads(difference) in report["differences"]
    assert replay(report["violations"][0]["command"].partition("replay")[2]).stdout == output
    assert [(check["name"], check["status"]) for check in report["checks"]] == [
        ("checkout", "failed")
    ]
    assert {"property", "level", "check", "steps", "path", "expected", "actual", "file"} <= set(
        report["violations"][0]
    )


def test_with_no_file_and_no_target_the_shipped_cases_pass(replay):
    ran = replay("")
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (0, "No difference in 15 cases.")


def test_a_folder_stands_for_its_files_and_allow_applies_to_all(replay, shipped, tmp_path):
    (tmp_path / "all").mkdir()
    for name in ("one", "two"):
        shipped("state_overwrite").rename(tmp_path / "all" / f"{name}.jsonl")
    (tmp_path / "allow.json").write_text('[{"path": "*total", "reason": "whole \\u001b[2J"}]')
    ran = replay("all --target stores.py:rounding --allow allow.json")
    assert "ALLOWED all/two.jsonl: state_overwrite" in ran.stdout
    assert r"because whole \x1b[2J" in ran.stdout
    assert (ran.returncode, ran.stdout.splitlines()[-1]) == (
        0,
        "No difference in 2 cases, 4 allowed.",
    )


def test_an_unreachable_server_is_one_line(replay, start_redis, closed_port):
    ran = replay(f"--target memory --target redis://:hunter2@127.0.0.1:{closed_port}")
    assert (ran.returncode, ran.stdout) == (2, "")
    assert re.fullmatch(
        r"sessioncheck: cannot reach Redis at redis://127\.0\.0\.1:\d+: .*\n", ran.stderr
    )


def test_a_server_that_goes_away_is_no_finding(replay, start_redis):
    with start_redis() as port:
        ran = replay(
            f"--target stores.py:stopping --target redis://127.0.0.1:{port}", PORT=str(port)
        )
    assert (ran.returncode, "failed" in ran.stdout) == (2, False)
    assert re.fullmatch(r"sessioncheck: cannot reach Redis .*\n", ran.stderr)
