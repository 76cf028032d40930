"""One run: look at the target, run the checks, and gather the report."""

import contextlib
import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from sessioncheck import defaults, traces
from sessioncheck.checks import Check
from sessioncheck.contract import Contract, Traits
from sessioncheck.errors import CannotCheck
from sessioncheck.execution import probe
from sessioncheck.execution.worker import Worker, WorkerLost
from sessioncheck.findings import Finding, Findings
from sessioncheck.properties import LEVELS, Level
from sessioncheck.search import GiveUp, Search, Tally
from sessioncheck.target import Target

_OPENING_TIMEOUTS = 3  # a first call may have imports or connections to make


@attrs.frozen
class Options:
    seed: int = attrs.Factory(lambda: secrets.randbelow(1_000_000))
    seconds: float = defaults.SECONDS
    timeout: float = defaults.TIMEOUT
    level: Level = "must"
    save: Path | None = None


@attrs.define
class Report:
    contract: str
    target: str
    seed: int | None
    level: Level
    checks: list[Tally] = attrs.Factory(list)
    findings: list[Finding] = attrs.Factory(list)
    #: What went wrong outside the checks, such as a trace that could not be saved.
    warnings: list[str] = attrs.Factory(list)
    interrupted: bool = False

    def fails_on(self, finding: Finding) -> bool:
        return LEVELS.index(finding.violation.property.level) <= LEVELS.index(self.level)

    @property
    def exit_status(self) -> int:
        statuses = {tally.status for tally in self.checks}
        if "failed" in statuses:
            return 1
        return 0 if "passed" in statuses and "undecided" not in statuses else 2


class Observer:
    """Told how the run is going. This one ignores it."""

    def progress(self, tally: Tally, fraction: float) -> None: ...

    def finished(self, tally: Tally) -> None: ...


def bind(kind: type[Contract[Any]], target: Target, timeout: float) -> Contract[Any]:
    """The contract, fitted to what the target turns out to be. Raises `CannotCheck`."""
    traits = Traits(volatile=target.volatile)
    with Worker(kind(target, traits), timeout * _OPENING_TIMEOUTS) as worker:
        try:
            problem = worker.ask(probe.try_opening)
        except WorkerLost as lost:
            how = "hangs" if lost.status is None else f"ends its process with status {lost.status}"
            problem = f"{target.name} will not open: it {how}"
        if problem:
            raise CannotCheck(problem)
        with contextlib.suppress(WorkerLost):  # a finding, which the checks will make
            traits = worker.ask(probe.find_traits, timeout=timeout)
    return kind(target, traits)


def run_checks(
    contract: Contract[Any],
    checks: Sequence[Check],
    options: Options,
    observer: Observer | None = None,
) -> Report:
    observer = observer or Observer()
    report = Report(contract.name, contract.target.name, options.seed, options.level)
    findings = Findings()
    obstacles = {check.name: check.obstacle(contract) for check in checks}
    seconds = options.seconds
    weight = sum(check.weight for check in checks if not obstacles[check.name])
    for check in checks:
        if reason := obstacles[check.name]:
            tally = Tally(check.name, "skipped", reason)
        elif report.interrupted:
            tally = Tally(check.name, "undecided", "interrupted")
        else:
            with Worker(contract, options.timeout) as worker:
                # Time that one check leaves goes to the others.
                share = max(seconds, 0) * check.weight / weight
                search = Search(
                    check.name, worker, findings, options.seed, share, observer.progress
                )
                tally = _run_check(check.search, search, report)
            seconds, weight = seconds - search.spent(), weight - check.weight
        report.checks.append(tally)
        observer.finished(tally)
    report.findings = sorted(
        findings.distinct.values(), key=lambda f: (not report.fails_on(f), len(f.violation.steps))
    )
    if options.save is not None:
        _save(report, options.save)
    return report


def _run_check(run: Callable[[Search], None], search: Search, report: Report) -> Tally:
    tally, started = search.tally, time.monotonic()
    try:
        run(search)
    except GiveUp:
        tally.status = "undecided"
    except KeyboardInterrupt:
        report.interrupted = True
        tally.status, tally.reason = "undecided", "interrupted"
    tally.seconds = time.monotonic() - started
    broken = {f.violation.property.name: None for f in tally.findings if report.fails_on(f)}
    if broken:
        tally.status, tally.reason = "failed", ", ".join(broken)
    elif tally.undecided and (
        tally.status == "undecided" or 2 * tally.undecided.total() > tally.cases
    ):
        tally.status, tally.reason = "undecided", tally.undecided.most_common(1)[0][0]
    return tally


def _save(report: Report, directory: Path) -> None:
    for finding in report.findings:
        try:
            finding.file = traces.save(directory, finding, report.contract, report.seed)
        except OSError as error:
            report.warnings.append(f"cannot save a trace in {directory}: {error.strerror}")
            return
