"""How many of the broken stores in `tests/` are caught, and how quickly, beside two baselines.

python -m benchmarks.power [CONTRACT...] [--seeds N] [--verbose]
"""

import argparse
import asyncio
import contextlib
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import hypothesis
from claude_agent_sdk.testing import run_session_store_conformance
from hypothesis.errors import HypothesisException
from hypothesis.stateful import run_state_machine_as_test

from benchmarks.plain_machines import MACHINES
from sessioncheck.core.steps import operations
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.world.processes import Child
from tests.broken.catalogue import Subject, subjects
from tests.correct import claude, openai
from tests.hunting import bound

CONTRACTS = ("claude", "openai", "segments", "fsstore", "pod", "service")
CORRECT = {"claude": claude.MemoryStore, "openai": openai.MemorySession}
#: A baseline that is still shrinking by then is credited with this time.
BASELINE_SECONDS = 20.0
#: Where the checks keep their files, and so the baselines too.
MEMORY_DISK = "/dev/shm" if os.path.isdir("/dev/shm") else None


class Run(NamedTuple):
    caught: bool
    seconds: float
    length: int = 0
    steps: int = 0
    searched: float = 0.0


def ours(subject: Subject, seed: int) -> Run:
    """All checks with their usual budget, in one job, up to the first shrunk finding."""
    started = time.perf_counter()
    options = Options(seed=seed, level="implied", timeout=subject.timeout, stop_at=bool)
    report = run_checks(bound(subject.target, subject.contract), checks.select(None), options)
    found = report.findings
    return Run(
        caught=bool(found),
        seconds=time.perf_counter() - started,
        length=len(operations(found[0].violation.steps)) if found else 0,
        steps=sum(tally.steps for tally in report.checks),
        searched=sum(tally.seconds for tally in report.checks),
    )


def plain(contract: str, factory: Any, seed: int) -> Run:
    def search(failed: Callable[[], None]) -> None:
        class Machine(MACHINES[contract]):
            def teardown(self) -> None:
                error = sys.exception()
                if isinstance(error, Exception) and not isinstance(error, HypothesisException):
                    failed()
                super().teardown()

        settings = hypothesis.settings(Machine.TestCase.settings, database=None)
        machine = hypothesis.seed(seed)(lambda: Machine(factory))
        run_state_machine_as_test(machine, settings=settings)

    return _apart(search)


def conformance(factory: Any) -> Run:
    def search(failed: Callable[[], None]) -> None:
        asyncio.run(run_session_store_conformance(lambda: factory(Path(tempfile.mkdtemp()))))

    return _apart(search)


def _apart(search: Callable[[Callable[[], None]], None]) -> Run:
    """In a process of its own, since a store may hang. A hang is no verdict, so it is a miss."""

    def serve(pipe: Connection) -> None:
        tempfile.tempdir = scratch
        with contextlib.chdir(scratch):
            try:
                search(lambda: pipe.send(True))
            except Exception:
                pipe.send(True)

    with tempfile.TemporaryDirectory(dir=MEMORY_DISK) as scratch:
        started, child, caught = time.perf_counter(), Child(serve), False
        with contextlib.suppress(EOFError):
            while (
                left := started + BASELINE_SECONDS - time.perf_counter()
            ) > 0 and child.pipe.poll(left):
                caught = child.pipe.recv()
        seconds = time.perf_counter() - started
        child.stop()
    return Run(caught, seconds)


def row(name: str, runs: list[Run]) -> str:
    caught = [run for run in runs if run.caught]
    seconds = [run.seconds for run in caught]
    line = f"{name:22} {len(caught):4}/{len(runs):<4} {len(caught) / len(runs):5.0%}"
    line += f"  median {statistics.median(seconds):5.2f} s, worst {max(seconds):5.1f} s"
    if searched := sum(run.searched for run in runs):
        lengths = [run.length for run in caught]
        line += f"  length {statistics.median(lengths):g}, worst {max(lengths)}"
        line += f"  {sum(run.steps for run in runs) / searched:,.0f} steps/s"
    return line


def measure(contract: str, seeds: int, verbose: bool) -> None:
    mine, theirs, suite = {}, {}, []
    if contract in MACHINES and plain(contract, CORRECT[contract], 0).caught:
        raise SystemExit(f"the plain {contract} machine flags a correct store")
    for subject in subjects(contract):
        for seed in range(seeds):
            mine[subject.name, seed] = ours(subject, seed)
        if contract in MACHINES:
            theirs[subject.name, 0] = plain(contract, subject.target.factory, 0)
        if contract == "claude":
            suite.append(conformance(subject.target.factory))
        runs = [mine[subject.name, seed] for seed in range(seeds)]
        if verbose or not all(run.caught for run in runs):
            shown = (
                f"{run.seconds:.2f} s, {run.length} steps" if run.caught else "MISSED"
                for run in runs
            )
            print(f"    {subject}: {'; '.join(shown)}", flush=True)
    print(row(contract, list(mine.values())))
    if theirs:
        print(row("  plain machine", list(theirs.values())))
        both = [key for key, run in theirs.items() if run.caught and mine[key].caught]
        a, b = (statistics.median(runs[key].seconds for key in both) for runs in (mine, theirs))
        print(f"  on the {len(both)} that both catch: {a:.2f} s against {b:.2f} s, or {a / b:.2f}")
    if suite:
        print(row("  the SDK's own suite", suite))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("contracts", nargs="*", metavar="CONTRACT", default=CONTRACTS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--verbose", action="store_true", help="a line for each store")
    arguments = parser.parse_args()
    for name in arguments.contracts:
        measure(name, arguments.seeds, arguments.verbose)
