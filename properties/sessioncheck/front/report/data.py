"""The report as data, and as a file."""

import json
from pathlib import Path

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.costs import Cost, Usage
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.places import Place
from sessioncheck.core.steps import Op
from sessioncheck.core.versions import has_old, version_of
from sessioncheck.core.waivers import Waiver
from sessioncheck.front.report.html import page
from sessioncheck.front.report.text import replay_command
from sessioncheck.search.causes import grouped
from sessioncheck.search.findings import Finding
from sessioncheck.search.report import Report
from sessioncheck.search.tally import Tally

VERSION = 1


def check_destination(path: Path) -> None:
    """Called before the run, so that a slip in the name costs no search."""
    if path.suffix not in (".json", ".html"):
        raise CannotCheck(f"{path}: the name of a report must end in .json or .html")
    if path.is_dir() or not path.parent.is_dir():
        raise CannotCheck(f"{path}: cannot write a file there")


def write(data: Json, path: Path) -> None:
    content = page(data) if path.suffix == ".html" else json.dumps(data, indent=2) + "\n"
    try:
        path.write_text(content, encoding="utf-8", errors="backslashreplace")
    except OSError as error:
        raise CannotCheck(f"{path}: {error.strerror}") from None


def as_json(report: Report) -> Json:
    causes = {id(each): n for n, group in enumerate(grouped(report.findings), 1) for each in group}
    return {
        "version": VERSION,
        "contract": report.contract,
        "target": report.target,
        "previous": report.previous,
        "seed": report.seed,
        "work": report.work,
        "level": report.level,
        "checks": [_check(tally) for tally in report.checks],
        "violations": [_violation(each) | {"cause": causes[id(each)]} for each in report.findings],
        "warnings": report.warnings,
        "skipped": [{"name": name, "reason": reason} for name, reason in report.skipped.items()],
        "refused": dict(report.refused()),
        "unused_waivers": [_waiver(waiver) for waiver in report.unused_waivers()],
    }


def _waiver(waiver: Waiver) -> Json:
    always = ("reason", "property", "path")
    return attrs.asdict(waiver, filter=lambda field, value: field.name in always or bool(value))


def _check(tally: Tally) -> Json:
    return {
        "name": tally.name,
        "status": tally.status,
        "cases": tally.cases,
        "steps": tally.steps,
        "seconds": round(tally.seconds, 3),
        "reason": tally.reason,
        "undecided_cases": tally.undecided.total(),
        "explored": dict(tally.counts) | tally.completed,
        "situations": dict(sorted(tally.situations.items())),
    } | ({"costs": list(map(_cost, tally.costs))} if tally.costs else {})


def _cost(cost: Cost) -> Json:
    counts = {name: [getattr(each, name) for each in cost.usage.values()] for name in Usage._fields}
    return {
        "operation": cost.operation,
        "items": [*cost.usage],
        **counts,
        "growing": [*cost.growing],
    }


def _place(place: Place) -> Json:
    lines = [line._asdict() | {"context": list(map(list, line.context))} for line in place.lines]
    return {"event": place.event, "lines": lines, "statement": place.statement}


def _version(step: Op) -> Json:
    return list(map(version_of, step["tasks"])) if "tasks" in step else version_of(step)


def _violation(finding: Finding) -> Json:
    violation = finding.violation
    return {
        "property": violation.property.name,
        "level": violation.property.level,
        "check": finding.check,
        "target": finding.target,
        "steps": list(violation.steps),
        "versions": list(map(_version, violation.steps)) if has_old(violation.steps) else None,
        "path": violation.difference.path,
        "difference": violation.difference.name,
        "expected": violation.difference.expected,
        "actual": violation.difference.actual,
        "notes": list(violation.notes),
        "file": None if finding.file is None else str(finding.file),
        "command": replay_command(finding),
        "sentence": violation.property.sentence,
        "headline": finding.headline,
        "answer": violation.answer,
        "places": [_place(place) for place in violation.places],
        "repeatable": finding.repeats,
        "waived": finding.waiver and finding.waiver.reason,
        "script": finding.script,
        "timeline": [{"task": task, "call": call} for task, call in violation.timeline],
        "history": list(violation.history),
        "lineage": list(finding.lineage),
    } | ({"conversations": list(violation.conversations)} if violation.conversations else {})
