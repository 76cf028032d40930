"""One run: goes through the plan, and takes in the results in the plan's order.

So neither the number of jobs nor the speed of the machine changes what is found. The clock only
decides where, past the minimum, the run ends.
"""

import itertools
import math
import secrets
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import attrs

from sessioncheck.core import defaults
from sessioncheck.core.compare import HUNG
from sessioncheck.core.properties import Level, Violation
from sessioncheck.engine import deadline, outside
from sessioncheck.engine.subject import Subject
from sessioncheck.plan.checks import Check
from sessioncheck.plan.jobs import END_OF_MINIMUM
from sessioncheck.plan.order import Plan, Planned
from sessioncheck.search import pacing
from sessioncheck.search.findings import Finding, Findings, Sighting, look_of
from sessioncheck.search.investigation import investigate
from sessioncheck.search.pool import Pool, Task
from sessioncheck.search.report import Report, conclude, give_verdict
from sessioncheck.search.stalls import Stalls
from sessioncheck.search.tally import Tally

#: `--time` gets no more of a deadline than this, to leave some for shrinking.
SHARE_OF_A_DEADLINE = 0.6
#: How far each worker may get ahead of a long job. What is ahead when time is up is wasted.
_JOBS_AHEAD = 100
#: Each hang is waited out, so a check gives up after so many.
_MAX_LOST_WORKERS = 3
_SECONDS_BETWEEN_NEWS = 1.0

STOPPED = "stopped at the first failure"


class Shard(NamedTuple):
    """One of several runs that share a plan. They take its jobs in turn."""

    number: int = 0
    total: int = 1


@attrs.frozen
class Options:
    seed: int = attrs.Factory(lambda: secrets.randbelow(1_000_000))
    seconds: float = defaults.SECONDS
    #: In place of `seconds`: the place in the plan up to which it is run.
    work: int | None = None
    jobs: int = 1
    shard: Shard = attrs.Factory(Shard)
    timeout: float = defaults.TIMEOUT
    level: Level = "must"
    save: Path | None = None
    #: Ends the run at the first finding for which it is true.
    stop_at: Callable[[Finding], bool] = lambda finding: False

    def stopping_at_a_failure(self) -> "Options":
        return attrs.evolve(self, stop_at=Report("", "", None, self.level).fails_on)


class Observer:
    """Told how the run is going. This one ignores it."""

    def started(self, seconds_of_minimum: float) -> None:
        """The estimate is zero for a quick store."""

    def progress(self, cases: int, found: int, fraction: float, is_in_minimum: bool) -> None: ...

    def finished(self, tally: Tally) -> None: ...


class _Stop(Exception):
    """The run ends here. The message says why."""


def run_checks(
    subject: Subject, checks: Sequence[Check], options: Options, observer: Observer | None = None
) -> Report:
    return _Run(subject, checks, options, observer or Observer()).report()


class _Run:
    def __init__(
        self, subject: Subject, checks: Sequence[Check], options: Options, observer: Observer
    ) -> None:
        self._subject, self._checks = subject, checks
        self._options, self._observer = options, observer
        self._plan = Plan(subject.cases, subject.sources, checks, options.seed)
        self._report = Report(
            subject.contract.name, subject.target.name, options.seed, options.level
        )
        self._report.skipped = dict(subject.model.lacks)
        self._report.waivers = subject.target.waivers
        self._report.previous = subject.target.previous.name if subject.target.previous else None
        self._tallies = {check.name: Tally(check.name) for check in checks}
        self._findings, self._stalls = Findings(), Stalls(subject.traits, options.timeout)
        self._pool = Pool(
            subject, 1 if subject.traits.is_shared_by_cases else options.jobs, self._stalls
        )
        #: The jobs that have been started and not taken in, in the plan's order.
        self._tasks: deque[Task] = deque()
        self._minimum = pacing.Minimum(self._plan.minimum())
        #: Where each check's minimum has ended.
        self._ends: list[int] = []
        self._lost_workers: Counter[str] = Counter()
        self._seconds = max(min(options.seconds, SHARE_OF_A_DEADLINE * deadline.seconds_left()), 0)
        #: Shrinking moves this on, since it does not count as searching.
        self._started = time.monotonic()

    def report(self) -> Report:
        report = self._report
        self._observer.started(self._minimum.seconds(self._subject, self._options.jobs))
        for name, reason in self._plan.skipped.items():
            self._tallies[name] = Tally(name, "skipped", reason)
            self._observer.finished(self._tallies[name])
        try:
            with self._pool:
                self._search()
        except _Stop as reason:
            self._leave_undecided(str(reason), even_past_the_minimum=False)
        except deadline.Passed:
            is_short = self._options.work is not None
            self._leave_undecided("unfinished at the deadline", even_past_the_minimum=is_short)
        except KeyboardInterrupt:
            report.interrupted = True
            self._leave_undecided("interrupted", even_past_the_minimum=True)
        for check in self._checks:
            report.checks.append(tally := self._tallies[check.name])
            if tally.status != "skipped":
                give_verdict(tally, check, report, is_whole=self._options.shard.total == 1)
                self._observer.finished(tally)
        conclude(report, self._findings, self._options.save)
        return report

    def _search(self) -> None:
        waiting = self._jobs()
        upcoming, is_extended = next(waiting, None), True
        while upcoming or self._tasks:
            if is_extended and self._seconds_left() <= 0:
                is_extended = False
                self._drop_the_extension()
            if upcoming and not upcoming.is_in_minimum and not is_extended:
                upcoming = None
            elif upcoming and self._has_room():
                self._tasks.append(self._pool.start(upcoming))
                upcoming = next(waiting, None)  # made while the workers are busy
            elif self._tasks[0].is_done:
                self._take_in(self._tasks.popleft())
            else:
                self._pool.wait(_SECONDS_BETWEEN_NEWS if not is_extended else self._to_the_news())
                self._tell_progress()
        if self._options.work is not None:
            self._report.work = self._options.work

    def _jobs(self) -> Iterator[Planned]:
        """This shard's. Every shard gets those without cases, which only mark a bound."""
        shard, work = self._options.shard, self._options.work
        every = itertools.chain(self._minimum, self._extension())
        for index, planned in enumerate(every):
            if work is not None and planned.place >= work and not planned.is_in_minimum:
                return
            if index % shard.total == shard.number or not planned.job.cost:
                yield planned

    def _extension(self) -> Iterator[Planned]:
        if self._seconds_left() > 0 and self._options.work != 0:
            yield from self._plan.beyond_minimum()

    def _has_room(self) -> bool:
        """A result comes before more work, since it may end the run."""
        if self._tasks and self._tasks[0].is_done and self._is_news(self._tasks[0]):
            return False
        return self._pool.has_room() and len(self._tasks) < _JOBS_AHEAD * self._options.jobs

    def _seconds_left(self) -> float:
        if self._options.work is not None:
            return math.inf
        return self._started + self._seconds - time.monotonic()

    def _to_the_news(self) -> float:
        return min(self._seconds_left(), _SECONDS_BETWEEN_NEWS)

    def _drop_the_extension(self) -> None:
        """All but the jobs up to the last that has seen something new."""
        dropped = []
        while self._tasks and not self._tasks[-1].planned.is_in_minimum:
            if self._is_news(self._tasks[-1]):
                break
            dropped.append(self._tasks.pop())
        self._pool.abandon(dropped.__contains__)

    def _is_news(self, task: Task) -> bool:
        violations = (each for _, result in task.ended for each in result.violations)
        return any(self._findings.known_as(look_of(each)) is None for each in violations)

    def _take_in(self, task: Task) -> None:
        planned, tally = task.planned, self._tallies[task.planned.check.name]
        if self._lost_workers[tally.name] >= _MAX_LOST_WORKERS:
            return
        tally.seconds += task.seconds / self._options.jobs
        tally.completed |= planned.job.reached
        if not planned.is_in_minimum:
            self._report.work = planned.place + 1
        elif planned.job is END_OF_MINIMUM:
            tally.has_run_minimum = True
            self._ends.append(planned.place)
            self._report.work = min(self._ends) + 1
        self._minimum.note_done(planned)
        for number, (case, result) in enumerate(task.ended):
            tally.count(case, result)
            self._lost_workers[tally.name] += result.lost_worker
            for violation in result.violations:
                self._note(violation, tally, (not planned.is_in_minimum, planned.place, number))
        if self._lost_workers[tally.name] >= _MAX_LOST_WORKERS:
            tally.status, tally.reason = "undecided", "the store keeps hanging"
            self._plan.drop(planned.check)
            self._pool.abandon(lambda other: other.planned.check is planned.check)

    def _note(self, violation: Violation, tally: Tally, order: tuple[bool, int, int]) -> None:
        look = look_of(violation)
        finding = self._findings.known_as(look) or self._investigate(violation, tally)
        if finding is None:
            cause = outside.exception_in(violation) or f"a stall in {violation.steps[-1]['op']}"
            tally.status, tally.reason = "undecided", f"trouble that did not recur: {cause}"
            return
        finding = self._findings.add(Sighting(order, look, finding))
        tally.add_finding(finding)
        if finding.violation.difference.kind == HUNG and self._report.fails_on(finding):
            self._stalls.has_failed = True
        if self._options.stop_at(finding):
            raise _Stop(STOPPED)

    def _investigate(self, violation: Violation, tally: Tally) -> Finding | None:
        started = time.monotonic()
        try:
            with self._pool.alone() as worker:
                return investigate(worker, violation, tally.name, self._findings)
        finally:
            self._started += time.monotonic() - started
            tally.seconds += time.monotonic() - started

    def _tell_progress(self) -> None:
        cases = sum(tally.cases for tally in self._tallies.values())
        searched, work = time.monotonic() - self._started, self._options.work
        is_in_minimum = bool(self._tasks) and self._tasks[0].planned.is_in_minimum
        if is_in_minimum:
            fraction = self._minimum.fraction_done(searched)
        else:
            fraction = self._report.work / work if work else searched / (self._seconds or 1)
        self._observer.progress(cases, len(self._findings.distinct), fraction, is_in_minimum)

    def _leave_undecided(self, reason: str, *, even_past_the_minimum: bool) -> None:
        for tally in self._tallies.values():
            if tally.status == "passed" and (even_past_the_minimum or not tally.has_run_minimum):
                tally.status, tally.reason = "undecided", reason
