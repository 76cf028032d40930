"""What a replay found: a report with a check for each case, and every difference."""

import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import Trace
from sessioncheck.core.waivers import Waiver, covering
from sessioncheck.front.differential.cases import SHIPPED, Case
from sessioncheck.front.differential.snapshot import locate
from sessioncheck.front.differential.verdicts import Disagreement
from sessioncheck.front.report import data
from sessioncheck.search.findings import Finding
from sessioncheck.search.report import Report
from sessioncheck.search.tally import Tally


@attrs.define
class Replay:
    #: Its findings are the first of each property in each case and backend.
    report: Report
    #: What a command needs, besides a file, to run the same way.
    options: Sequence[str]
    #: As the JSON report has them.
    differences: list[Json] = attrs.Factory(list)
    unused_waivers: list[Waiver] = attrs.Factory(list)
    _cases: list[Case] = attrs.Factory(list)
    _used: set[Waiver] = attrs.Factory(set)

    def add(self, case: Case, tally: Tally, steps: Trace, found: Sequence[Disagreement]) -> None:
        """Records the case's differences, and gives its tally the verdict."""
        waivers = (*case.waivers, *self.report.waivers)
        first: dict[tuple[str, str, Waiver | None], Finding] = {}
        listed = []
        for one in found:
            so_far = steps[: one.index + 1]
            location = locate(so_far, one.mismatch, case.labels)
            name, path = one.property.name, location["path"]
            self._used |= {waiver for waiver in waivers if waiver.covers(name, path)}
            shown = [*case.steps[: one.index], so_far[-1]]
            violation = Violation(one.property, shown, one.mismatch.difference._replace(path=path))
            finding = Finding(violation, tally.name, one.backends[1], False, file=_file(case))
            finding.waiver = covering(waivers, name, path)
            first.setdefault((finding.target, name, finding.waiver), finding)
            listed.append(_as_json(case, one, finding, location, self.report))
        tally.findings = list(first.values())
        if self.report.broken_in(tally):
            tally.status = "failed"
        tally.reason = "; ".join(filter(None, (_gist(listed), tally.reason)))
        self.report.checks.append(tally)
        self.report.findings += tally.findings
        self.differences += listed
        self._cases.append(case)
        every = dict.fromkeys((*self.unused_waivers, *waivers))
        self.unused_waivers = [waiver for waiver in every if waiver not in self._used]

    def as_json(self) -> Json:
        whole = data.as_json(self.report)
        for check, case in zip(whole["checks"], self._cases, strict=True):
            check |= {"description": case.description, "operations": list(case.steps)}
        for violation in whole["violations"]:
            files = filter(None, [violation["file"]])
            violation["command"] = shlex.join(["sessioncheck", "replay", *files, *self.options])
        unused = [attrs.asdict(waiver) for waiver in self.unused_waivers]
        return whole | {"differences": self.differences, "unused_waivers": unused}


def _as_json(
    case: Case, one: Disagreement, finding: Finding, location: Mapping[str, Json], report: Report
) -> Json:
    found = one.mismatch.difference
    return {
        "case": case.id,
        "check": finding.check,
        **location,
        "backends": list(one.backends),
        "values": [found.expected, found.actual],
        "wrong": one.backends[1] if one.is_wrong else None,
        "all_wrong": one.all_wrong,
        "kind": found.kind,
        "operation": finding.violation.steps[-1],
        "property": one.property.name,
        "level": one.property.level,
        "status": _status(finding, report),
        "waived": finding.waiver and finding.waiver.reason,
    }


def _status(finding: Finding, report: Report) -> str:
    if report.fails_on(finding):
        return "failed"
    return "allowed" if finding.waiver else "warning"


def _gist(differences: Sequence[Json]) -> str:
    failed = [found for found in differences if found["status"] == "failed"]
    if any(found["all_wrong"] for found in failed):
        return "all are wrong"
    if wrong := dict.fromkeys(found["wrong"] for found in failed if found["wrong"]):
        return f"wrong: {', '.join(wrong)}"
    if failed:
        return "the backends differ"
    remarks = {"allowed": "with allowed differences", "warning": "with warnings"}
    return ", ".join(dict.fromkeys(remarks[found["status"]] for found in differences))


def _file(case: Case) -> Path | None:
    return None if case.file == SHIPPED else case.file
