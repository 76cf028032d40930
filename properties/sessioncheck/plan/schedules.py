"""Enumerates the schedules of a trace's last `concurrently` step."""

import heapq
import itertools
from collections.abc import Iterator, Sequence

from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, last_concurrent

# A store that polls has no end of decisions, and the late ones repeat the early ones.
_MAX_DECISIONS = 400


def pauses(calls: Sequence[str]) -> list[int]:
    """Where to hold a task that makes these system calls: at each that is unlike the last."""
    return [nth for nth, call in enumerate(calls, 1) if nth == 1 or call != calls[nth - 2]]


class Schedules:
    """Gives the trace under each schedule with at most so many preemptions, the fewest first.

    Each is found from an earlier one's result, which must go to `note` before the next is asked
    for. `part` is a number and a total, for one of several searches that share the schedules.
    """

    def __init__(
        self,
        steps: Trace,
        preemptions: int,
        *,
        telling_only: bool = False,
        part: tuple[int, int] = (0, 1),
    ) -> None:
        self._steps, self._bound, self._telling_only = steps, preemptions, telling_only
        self._part, self._order = part, itertools.count(1)
        self._queue: list[tuple[int, int, list[list[int]]]] = [(0, 0, [])]
        self._latest = self._queue[0]

    def __iter__(self) -> Iterator[Trace]:
        index = last_concurrent(self._steps)
        while self._queue:
            *_, schedule = self._latest = heapq.heappop(self._queue)
            yield [
                s | {"schedule": schedule} if i == index else s for i, s in enumerate(self._steps)
            ]

    def note(self, result: Result) -> None:
        """Every schedule is its parent plus one later exception, so none is reached twice."""
        (spent, _, schedule), (number, total) = self._latest, self._part
        first = schedule[-1][0] + 1 if schedule else 0
        for index, decision in enumerate(result.decisions[first:_MAX_DECISIONS], first):
            preemptions = spent + decision.preempts
            # Choosing who starts is free, so the searches part ways at the first preemption.
            is_elsewhere = decision.preempts and not spent and index % total != number
            is_passed_over = self._telling_only and not decision.telling
            if preemptions <= self._bound and not is_elsewhere and not is_passed_over:
                for task in decision.others:
                    child = [*schedule, [index, task]]
                    heapq.heappush(self._queue, (preemptions, next(self._order), child))
