"""Runs one check in several processes at once, and gathers what each did."""

import functools
import os
import signal
import time
from collections.abc import Callable
from multiprocessing.connection import Connection, wait
from typing import NamedTuple, TypeAlias

from sessioncheck.checks.search import Shard
from sessioncheck.checks.tally import Tally
from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine.findings import Findings
from sessioncheck.world.processes import Child

#: Takes the cases run, the findings made, and the fraction of the budget that is gone.
Progress: TypeAlias = Callable[[int, int, float], None]

_SECONDS_BETWEEN_NEWS = 0.1


class Done(NamedTuple):
    tally: Tally
    findings: Findings
    seconds_searched: float
    interrupted: bool


def run_shards(
    run: Callable[[Shard, Progress], Done], count: int, progress: Progress
) -> list[Done]:
    if count == 1:
        return [run(Shard(), progress)]
    children: list[Child] = []
    try:
        for number in range(count):
            serve = functools.partial(_serve, run, Shard(number, count))
            children.append(Child(serve, own_group=True))
        return _gather(children, progress)
    finally:
        for child in children:
            child.stop()


def _gather(children: list[Child], progress: Progress) -> list[Done]:
    running = {child.pipe: child for child in children}
    news = dict.fromkeys(running, (0, 0, 0.0))
    done: dict[Connection, Done] = {}
    interrupted = False
    while running:
        try:
            ready = wait(list(running))
            for pipe in [pipe for pipe in running if pipe in ready]:
                message = pipe.recv()
                if isinstance(message, CannotCheck):
                    raise message
                if isinstance(message, Done):
                    done[pipe] = message
                    del running[pipe]
                else:
                    news[pipe] = message
                    cases, found, fractions = zip(*news.values(), strict=True)
                    progress(sum(cases), max(found), min(fractions))
        except EOFError:
            raise CannotCheck("a search process ended without a result") from None
        except KeyboardInterrupt:
            if interrupted:
                raise
            interrupted = True  # the first one asks for what has been found so far
            for child in running.values():
                os.kill(child.pid, signal.SIGTERM)
    return [done[child.pipe]._replace(interrupted=interrupted) for child in children]


def _serve(run: Callable[[Shard, Progress], Done], shard: Shard, pipe: Connection) -> None:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    last = 0.0

    def progress(cases: int, found: int, fraction: float) -> None:
        nonlocal last
        if time.monotonic() - last > _SECONDS_BETWEEN_NEWS:
            last = time.monotonic()
            pipe.send((cases, found, fraction))

    try:
        outcome: Done | CannotCheck = run(shard, progress)
    except CannotCheck as error:
        outcome = error
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    pipe.send(outcome)
