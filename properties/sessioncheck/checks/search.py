"""What a check works with: a worker, a budget, and the tally of what it has done."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any, NamedTuple, TypeVar

from sessioncheck.checks.tally import Tally
from sessioncheck.core.steps import Op, Trace, on, operations, reopen
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Findings
from sessioncheck.engine.fitting import fitted
from sessioncheck.engine.result import Result
from sessioncheck.engine.worker import Worker

T = TypeVar("T")

_TIMEOUT_ONCE_HUNG = 0.5
_MAX_LOST_WORKERS = 3
_RECENT_STEPS = 8


class Shard(NamedTuple):
    """One of several searches that split a check between them."""

    number: int = 0
    total: int = 1


class GiveUp(Exception):
    """Going on would show nothing new."""


class Search:
    def __init__(
        self,
        name: str,
        worker: Worker,
        findings: Findings,
        seed: int,
        seconds: float,
        shard: Shard = Shard(),  # noqa: B008 (immutable)
        progress: Callable[[Tally, float], None] = lambda tally, fraction: None,
    ) -> None:
        self.contract: FittedContract[Any] = worker.contract
        self.shard = shard
        self.seed = f"{seed}/{name}/{shard.number}"
        self.random = Random(self.seed)
        self.tally = Tally(name)
        self._worker = worker
        self._findings = findings
        self.seconds = seconds
        self._progress = progress
        self._started = time.monotonic()
        self._lost_workers = 0

    def spent(self) -> float:
        """Seconds of searching so far. Shrinking and waiting on a hung store do not count."""
        return time.monotonic() - self._started

    def share_spent(self) -> float:
        return self.spent() / self.seconds if self.seconds else 1.0

    def seconds_per_step(self) -> float:
        return self.spent() / max(self.tally.steps, 1)

    def has_time(self, share: float = 1.0) -> bool:
        """Whether less than `share` of the budget is gone."""
        return self.spent() < share * self.seconds

    def mine(self, items: Iterable[T]) -> Iterator[T]:
        """This shard's part of something that every shard enumerates alike."""
        return itertools.islice(items, self.shard.number, None, self.shard.total)

    def within(self, share: float, items: Iterable[T], *, at_least: int = 0) -> Iterator[T]:
        """The items, until `share` of the budget is gone and the shards have taken `at_least`."""
        remaining = iter(items)
        yield from itertools.islice(remaining, math.ceil(at_least / self.shard.total))
        while self.has_time(share):
            try:
                yield next(remaining)
            except StopIteration:
                return

    def run(self, steps: Trace) -> Result:
        steps = fitted(steps, self.contract)
        if not steps:
            return Result()
        asked = time.monotonic()
        hurried = min(_TIMEOUT_ONCE_HUNG, self._worker.timeout)
        result = self._worker.run(steps, hurried if self._findings.has_hang() else None)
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
        self._progress(tally, self.share_spent())
        self._lost_workers += result.lost_worker
        if self._lost_workers >= _MAX_LOST_WORKERS:
            raise GiveUp
        return result

    def audit(self, steps: Trace, handle: str = "A", *, thorough: bool = False) -> list[Op]:
        """Reads, through one handle, of all that the steps may have stored."""
        return [on(handle, op) for op in self.contract.audit(operations(steps), thorough=thorough)]

    def audited(self, steps: Trace) -> list[Op]:
        """The steps, then reads through both handles and through a new one."""
        first, second = self.random.sample("AB", 2)
        return [
            *steps,
            *self.audit(steps, first, thorough=True),
            *self.audit(steps[-_RECENT_STEPS:], second),
            reopen(),
            *self.audit(steps[-_RECENT_STEPS:] if self.random.random() < 0.7 else steps),
        ]
