"""What a check works with: a worker, a budget, and the tally of what it has done."""

import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any, Literal, TypeAlias, TypeVar

import attrs

from sessioncheck.compare import Json
from sessioncheck.contract import Contract
from sessioncheck.execution.result import Result
from sessioncheck.execution.worker import Worker
from sessioncheck.findings import Finding, Findings
from sessioncheck.steps import Op, Trace, on, operations, reopen

T = TypeVar("T")
Status: TypeAlias = Literal["passed", "failed", "skipped", "undecided"]

_TIMEOUT_ONCE_HUNG = 0.5
_MAX_LOST_WORKERS = 3


@attrs.define
class Tally:
    name: str
    status: Status = "passed"
    reason: str = ""
    cases: int = 0
    steps: int = 0
    seconds: float = 0.0
    #: Cases without a verdict, by reason.
    undecided: Counter[str] = attrs.Factory(Counter)
    situations: Counter[str] = attrs.Factory(Counter)
    #: How far the check got, in its own terms.
    explored: dict[str, Json] = attrs.Factory(dict)
    findings: list[Finding] = attrs.Factory(list)


class GiveUp(Exception):
    """The store hangs or dies so often that going on would show nothing new."""


class Search:
    def __init__(
        self,
        name: str,
        worker: Worker,
        findings: Findings,
        seed: int,
        seconds: float,
        progress: Callable[[Tally, float], None] = lambda tally, fraction: None,
    ) -> None:
        self.contract: Contract[Any] = worker.contract
        self.seed = f"{seed}/{name}"
        self.random = Random(self.seed)
        self.tally = Tally(name)
        self._worker = worker
        self._findings = findings
        self._seconds = seconds
        self._progress = progress
        self._started = time.monotonic()
        self._lost_workers = 0

    def spent(self) -> float:
        """Seconds of searching so far. Shrinking and waiting on a hung store do not count."""
        return time.monotonic() - self._started

    def has_time(self, share: float = 1.0) -> bool:
        """Whether less than `share` of the budget is gone."""
        return self.spent() < share * self._seconds

    def within(self, share: float, items: Iterable[T], *, at_least: int = 0) -> Iterator[T]:
        """The items, until `share` of the budget is gone and `at_least` have been taken."""
        remaining = iter(items)
        taken = 0
        while self.has_time(share) or taken < at_least:
            try:
                yield next(remaining)
            except StopIteration:
                return
            taken += 1

    def run(self, steps: Trace) -> Result:
        asked = time.monotonic()
        result = self._worker.run(steps, _TIMEOUT_ONCE_HUNG if self._findings.has_hang() else None)
        answered = asked if result.lost_worker else time.monotonic()
        tally = self.tally
        tally.cases += 1
        tally.steps += result.steps
        tally.situations.update(result.situations)
        if result.undecided:
            tally.undecided[result.undecided] += 1
        for violation in result.violations:
            finding = self._findings.add(violation, tally.name, self._worker)
            if finding is None:
                tally.undecided["a call stalled once, and never again"] += 1
            elif not any(finding is known for known in tally.findings):
                tally.findings.append(finding)
        self._started += time.monotonic() - answered
        self._progress(tally, self.spent() / self._seconds if self._seconds else 1.0)
        self._lost_workers += result.lost_worker
        if self._lost_workers >= _MAX_LOST_WORKERS:
            raise GiveUp
        return result

    def audit(self, steps: Trace, handle: str = "A", *, thorough: bool = False) -> list[Op]:
        """Reads, through one handle, of all that the steps may have stored."""
        return [on(handle, op) for op in self.contract.audit(operations(steps), thorough=thorough)]

    def audited(self, steps: Trace) -> list[Op]:
        """The steps, then reads of everything through both handles and through a new one."""
        first, second = self.random.sample("AB", 2)
        return [
            *steps,
            *self.audit(steps, first, thorough=True),
            *self.audit(steps, second),
            reopen(),
            *self.audit(steps),
        ]
