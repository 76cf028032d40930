"""Runs the shards of all checks, each in a process of its own. They take turns from the start."""

import contextlib
import functools
import os
import signal
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, TypeAlias

import attrs

from sessioncheck.checks import Check
from sessioncheck.checks.search import STOPPED, GiveUp, Search, Shard
from sessioncheck.checks.tally import Tally
from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine.findings import Findings
from sessioncheck.world.processes import Child

_TURN_SECONDS = 0.1
#: A usual one would go on starting a worker, and a check's first few cases are its best.
_FIRST_TURN_SECONDS = 0.4


class Done(NamedTuple):
    tally: Tally
    findings: Findings
    seconds_searched: float
    interrupted: bool


#: Runs one shard of a check for some seconds, calling the function after each case.
Run: TypeAlias = Callable[[Check, Shard, float, Callable[[Search], None]], Done]
#: Takes the cases run, the findings made, and the fraction of the budget that is gone.
Progress: TypeAlias = Callable[[int, int, float], None]


class _News(NamedTuple):
    """From a shard at the end of its turn, and to one at the start of its next."""

    seconds: float
    #: Only if there is something new in them.
    findings: Findings | None
    cases: int = 0
    must_stop: bool = False
    #: How long the turn is to last, in seconds.
    turn: float = 0


@attrs.define
class _Part:
    check: Check
    shard: Shard
    child: Child | None = None
    searched: float = 0.0
    #: The seconds of all its turns, shrinking included.
    held: float = 0.0
    cases: int = 0
    #: Which state of the findings it has been told of.
    told: int = 0
    done: Done | None = None


class Turns:
    """`jobs` shards run at a time. The next is the one that has had least of its share."""

    def __init__(
        self, run: Run, checks: Sequence[Check], jobs: int, seconds: float, findings: Findings
    ) -> None:
        self.is_interrupted = False
        self._run, self._jobs, self._seconds, self._findings = run, jobs, seconds, findings
        self._parts = [_Part(check, Shard(n, jobs)) for check in checks for n in range(jobs)]
        self._running: dict[Connection, tuple[_Part, float]] = {}
        self._version = 0
        self._must_stop = False

    def take(self, progress: Progress) -> Generator[tuple[Check, list[Done]], None, None]:
        """Each check as it ends, with what its shards did."""
        if len(self._parts) == 1:
            yield self._parts[0].check, [self._run_here(self._parts[0], progress)]
            return
        try:
            while not all(part.done for part in self._parts):
                try:
                    if self._must_stop:
                        yield from self._drop_those_not_started()
                    self._hand_out()
                    yield from self._gather()
                    searched = sum(part.searched for part in self._parts) / self._jobs
                    cases, found = sum(p.cases for p in self._parts), len(self._findings.distinct)
                    progress(cases, found, searched / (self._seconds or 1))
                except KeyboardInterrupt:
                    self._interrupt()
        finally:
            for part in self._parts:
                if part.child:
                    part.child.stop()

    def _run_here(self, part: _Part, progress: Progress) -> Done:
        def report(search: Search) -> None:
            progress(search.tally.cases, len(search.tally.findings), search.share_spent())

        started = time.monotonic()
        done = self._run(part.check, part.shard, self._seconds, report)
        done.tally.seconds, self.is_interrupted = time.monotonic() - started, done.interrupted
        return done

    def _drop_those_not_started(self) -> Iterator[tuple[Check, list[Done]]]:
        for part in self._parts:
            if part.child is None and part.done is None:
                part.done = Done(Tally(part.check.name, "undecided", STOPPED), Findings(), 0, False)
                yield from self._if_ended(part.check)

    def _if_ended(self, check: Check) -> Iterator[tuple[Check, list[Done]]]:
        shards = [part.done for part in self._parts if part.check is check]
        if all(shards):
            yield check, [done for done in shards if done]

    def _hand_out(self) -> None:
        busy = [part for part, _ in self._running.values()]
        waiting = [p for p in self._parts if not p.done and not any(p is b for b in busy)]
        # Shard 0 of each check comes before any shard 1, since each starts with its best.
        # With no time to share out they go in order, so that a seed repeats a run exactly.
        if self._seconds:
            waiting.sort(key=lambda part: (*_had(part), part.shard.number))
        for part in waiting if self._must_stop else waiting[: self._jobs - len(busy)]:
            if part.child is None:
                serve = functools.partial(_serve, self._run, part.check, part.shard)
                part.child, part.told = Child(serve, own_group=True), self._version
            news = self._findings if part.told != self._version else None
            part.child.pipe.send(
                _News(self._budget(part), news, must_stop=self._must_stop, turn=_next_turn(part))
            )
            part.told = self._version
            self._running[part.child.pipe] = part, time.monotonic()

    def _budget(self, part: _Part) -> float:
        """Time that one check leaves goes to the others."""
        unfinished = [each for each in self._parts if not each.done]
        used = sum(each.searched for each in self._parts if each.done)
        left = max(self._seconds * self._jobs - used, 0)
        return min(
            left * part.check.weight / sum(p.check.weight for p in unfinished), self._seconds
        )

    def _gather(self) -> Iterator[tuple[Check, list[Done]]]:
        ready = wait(list(self._running)) if self._running else []
        for pipe in [pipe for pipe in self._running if pipe in ready]:
            try:
                message = pipe.recv()
            except EOFError:
                raise CannotCheck("a search process ended without a result") from None
            if isinstance(message, CannotCheck):
                raise message
            part, started = self._running.pop(pipe)
            part.held += time.monotonic() - started
            if message.findings:
                self._findings.absorb([message.findings])
                self._version += 1
            if isinstance(message, _News):
                part.searched, part.cases = message.seconds, message.cases
                continue
            part.searched, part.cases, part.done = (
                message.seconds_searched,
                message.tally.cases,
                message,
            )
            message.tally.seconds = part.held
            self._must_stop |= message.tally.reason == STOPPED
            yield from self._if_ended(part.check)

    def _interrupt(self) -> None:
        """The first time, it asks for what has been found so far."""
        if self.is_interrupted:
            raise KeyboardInterrupt
        self.is_interrupted = self._must_stop = True
        for part, _ in self._running.values():
            if part.child:
                os.kill(part.child.pid, signal.SIGTERM)


def _had(part: _Part) -> tuple[bool, float]:
    """Whether it has had all of its head start, and then how much of that or of its share."""
    check = part.check
    if part.held < check.head_start:
        return False, part.held
    return True, (part.held - check.head_start) / (check.weight * check.urgency)


def _next_turn(part: _Part) -> float:
    check = part.check
    if part.held < check.head_start:
        return min(check.head_start - part.held, _TURN_SECONDS)
    return _TURN_SECONDS if part.held else _FIRST_TURN_SECONDS * min(check.urgency, 1)


def _serve(run: Run, check: Check, shard: Shard, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    news = pipe.recv()
    turn_ends, known = time.monotonic() + news.turn, 0

    def after_each_case(search: Search) -> None:
        nonlocal turn_ends, known
        findings = search.findings
        if time.monotonic() < turn_ends:
            return
        with _undisturbed():
            pipe.send(
                _News(
                    search.spent(),
                    findings if findings.revision != known else None,
                    search.tally.cases,
                )
            )
            news = pipe.recv()
        if news.must_stop:
            raise GiveUp(STOPPED)
        findings.absorb([news.findings] if news.findings else [])
        search.seconds, known = news.seconds, findings.revision
        turn_ends = time.monotonic() + news.turn

    outcome: Done | CannotCheck
    try:
        outcome = run(check, shard, news.seconds, after_each_case)
    except CannotCheck as error:
        outcome = error
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe.send(outcome)


@contextlib.contextmanager
def _undisturbed() -> Iterator[None]:
    """An interruption in the middle of a message would leave half of it in the pipe."""
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGTERM])
