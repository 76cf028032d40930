"""The time to the first shrunk finding, here and at an earlier commit, on the stores of both.

python -m benchmarks.beside COMMIT [--every N] [--seed N]

The two run at the same time, one store after another, so they meet the same machine.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile

from benchmarks.power import CONTRACTS, ours
from tests.broken.catalogue import subjects

EARLIER = """
import json, sys
from benchmarks.power import ours
from tests.broken.catalogue import subjects
for contract, name, seed in map(json.loads, sys.stdin):
    runs = [ours(subject, seed) for subject in subjects(contract) if subject.name == name]
    print(json.dumps([run.seconds for run in runs if run.caught]), flush=True)
"""


def compare(folder: str, every: int, seed: int) -> list[tuple[float, float]]:
    path = os.pathsep.join(f"{folder}/{part}" for part in ("", "model", "impl", "properties"))
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    command, environment = [sys.executable, "-c", EARLIER], os.environ | {"PYTHONPATH": path}
    pairs = []
    with subprocess.Popen(command, cwd=folder, env=environment, text=True, **pipes) as earlier:
        for subject in [s for contract in CONTRACTS for s in subjects(contract)][::every]:
            print(
                json.dumps([subject.contract, subject.name, seed]), file=earlier.stdin, flush=True
            )
            run = ours(subject, seed)
            for seconds in json.loads(earlier.stdout.readline()):
                now = run.seconds if run.caught else float("inf")
                print(f"{subject.contract:9} {subject.name:42} {now:6.2f} s, then {seconds:6.2f} s")
                pairs.append((now, seconds))
    return pairs


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("commit")
    parser.add_argument("--every", type=int, default=1, help="take every Nth store")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        archive = subprocess.check_output(["git", "archive", arguments.commit])
        subprocess.run(["tar", "-x", "-C", scratch], input=archive, check=True)
        times = list(zip(*compare(scratch, arguments.every, arguments.seed), strict=True))
    for name, tenth in (("median", 4), ("90th percentile", 8)):
        now, then = (statistics.quantiles(each, n=10)[tenth] for each in times)
        print(f"{name} of {len(times[0])}: {now:.2f} s against {then:.2f} s, or {now / then:.2f}")
