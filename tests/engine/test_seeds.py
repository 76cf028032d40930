"""A seed gives the same cases and findings, whatever else differs between two runs."""

import json
import os
import subprocess
import sys

import pytest

#: Prints a digest of each case that is run.
RUN = """
import hashlib, json
from sessioncheck.checks import search, sequential
from sessioncheck.engine import findings
from sessioncheck.front import cli

findings._SECONDS_EACH = findings._SECONDS_IN_ALL = 600
sequential._LARGE_SECONDS = 0  # which large scenarios are run depends on the pace of the machine
run = search.Search.run

def noted(self, steps):
    print("case", hashlib.sha256(json.dumps(steps).encode()).hexdigest())
    return run(self, steps)

search.Search.run = noted
cli.main()
"""
STORE = """
from segmentlog import FsStore

class Mine(FsStore):
    LITERALS = {literals}

    def delete_session(self, session):
        return super().delete_session(session) or True
"""
DETERMINISTIC = "sequential,corruption,faults,crash,exhaustive"


def cases_and_findings(folder, contract, checks, hash_seed, literals):
    folder.mkdir()
    (folder / "mine.py").write_text(STORE.format(literals=literals))
    line = f"check mine.py:Mine --contract {contract} --checks {checks} --report r.json"
    ran = subprocess.run(
        [sys.executable, "-c", RUN, *line.split(), *("--seed=3", "--time=0", "--jobs=1")],
        cwd=folder,
        env=os.environ | {"PYTHONHASHSEED": str(hash_seed)},
        capture_output=True,
        text=True,
    )
    assert ran.returncode in (0, 1), ran.stderr
    found = json.loads((folder / "r.json").read_text())["violations"]
    cases = [line for line in ran.stdout.splitlines() if line.startswith("case ")]
    return cases, [(each["property"], each["steps"]) for each in found]


@pytest.mark.parametrize(
    ("contract", "checks"),
    [
        ("segments", "corruption"),
        *(
            pytest.param(contract, DETERMINISTIC, marks=pytest.mark.long)
            for contract in ("segments", "fsstore", "pod", "service")
        ),
    ],
)
def test_a_seed_outlasts_the_hash_seed_and_an_edit_to_the_store(tmp_path, contract, checks):
    cases, findings = cases_and_findings(tmp_path / "a", contract, checks, 1, [])
    again = cases_and_findings(tmp_path / "b", contract, checks, 2, list(range(100, 255)))
    assert (cases, findings) == again
    assert len(cases) > 100
    assert findings or contract != "segments"
