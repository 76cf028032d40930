"""What a run has come to."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import attrs

from sessioncheck.core.compare import waiver_for
from sessioncheck.core.properties import LEVELS, Level
from sessioncheck.core.waivers import Waiver
from sessioncheck.plan.checks import Check
from sessioncheck.search import traces
from sessioncheck.search.causes import severity
from sessioncheck.search.findings import Finding, Findings, Sighting
from sessioncheck.search.tally import Tally, merged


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
    #: The place in the plan up to which every job has run.
    work: int = 0
    #: What the findings follow from.
    sightings: Sequence[Sighting] = ()
    #: The name of the target's earlier version.
    previous: str | None = None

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


def give_verdict(tally: Tally, check: Check, report: Report, *, is_whole: bool = True) -> None:
    """One of several shards is not whole: it may have got none of the faults."""
    if broken := report.broken_in(tally):
        more = f" and {len(broken) - 2} more" if len(broken) > 2 else ""
        tally.status, tally.reason = "failed", ", ".join(broken[:2]) + more
    elif tally.status == "undecided":
        return
    elif reason := _undecided_because(tally, check, is_whole):
        tally.status, tally.reason = "undecided", reason
    else:
        remarks = [check.describe(tally.explored), *map(str, tally.costs)]
        left_at_a_lock = tally.counts["long_waits"]
        if seconds := tally.counts["seconds_waited"]:
            remarks.append(f"waited {seconds:,} s for a lock to expire")
            left_at_a_lock -= 1
        if left_at_a_lock:
            remarks.append(f"left {left_at_a_lock:,} cases at a lock that expires")
        if count := tally.undecided.total():
            remarks.append(f"{count:,} cases undecided")
        tally.reason = "; ".join(remarks)


def conclude(report: Report, findings: Findings, directory: Path | None) -> None:
    """Puts the findings into the report, and saves their traces in the directory."""
    report.sightings = findings.sightings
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


def merge_reports(parts: Sequence[Report], checks: Sequence[Check], save: Path) -> Report:
    """The runs that shared one plan as one, with the findings that a single run has."""
    report = attrs.evolve(parts[0], checks=[], warnings=[], work=max(p.work for p in parts))
    report.interrupted = any(part.interrupted for part in parts)
    for check in checks:
        if shards := [t for part in parts for t in part.checks if t.name == check.name]:
            report.checks.append(tally := merged(shards))
            if tally.status != "skipped":
                give_verdict(tally, check, report)
    conclude(report, Findings(each for part in parts for each in part.sightings), save)
    return report


def _undecided_because(tally: Tally, check: Check, is_whole: bool) -> str | None:
    if not tally.has_run_minimum:
        return "part of its minimum was left out"
    # Unlike a tangled history, one disk that the recording cannot explain casts doubt on them all.
    tolerated = 0 if check.name == "crash" else tally.cases / 2
    if tally.undecided.total() > tolerated:
        return tally.undecided.most_common(1)[0][0]
    return check.shortfall(tally.explored) if is_whole and not tally.findings else None
