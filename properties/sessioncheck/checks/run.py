"""One run: look at the target, run the checks, and gather the report."""

import functools
import secrets
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from sessioncheck.checks import Check
from sessioncheck.checks.search import GiveUp, Search, Shard
from sessioncheck.checks.shards import Done, Progress, run_shards
from sessioncheck.checks.tally import Tally, merged
from sessioncheck.core import defaults
from sessioncheck.core.properties import LEVELS, Level
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine import traces
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Finding, Findings
from sessioncheck.engine.worker import Worker


@attrs.frozen
class Options:
    seed: int = attrs.Factory(lambda: secrets.randbelow(1_000_000))
    seconds: float = defaults.SECONDS
    jobs: int = 1
    #: This run's part of a search that several runs share. Its jobs split that part further.
    shard: Shard = attrs.Factory(Shard)
    timeout: float = defaults.TIMEOUT
    level: Level = "must"
    save: Path | None = None
    #: Ends a check at the first finding for which it is true.
    stop_at: Callable[[Finding], bool] = lambda finding: False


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
    #: The methods and fault models that were left out, each with the reason.
    skipped: dict[str, str] = attrs.Factory(dict)
    waivers: Sequence[Waiver] = ()

    def fails_on(self, finding: Finding) -> bool:
        level = finding.violation.property.level
        return not finding.waiver and LEVELS.index(level) <= LEVELS.index(self.level)

    def unused_waivers(self) -> list[Waiver]:
        found = [(f.violation.property.name, f.violation.difference.path) for f in self.findings]
        return [w for w in self.waivers if not any(w.covers(*place) for place in found)]

    def broken_in(self, tally: Tally) -> list[str]:
        """The properties that make the check fail."""
        failing = filter(self.fails_on, tally.findings)
        return list(dict.fromkeys(finding.violation.property.name for finding in failing))

    @property
    def exit_status(self) -> int:
        statuses = {tally.status for tally in self.checks}
        if "failed" in statuses:
            return 1
        return 0 if "passed" in statuses and "undecided" not in statuses else 2


class Observer:
    """Told how the run is going. This one ignores it."""

    def progress(self, check: str, cases: int, found: int, fraction: float) -> None: ...

    def finished(self, tally: Tally) -> None: ...


def run_checks(
    contract: FittedContract[Any],
    checks: Sequence[Check],
    options: Options,
    observer: Observer | None = None,
) -> Report:
    observer = observer or Observer()
    report = Report(contract.name, contract.target.name, options.seed, options.level)
    report.skipped, report.waivers = dict(contract.traits.lacks), contract.target.waivers
    findings = Findings(patience=max(1, options.seconds / defaults.SECONDS))
    skip_reasons = {check.name: check.skip_reason(contract) for check in checks}
    seconds = options.seconds
    weight = sum(check.weight for check in checks if not skip_reasons[check.name])
    for check in checks:
        if reason := skip_reasons[check.name]:
            tally = Tally(check.name, "skipped", reason)
        elif report.interrupted:
            tally = Tally(check.name, "undecided", "interrupted")
        else:
            started, share = time.monotonic(), max(seconds, 0) * check.weight / weight
            run = functools.partial(_run_shard, contract, check, options, share, findings)
            shards = run_shards(run, options.jobs, functools.partial(observer.progress, check.name))
            findings.absorb([done.findings for done in shards])
            report.interrupted = any(done.interrupted for done in shards)
            tally = _verdict(merged([done.tally for done in shards]), check, report)
            tally.seconds = time.monotonic() - started
            # Time that one check leaves goes to the others.
            seconds -= max(done.seconds_searched for done in shards)
            weight -= check.weight
        report.checks.append(tally)
        observer.finished(tally)
    _finish(report, findings, options.save)
    return report


def merge_reports(parts: Sequence[Report], checks: Sequence[Check], save: Path) -> Report:
    """The runs that shared one search as one, with each finding once, at its shortest."""
    report = attrs.evolve(parts[0], checks=[], warnings=[])
    report.interrupted = any(part.interrupted for part in parts)
    findings = Findings()
    findings.absorb([Findings(part.findings) for part in parts])
    for check in checks:
        if shards := [t for part in parts for t in part.checks if t.name == check.name]:
            tally = merged(shards)
            tally.seconds = max(shard.seconds for shard in shards)
            ran = tally.status == "passed" or report.broken_in(tally)
            report.checks.append(_verdict(tally, check, report) if ran else tally)
    _finish(report, findings, save)
    return report


def _run_shard(
    contract: FittedContract[Any],
    check: Check,
    options: Options,
    seconds: float,
    findings: Findings,
    shard: Shard,
    progress: Progress,
) -> Done:
    def after_each_case(tally: Tally, fraction: float) -> None:
        progress(tally.cases, len(tally.findings), fraction)
        if any(map(options.stop_at, tally.findings)):
            raise GiveUp

    interrupted = False
    part = options.shard
    shard = Shard(part.number * shard.total + shard.number, part.total * shard.total)
    with Worker(contract, options.timeout) as worker:
        search = Search(check.name, worker, findings, options.seed, seconds, shard, after_each_case)
        try:
            check.search(search)
        except GiveUp:
            search.tally.status = "undecided"
        except KeyboardInterrupt:
            interrupted = True
    return Done(search.tally, findings, search.spent(), interrupted)


def _verdict(tally: Tally, check: Check, report: Report) -> Tally:
    if broken := report.broken_in(tally):
        more = f" and {len(broken) - 2} more" * (len(broken) > 2)
        tally.status, tally.reason = "failed", ", ".join(broken[:2]) + more
    elif report.interrupted:
        tally.status, tally.reason = "undecided", "interrupted"
    elif tally.status == "undecided" or 2 * tally.undecided.total() > tally.cases:
        reasons = [reason for reason, _ in tally.undecided.most_common(1)]
        tally.status, [tally.reason] = "undecided", reasons or ["the store keeps hanging"]
    else:
        doubts = [f"{count:,} cases undecided" for count in [tally.undecided.total()] if count]
        tally.reason = "; ".join(filter(None, [check.describe(tally), *doubts]))
    return tally


def _finish(report: Report, findings: Findings, directory: Path | None) -> None:
    report.findings = sorted(
        findings.distinct.values(), key=lambda f: (not report.fails_on(f), len(f.violation.steps))
    )
    if directory is None:
        return
    for finding in report.findings:
        try:
            finding.file = traces.save(
                directory, finding, report.contract, report.seed, report.level
            )
        except OSError as error:
            report.warnings.append(f"cannot save a trace in {directory}: {error.strerror}")
            return
