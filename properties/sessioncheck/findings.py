"""Collects the distinct violations of a run, each shrunk once."""

import time
from collections import Counter
from pathlib import Path

import attrs

from sessioncheck.execution.worker import HUNG, Worker
from sessioncheck.properties import Violation
from sessioncheck.shrink import shrink
from sessioncheck.steps import is_repeatable
from sessioncheck.target import Target

_SECONDS_EACH = 4.0
_SECONDS_IN_ALL = 15.0
_SECONDS_WHEN_SPENT = 0.25
# A violation often shrinks into one that is known. The next that looks like it may not.
_ATTEMPTS = 3


@attrs.define
class Finding:
    violation: Violation
    check: str
    target: Target
    #: Whether its trace failed again in a new process.
    repeats: bool = True
    file: Path | None = None


class Findings:
    def __init__(self) -> None:
        self.distinct: dict[tuple[str, str], Finding] = {}
        self._attempts: Counter[tuple[str, ...]] = Counter()
        self._shrank_into: dict[tuple[str, ...], Finding] = {}
        self._seconds_left = _SECONDS_IN_ALL

    def has_hang(self) -> bool:
        return any(kind == HUNG for _, kind in self.distinct)

    def add(self, violation: Violation, check: str, worker: Worker) -> Finding | None:
        """The finding that the violation turns out to be. None for a stall that never recurs."""
        if known := self.distinct.get(violation.signature()):
            return known
        look = (*violation.signature(), violation.steps[-1]["op"])
        hung = violation.difference.kind == HUNG
        self._attempts[look] += 1
        patient = self._seconds_left > 0 and not hung
        if look in self._shrank_into and (self._attempts[look] > _ATTEMPTS or not patient):
            return self._shrank_into[look]
        started = time.monotonic()
        seconds = max(_SECONDS_WHEN_SPENT, min(_SECONDS_EACH, self._seconds_left))
        smallest = shrink(worker, violation, seconds)
        self._seconds_left -= time.monotonic() - started
        if smallest is None and hung and (is_repeatable(violation.steps) or self.has_hang()):
            return None
        finding = Finding(
            smallest or violation, check, worker.contract.target, repeats=smallest is not None
        )
        finding = self.distinct.setdefault(finding.violation.signature(), finding)
        self._shrank_into[look] = finding
        return finding
