"""A suite's searches as plain data, on their way from pytest's workers to its controller."""

import json
import os
import typing
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import attrs
import msgspec

from sessioncheck.checks import CHECKS
from sessioncheck.checks.run import Report, merge_reports
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck, harmless
from sessioncheck.front.report import data, text


@attrs.frozen
class ShardReport:
    suite: str
    report: Report
    #: The file that defines the suite, from the root of the project, which differs by machine.
    caller: str
    #: As the suite was given them.
    save: str | None
    destination: str | None

    def packed(self) -> str:
        return json.dumps(msgspec.to_builtins(self, enc_hook=str))


def deliver(packed: Sequence[str], root: Path, *, in_full: bool = False) -> list[str]:
    """Saves each suite's traces and report. Returns what to show: remarks, and perhaps findings."""
    by_suite = defaultdict(list)
    for parcel in (msgspec.convert(json.loads(p), ShardReport, dec_hook=_revive) for p in packed):
        by_suite[parcel.suite].append(parcel)
    lines = []
    for suite, parcels in by_suite.items():
        save = parcels[0].save or _here(parcels[0].caller, root).parent / defaults.SAVE
        reports = [parcel.report for parcel in parcels]
        report = merge_reports(reports, CHECKS, Path(os.path.relpath(save)))
        try:
            if destination := parcels[0].destination:
                data.write(data.as_json(report), Path(destination))
        except CannotCheck as error:
            report.warnings.append(str(error))
        shown = [*text.remarks(report), *map(harmless, report.warnings)]
        if in_full and report.findings:
            shown = [*map(text.tally_line, report.checks), *text.findings_lines(report)]
            shown += [*map(harmless, report.warnings), "", text.summary(report)]
        lines += [harmless(suite), *shown] if shown else []
    return lines


def _here(file: str, root: Path) -> Path:
    """A worker that was sent the project has it in a folder below its own root."""
    parts = Path(file).parts
    candidates = (root.joinpath(*parts[start:]) for start in range(len(parts)))
    return next(filter(Path.exists, candidates), root / file)


def _revive(kind: Any, value: Any) -> Any:
    return Counter(value) if typing.get_origin(kind) is Counter else kind(value)
