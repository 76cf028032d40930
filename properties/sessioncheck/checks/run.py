"""One run: look at the target, run the checks, and gather the report."""

import contextlib
import functools
import secrets
import time
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import attrs

from sessioncheck.checks import Check, pacing
from sessioncheck.checks.causes import severity
from sessioncheck.checks.search import Cutoff, GiveUp, Overtime, Search, Shard
from sessioncheck.checks.tally import Tally, merged
from sessioncheck.checks.turns import Done, Turns
from sessioncheck.core import defaults
from sessioncheck.core.compare import waiver_for
from sessioncheck.core.properties import LEVELS, Level
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine import deadline, traces
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Finding, Findings
from sessioncheck.engine.worker import Worker

#: The rest is for minimums and shrinking.
SHARE_OF_A_DEADLINE = 0.6


@attrs.frozen
class Options:
    seed: int = attrs.Factory(lambda: secrets.randbelow(1_000_000))
    seconds: float = defaults.SECONDS
    jobs: int = 1
    #: What importing the store and starting its server have taken already.
    seconds_to_start: float = 0
    #: This run's part of a search that several runs share. Its jobs split that part further.
    shard: Shard = attrs.Factory(Shard)
    timeout: float = defaults.TIMEOUT
    level: Level = "must"
    save: Path | None = None
    #: Ends the run at the first finding for which it is true.
    stop_at: Callable[[Finding], bool] = lambda finding: False

    def stopping_at_a_failure(self) -> "Options":
        return attrs.evolve(self, stop_at=Report("", "", None, self.level).fails_on)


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
        found = [(f.violation.property.name, f.violation.difference) for f in self.findings]
        return [w for w in self.waivers if not any(waiver_for([w], *each) for each in found)]

    def stale_waivers(self) -> list[Waiver]:
        """The strict ones that matched nothing. They fail the run."""
        is_complete = all(tally.status != "undecided" for tally in self.checks)
        return [waiver for waiver in self.unused_waivers() if waiver.strict and is_complete]

    def refused(self) -> Counter[str]:
        return sum((tally.refused for tally in self.checks), Counter())

    def broken_in(self, tally: Tally) -> list[str]:
        """The properties that make the check fail."""
        failing = filter(self.fails_on, tally.findings)
        return list(dict.fromkeys(finding.violation.property.name for finding in failing))

    @property
    def exit_status(self) -> int:
        statuses = {tally.status for tally in self.checks}
        if "failed" in statuses or self.stale_waivers():
            return 1
        return 0 if "passed" in statuses and "undecided" not in statuses else 2


class Observer:
    """Told how the run is going. This one ignores it."""

    def progress(self, cases: int, found: int, fraction: float) -> None: ...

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
    tallies = {}
    for check in checks:
        if reason := check.skip_reason(contract):
            tallies[check.name] = Tally(check.name, "skipped", reason)
            observer.finished(tallies[check.name])
    to_the_cutoff = pacing.seconds_to_the_cutoff(
        contract, options.seconds, options.seconds_to_start
    )
    cutoff = Cutoff(time.monotonic(), to_the_cutoff)
    run = functools.partial(_run_shard, contract, options, findings, cutoff)
    seconds = max(min(options.seconds, SHARE_OF_A_DEADLINE * deadline.seconds_left()), 0)
    turns = Turns(
        run, [c for c in checks if c.name not in tallies], options.jobs, seconds, findings
    )
    with contextlib.closing(turns.take(observer.progress)) as ended:
        for check, shards in ended:
            report.interrupted = turns.is_interrupted
            tally = merged([done.tally for done in shards])
            # One run of several that share a search may have got none of its faults.
            tallies[check.name] = _verdict(tally, check, report, is_whole=options.shard.total == 1)
            observer.finished(tally)
    report.checks = [tallies[check.name] for check in checks]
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
            ran = tally.status == "passed" or report.broken_in(tally)
            report.checks.append(_verdict(tally, check, report) if ran else tally)
    _finish(report, findings, save)
    return report


def _run_shard(
    contract: FittedContract[Any],
    options: Options,
    findings: Findings,
    cutoff: Cutoff,
    check: Check,
    shard: Shard,
    seconds: float,
    end_turn: Callable[[Search], None],
) -> Done:
    interrupted = False
    part = options.shard
    shard = Shard(part.number * shard.total + shard.number, part.total * shard.total)
    with Worker(contract, options.timeout) as worker:
        search = Search(
            check.name,
            worker,
            findings,
            options.seed,
            seconds,
            shard,
            end_turn,
            cutoff,
            options.stop_at,
        )
        try:
            check.search(search)
        except GiveUp as reason:
            search.tally.status, search.tally.reason = "undecided", str(reason)
        except Overtime:
            search.tally.counts["cut_off"] += 1
        except deadline.Passed:
            search.tally.status, search.tally.reason = "undecided", "unfinished at the deadline"
        except KeyboardInterrupt:
            interrupted = True
    return Done(search.tally, findings, search.spent(), interrupted)


def _verdict(tally: Tally, check: Check, report: Report, *, is_whole: bool = True) -> Tally:
    if broken := report.broken_in(tally):
        more = f" and {len(broken) - 2} more" if len(broken) > 2 else ""
        tally.status, tally.reason = "failed", ", ".join(broken[:2]) + more
    elif report.interrupted:
        tally.status, tally.reason = "undecided", "interrupted"
    elif tally.status == "undecided" or 2 * tally.undecided.total() > tally.cases:
        commonest = [reason for reason, _ in tally.undecided.most_common(1)]
        tally.status, tally.reason = "undecided", tally.reason or "".join(commonest)
    elif is_whole and not tally.findings and (doubt := check.doubt(tally)):
        tally.status, tally.reason = "undecided", doubt
    else:
        doubts = [f"{count:,} cases undecided" for count in [tally.undecided.total()] if count]
        if tally.counts["cut_off"]:
            doubts.append("part of its minimum left out (--time allows more)")
        tally.reason = "; ".join(filter(None, [check.describe(tally), *doubts]))
    return tally


def _finish(report: Report, findings: Findings, directory: Path | None) -> None:
    report.findings = sorted(
        findings.distinct.values(), key=lambda f: (not report.fails_on(f), *severity(f))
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
