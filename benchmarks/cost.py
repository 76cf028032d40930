"""Whether `cost` gives one verdict on a busy machine, and what it adds to the minimum.

python -m benchmarks.cost [--runs N]
"""

import argparse
import os
from collections import Counter

from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from tests.busy import busy_loops
from tests.cost import stores
from tests.hunting import bound

SUBJECTS = {
    "flat, on SQLite": (stores.Rows, stores.CHAT),
    "quadratic, in a file": (stores.Document, stores.CHAT),
    "the service on fs": ("fs", "service"),
}


def verdict(subject, seed: int) -> str:
    [tally] = run_checks(subject, checks.select("cost"), Options(seed=seed)).checks
    return f"{tally.status}: {tally.reason}"


def share_of_the_minimum(subject) -> str:
    tallies = run_checks(subject, checks.select(None), Options(seed=0, seconds=0)).checks
    own = next(tally for tally in tallies if tally.name == "cost")
    seconds, steps = sum(t.seconds for t in tallies), sum(t.steps for t in tallies)
    return f"{own.seconds / seconds:.1%} of the time, {own.steps:,} of {steps:,} calls"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=10)
    runs = parser.parse_args().runs
    for name, (target, contract) in SUBJECTS.items():
        with busy_loops(2 * (os.cpu_count() or 1)):
            seen = Counter(verdict(bound(target, contract), seed) for seed in range(runs))
        print(name, *(f"  {count} x {line}" for line, count in seen.items()), sep="\n", flush=True)
    for target, contract in (("fs", "segments"), *list(SUBJECTS.values())[:2]):
        print(getattr(target, "__name__", target), share_of_the_minimum(bound(target, contract)))
