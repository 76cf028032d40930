"""A suite's searches as plain data, on their way from pytest's workers to its controller."""

import json
import os
import typing
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs
import msgspec

from sessioncheck import contracts
from sessioncheck.core import defaults
from sessioncheck.core.errors import CannotCheck, harmless
from sessioncheck.front.report import data, text
from sessioncheck.plan.checks import select
from sessioncheck.search.report import Report, merge_reports


@attrs.frozen
class ShardReport:
    suite: str
    report: Report
    #: The file that defines the suite, from the root of the project, which differs by machine.
    caller: str
    #: How many checks the suite has. Some may have been deselected.
    checks: int
    #: The arguments `save` and `report` of the suite.
    save: str | None
    destination: str | None

    def packed(self) -> str:
        return json.dumps(msgspec.to_builtins(self, enc_hook=str))


class Delivered(NamedTuple):
    #: What to show: remarks, and perhaps findings.
    lines: list[str]
    has_stale_waivers: bool


def findings_in(packed: str, root: Path) -> list[str]:
    """The findings of one shard in full, with their traces saved."""
    report = _merged([_unpacked(packed)], root)
    return [line for each in report.findings for line in ("", *text.finding_lines(each, report))]


def deliver(packed: Sequence[str], root: Path, *, in_full: bool = False) -> Delivered:
    """Saves each suite's traces and report."""
    by_suite = defaultdict(list)
    for shard in map(_unpacked, packed):
        by_suite[shard.suite].append(shard)
    lines, has_stale_waivers = [], False
    for suite, shards in by_suite.items():
        report = _merged(shards, root)
        # A waiver for a trace has had its say in the test of that trace.
        is_stale = any(waiver.trace is None for waiver in report.stale_waivers())
        has_stale_waivers |= is_stale and len(report.checks) == shards[0].checks
        try:
            if destination := shards[0].destination:
                data.write(data.as_json(report), Path(destination))
        except CannotCheck as error:
            report.warnings.append(str(error))
        shown = [*text.remarks(report), *map(harmless, report.warnings)]
        if in_full and report.findings:
            shown = [*map(text.tally_line, report.checks), *text.findings_lines(report)]
            shown += [*map(harmless, report.warnings), "", text.summary(report, under_pytest=True)]
        lines += [harmless(suite), *shown] if shown else []
    return Delivered(lines, has_stale_waivers)


def _unpacked(packed: str) -> ShardReport:
    return msgspec.convert(json.loads(packed), ShardReport, dec_hook=_revive, str_keys=True)


def _merged(shards: Sequence[ShardReport], root: Path) -> Report:
    save = shards[0].save or _here(shards[0].caller, root).parent / defaults.SAVE
    checks = select(None, of_an_agent=shards[0].report.contract == contracts.AGENT)
    return merge_reports([shard.report for shard in shards], checks, Path(os.path.relpath(save)))


def _here(file: str, root: Path) -> Path:
    """A worker that was sent the project has it in a folder below its own root."""
    parts = Path(file).parts
    candidates = (root.joinpath(*parts[start:]) for start in range(len(parts)))
    return next(filter(Path.exists, candidates), root / file)


def _revive(kind: Any, value: Any) -> Any:
    return Counter(value) if typing.get_origin(kind) is Counter else kind(value)
