"""A seed and an amount of work give the same cases and findings, whatever else differs."""

import json
import os
import subprocess
import sys

import pytest

from tests.manual.pages import ROOT

#: Prints a digest of each case that is taken in. Its clock runs at the given speed.
RUN = """
import hashlib, json, sys, time, types
from sessioncheck.engine import pace
from sessioncheck.front import cli
from sessioncheck.search import pool, run, tally

speed, count = float(sys.argv.pop(1)), tally.Tally.count
clock = types.SimpleNamespace(**vars(time) | {"monotonic": lambda: time.monotonic() * speed})
pace.time = pool.time = run.time = clock

def noted(self, case, result):
    print("case", hashlib.sha256(json.dumps(case.steps).encode()).hexdigest())
    count(self, case, result)

tally.Tally.count = noted
cli.main()
"""
STORE = """
from segmentlog import FsStore

class Mine(FsStore):
    LITERALS = {literals}

    def delete_session(self, session):
        return super().delete_session(session) or True
"""


def cases_and_traces(folder, line, *, speed, jobs, literals=()):
    folder.mkdir()
    (folder / "mine.py").write_text(STORE.format(literals=literals))
    ran = subprocess.run(
        [sys.executable, "-c", RUN, str(speed), "check", *line.split(), f"--jobs={jobs}"],
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": str(jobs), "PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode in (0, 1), ran.stdout[-2000:] + ran.stderr
    saved = {path.name: path.read_text() for path in folder.glob("counterexamples/*.jsonl")}
    repeatable = {n: t for n, t in saved.items() if json.loads(t.splitlines()[0])["repeatable"]}
    return [line for line in ran.stdout.splitlines() if line.startswith("case ")], repeatable


def long(line):
    return pytest.param(line, marks=pytest.mark.long)


@pytest.mark.parametrize(
    "line",
    [
        "mine.py:Mine --checks exhaustive,crash --work 50000",
        f"{ROOT}/examples/stores.py:Racy --checks concurrency --work 0",
        "tests.servers.redis_stores:RewritesToPop --contract openai --server redis "
        "--checks concurrency,network --work 0",
        long("fs --work 150000"),
        *(
            long(f"mine.py:Mine --contract {name} --work 0")
            for name in ("fsstore", "pod", "service")
        ),
    ],
    ids=lambda line: line.replace(str(ROOT), ""),
)
def test_neither_the_clock_nor_the_jobs_nor_an_edit_to_the_store_change_a_run(
    line, tmp_path, request
):
    if "redis" in line:
        request.getfixturevalue("start_redis")  # which skips the test if there is no server
    line += " --seed 3"
    cases, traces = cases_and_traces(tmp_path / "a", line, speed=1, jobs=2)
    again = cases_and_traces(tmp_path / "b", line, speed=50, jobs=3, literals=[*range(100, 255)])
    assert (cases, traces) == again
    assert len(cases) > 100
    assert traces or "--contract" in line or line.startswith("fs")
