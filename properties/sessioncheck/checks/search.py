"""What a check works with: a worker, a budget, and the tally of what it has done."""

import itertools
import math
import time
from collections.abc import Callable, Iterable, Iterator
from random import Random
from typing import Any, NamedTuple, TypeVar

from sessioncheck.checks.tally import Tally
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import Op, Trace, on, operations, reopen
from sessioncheck.engine import deadline, outside
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.findings import Finding, Findings
from sessioncheck.engine.fitting import fitted
from sessioncheck.engine.result import Result
from sessioncheck.engine.shrink import is_cut
from sessioncheck.engine.worker import HUNG, Worker

T = TypeVar("T")

_TIMEOUT_ONCE_HUNG = 0.5
#: After the cutoff, each later part of a check may still run one case, up to this share.
_WITH_GRACE = 1.1
_MAX_LOST_WORKERS = 3
_RECENT_STEPS = 8

STOPPED = "stopped at the first failure"


class Shard(NamedTuple):
    """One of several searches that split a check between them."""

    number: int = 0
    total: int = 1


class Cutoff(NamedTuple):
    """The time, counted from the start of the run, after which even minimums are left out."""

    start: float = 0.0
    seconds: float = math.inf

    def seconds_left(self, share: float = 1.0) -> float:
        """A long part of a check takes only a `share`, so that the later parts still get a turn."""
        return self.start + share * self.seconds - time.monotonic()


class GiveUp(Exception):
    """Going on would show nothing new. The message says why."""


class Overtime(Exception):
    """The cutoff and its grace are past. What the check has done so far stands."""


class Search:
    def __init__(
        self,
        name: str,
        worker: Worker,
        findings: Findings,
        seed: int,
        seconds: float,
        shard: Shard = Shard(),  # noqa: B008 (immutable)
        after_each_case: Callable[["Search"], None] = lambda search: None,
        cutoff: Cutoff = Cutoff(),  # noqa: B008 (immutable)
        stop_at: Callable[[Finding], bool] = lambda finding: False,
    ) -> None:
        self.contract: FittedContract[Any] = worker.contract
        self.shard = shard
        self.seed = f"{seed}/{name}/{shard.number}"
        self.random = Random(self.seed)
        self.tally = Tally(name)
        self._worker = worker
        self.findings = findings
        self.seconds = seconds
        self._after_each_case = after_each_case
        self.cutoff = cutoff
        self._stop_at = stop_at
        self._started = time.monotonic()
        self._stopped_at: float | None = None
        self._lost_workers = 0
        #: A wait after a cut has ended by itself, so others like it are not waited out.
        self._locks_expire = False

    def spent(self) -> float:
        """Seconds of searching so far. Shrinking, hangs and other checks' turns do not count."""
        return (self._stopped_at or time.monotonic()) - self._started

    def share_spent(self) -> float:
        return self.spent() / self.seconds if self.seconds else 1.0

    def seconds_per_step(self) -> float:
        return self.spent() / max(self.tally.steps, 1)

    def has_time(self, share: float = 1.0) -> bool:
        """Whether less than `share` of the budget is gone."""
        return self.spent() < share * self.seconds and self.cutoff.seconds_left() > 0

    def is_cut_off(self, share: float = 1.0) -> bool:
        """Whether it is too late for the next case of a minimum. The report then says so."""
        is_late = self.cutoff.seconds_left(share) <= 0
        self.tally.counts["cut_off"] += is_late
        return is_late

    def mine(self, items: Iterable[T]) -> Iterator[T]:
        """This shard's part of something that every shard enumerates alike."""
        return itertools.islice(items, self.shard.number, None, self.shard.total)

    def within(self, share: float, items: Iterable[T], *, at_least: int = 0) -> Iterator[T]:
        """The items, until `share` of the budget is gone and the shards have taken `at_least`."""
        remaining = iter(items)
        for taken in range(math.ceil(at_least / self.shard.total)):
            if taken and self.is_cut_off():
                return
            yield from itertools.islice(remaining, 1)
        while self.has_time(share):
            try:
                yield next(remaining)
            except StopIteration:
                return

    def run(self, steps: Trace, *, or_leave_after: float | None = None) -> Result:
        """A case that is left after some seconds has no verdict, and no hang."""
        if self.tally.cases and self.cutoff.seconds_left(_WITH_GRACE) <= 0:
            raise Overtime
        steps = fitted(steps, self.contract)
        if not steps:
            return Result()
        asked = time.monotonic()
        is_hurried = self.findings.has_hang() or self._locks_expire
        hurried = min(_TIMEOUT_ONCE_HUNG, self._worker.timeout)
        if or_leave_after is None:
            result = self._worker.run(steps, hurried if is_hurried else None)
        else:
            result = self._attempt(steps, or_leave_after)
        answered = asked if result.lost_worker and not self._locks_expire else time.monotonic()
        tally = self.tally
        tally.cases += 1
        tally.steps += result.steps
        tally.situations.update(result.situations)
        tally.refused.update(result.refused)
        if result.undecided:
            tally.undecided[result.undecided] += 1
        for violation in result.violations:
            self._note(violation, is_hurried)
            if any(map(self._stop_at, tally.findings)):
                raise GiveUp(STOPPED)
        self._stopped_at = answered
        self._after_each_case(self)
        self._stopped_at = None
        self._started += time.monotonic() - answered
        self._lost_workers += result.lost_worker and not self._locks_expire
        if self._lost_workers >= _MAX_LOST_WORKERS:
            raise GiveUp("the store keeps hanging")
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

    def _attempt(self, steps: Trace, seconds: float) -> Result:
        try:
            with deadline.after(min(seconds, deadline.seconds_left())):
                return self._worker.run(steps, math.inf)
        except deadline.Passed:
            deadline.check()
            return Result(undecided="the store is too slow for a case of this size")

    def _note(self, violation: Violation, is_hurried: bool) -> None:
        tally, hung = self.tally, violation.difference.kind == HUNG
        may_expire = hung and is_cut(violation.steps)
        finding = None
        if not (may_expire and self._locks_expire):
            seconds = self.cutoff.seconds_left(_WITH_GRACE)
            finding = self.findings.add(violation, tally.name, self._worker, seconds)
        if finding:
            if not any(finding is known for known in tally.findings):
                tally.findings.append(finding)
        elif may_expire:
            self._locks_expire = True
            tally.counts["long_waits"] += 1
        elif hung and is_hurried:
            tally.undecided["a call stalled once, and never again"] += 1
        else:
            cause = outside.exception_in(violation) or f"a stall in {violation.steps[-1]['op']}"
            tally.status, tally.reason = "undecided", f"trouble that did not recur: {cause}"


def one_of_each(scenarios: Iterable[Trace]) -> list[Trace]:
    """The first scenario that ends in each operation."""
    first: dict[str, Trace] = {}
    for scenario in scenarios:
        first.setdefault(scenario[-1]["op"], scenario)
    return list(first.values())
