"""Enumerates the schedules of a trace's last `concurrently` step."""

import heapq
import itertools
from collections.abc import Callable, Iterator

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace
from sessioncheck.engine.result import Result

# A store that polls has no end of decisions, and the late ones repeat the early ones.
_MAX_DECISIONS = 400


def explore(
    run: Callable[[Trace], Result], steps: Trace, preemptions: int, *, telling_only: bool = False
) -> Iterator[Result]:
    """Runs each schedule with at most that many preemptions once, those with fewer first."""
    order = itertools.count()
    queue: list[tuple[int, int, list[list[int]]]] = [(0, next(order), [])]
    while queue:
        spent, _, schedule = heapq.heappop(queue)
        result = run(with_schedule(steps, schedule))
        yield result
        # Every schedule is its parent plus one later exception, so none is reached twice.
        first = schedule[-1][0] + 1 if schedule else 0
        for index, decision in enumerate(result.decisions[first:_MAX_DECISIONS], first):
            if (cost := spent + decision.preempts) <= preemptions and (
                decision.telling or not telling_only
            ):
                for task in decision.others:
                    heapq.heappush(queue, (cost, next(order), [*schedule, [index, task]]))


def with_schedule(steps: Trace, schedule: Json) -> list[Op]:
    index = last_concurrent(steps)
    return [step | {"schedule": schedule} if i == index else step for i, step in enumerate(steps)]


def last_concurrent(steps: Trace) -> int | None:
    return max((i for i, step in enumerate(steps) if step["op"] == "concurrently"), default=None)
