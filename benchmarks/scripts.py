"""How many findings have a script that shows the bug: python -m benchmarks.scripts [GROUP]...

Each broken store or agent is hunted until its finding is made. The script must then fail with an
AssertionError, and pass with the nearest correct base class in the broken one's place.
"""

import collections
import contextlib
import importlib
import subprocess
import sys
import time
from typing import Any, NamedTuple

from sessioncheck import contracts
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served
from tests.agents import test_oracles
from tests.broken.catalogue import subjects
from tests.hunting import GENEROUS_WORK, bound, report_on
from tests.scripts.running import name_of, with_instead
from tests.servers import test_network
from tests.upgrades import test_migrations


class Case(NamedTuple):
    factory: Any
    contract: Any
    check: str
    property: str
    options: dict = {}  # noqa: RUF012
    server: str | None = None
    timeout: float = 5


def stores():
    for contract in ("disk", "segments", "openai", "claude"):
        for each in subjects(contract):
            promises = each.tags if contract == "disk" else ()
            is_staged = each.check in ("concurrency", "faults", "crash") or contract == "disk"
            if is_staged and not each.target.parts:
                options = {"promises": promises, "volatile": each.target.volatile}
                name = "openai" if contract == "disk" else contract
                factory = each.target.factory
                yield Case(factory, name, each.check, each.property, options, None, each.timeout)


def servers():
    for store, check, name, _ in test_network.BROKEN:
        kind = "postgres" if "postgres" in store.__module__ else "redis"
        options = {"promises": ["kill"] if name == "survives-server-restart" else []}
        timeout = 0.5 if name == "not-locked-out" else 5
        yield Case(store, test_network.contract_of(store), check, name, options, kind, timeout)


def upgrades():
    for store, name, _ in test_migrations.BROKEN:
        options = {"previous": test_migrations.first_of(store)}
        yield Case(store, test_migrations.chat, "upgrade", name, options)


def agents():
    for agent, (name, _) in test_oracles.BROKEN.items():
        yield Case(agent, "agent", "", name, {"tools": "pay"})


GROUPS = {group.__name__: group for group in (stores, servers, upgrades, agents)}


@contextlib.contextmanager
def target_of(case):
    with served(load(name_of(case.factory), **case.options), case.server) as target:
        yield target


def hunted(case, target):
    """The subject and its finding. An agent is given the steps that are known to break it."""

    def is_expected(finding):
        return finding.violation.property.name == case.property

    if case.contract == "agent":
        subject = contracts.examine(contracts.find("agent"), target, 5)
        report = report_on(subject, [test_oracles.BROKEN[case.factory][1]], level="implied")
    else:
        subject = bound(target, case.contract)
        options = Options(
            0, work=GENEROUS_WORK, level="implied", timeout=case.timeout, stop_at=is_expected
        )
        report = run_checks(subject, checks.select(case.check), options)
    return subject, next(filter(is_expected, report.findings))


def mended(case):
    """A correct store or agent that can stand in for the broken one."""
    module = case.factory.__module__
    named = {
        "tests.agents.little": "Agent",
        "tests.upgrades.on_sqlite": "AddsAColumn",
        "tests.upgrades.on_files": "Wraps",
    }
    if module in named:
        return getattr(importlib.import_module(module), named[module])
    if case.server:
        correct = [each for each in test_network.CORRECT if each.__module__ == module]
        return next((each for each in case.factory.__mro__ if each in correct), correct[0])
    bases = getattr(case.factory, "__mro__", ())
    return next((each for each in bases if not each.__module__.startswith("tests.broken")), None)


def run(script, target):
    command = [sys.executable, "-c", script, *([target.server.url] if target.server else [])]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)


def verdicts(case, script, target):
    if script is None:
        return []
    seen = ["has a script"]
    if "\nAssertionError" in run(script, target).stderr:
        seen.append("fails with an AssertionError")
    if correct := mended(case):
        seen.append("has a correct counterpart")
        if run(with_instead(script, case.factory, correct), target).returncode == 0:
            seen.append("passes on that")
    return seen


def main(groups):
    for group in groups:
        counts = collections.Counter()
        for case in GROUPS[group]():
            started = time.monotonic()
            with target_of(case) as target:
                seen = verdicts(case, hunted(case, target)[1].script, target)
            counts.update(["findings", *seen])
            seconds = time.monotonic() - started
            print(name_of(case.factory), case.property, seen, f"{seconds:.0f} s", flush=True)
        print(group, dict(counts))


if __name__ == "__main__":
    main(sys.argv[1:] or GROUPS)
