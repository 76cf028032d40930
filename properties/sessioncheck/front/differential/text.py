"""A replay in the terminal."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import click

from sessioncheck.core.errors import harmless
from sessioncheck.front.differential.results import Replay
from sessioncheck.front.differential.run import Observer
from sessioncheck.front.report.differences import Group, grouped
from sessioncheck.front.report.terminal import Terminal, echo
from sessioncheck.front.report.text import counted, side_by_side
from sessioncheck.search.report import Report
from sessioncheck.search.tally import Tally

_MAX_PER_CASE = 20
_COLOURS = {"failed": "red", "warning": "yellow", "allowed": "cyan"}


class Printer(Observer):
    def started(self, report: Report, cases: Sequence[str]) -> None:
        self._width = max(map(len, cases))
        what = f"{counted(len(cases), 'case')} on {report.target} against {report.contract}"
        echo(harmless(f"Replaying {what}") + "\n")

    def finished(self, case: Tally) -> None:
        Terminal().finished(Tally(case.name, case.status, case.reason), self._width)

    def concluded(self, result: Replay) -> None:
        for warning in result.report.warnings:
            echo(f"warning: {harmless(warning)}", err=True)
        for line in _conclusion(result):
            echo(line)


def _conclusion(replay: Replay) -> Iterator[str]:
    """What follows the cases' verdicts: each difference, unused waivers, and a summary."""
    groups = grouped(replay.differences)
    for _, in_case in itertools.groupby(groups, key=lambda group: group.first["check"]):
        listed = sorted(in_case, key=lambda group: group.first["status"] != "failed")
        for group in listed[:_MAX_PER_CASE]:
            heading, *details = map(harmless, _lines(group))
            colour = _COLOURS[group.first["status"]]
            yield from ("", click.style(heading, fg=colour, bold=True), *details)
        if more := listed[_MAX_PER_CASE:]:
            yield from ("", f"This case has {len(more)} more; --report lists them all.")
    if unused := dict.fromkeys(map(str, replay.unused_waivers)):
        yield ""
        yield from (harmless(f"The waiver for {waiver} matched nothing.") for waiver in unused)
    yield from ("", _summary(replay, groups))


def _lines(group: Group) -> Iterator[str]:
    found = group.first
    yield f"{found['status'].upper()} {found['check']}: {group.verdict} ({found['property']})"
    yield f"  {', '.join(filter(None, (group.where, 'at ' + found['path'])))}"
    width = max(map(len, group.sides))
    for side, value in zip(group.sides, side_by_side(*found["values"]), strict=True):
        yield f"  {side:{width}}  {value}"
    if found["waived"]:
        yield f"  because {found['waived']}"


def _summary(replay: Replay, groups: Sequence[Group]) -> str:
    cases = Counter(tally.status for tally in replay.report.checks)
    if not (ran := cases.total() - cases["skipped"]):
        return "Nothing was checked."
    statuses: Counter[str] = Counter(group.first["status"] for group in groups)
    parts = [f"No difference in {counted(ran, 'case')}"]
    if failing := statuses["failed"]:
        parts = [f"{counted(failing, 'difference')} in {cases['failed']} of {counted(ran, 'case')}"]
    if warned := statuses["warning"]:
        parts.append(f"{counted(warned, 'warning')} below level {replay.report.level}")
    if allowed := statuses["allowed"]:
        parts.append(f"{allowed} allowed")
    if skipped := cases["skipped"]:
        parts.append(f"{skipped} skipped")
    return ", ".join(parts) + "."
