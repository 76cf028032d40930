"""How many cases to run at once, and how long the minimum will take, from the store's pace."""

import math
from collections.abc import Sequence
from typing import Any

from sessioncheck.checks import Check
from sessioncheck.core import defaults
from sessioncheck.core.steps import count_calls
from sessioncheck.engine.contract import FittedContract

#: A call that is quicker than this is busy with a disk or a server on this machine.
_WAITING_SECONDS = 0.008
#: Each job holds a few connections, and a server has only so many.
_MAX_JOBS, _MAX_JOBS_IF_VERY_SLOW, _VERY_SLOW = 16, 32, 0.1
#: The calls of each check's minimum, roughly. Those of `sequential` are counted.
_CALLS_OF_A_MINIMUM = 1200
_QUICK = 0.001
#: With the grace that follows it, a default run then ends within a minute.
_SECONDS_TO_THE_CUTOFF = 45
#: A start that is slower still delays the end, or nothing would be checked.
_MAX_SECONDS_TO_START = 17


def jobs_for(contract: FittedContract[Any], otherwise: int) -> int:
    """Many if the store mostly waits."""
    traits, cores = contract.traits, defaults.jobs()
    if not _mostly_waits(contract):
        return otherwise
    most = _MAX_JOBS_IF_VERY_SLOW if traits.pace >= _VERY_SLOW else _MAX_JOBS
    # In powers of two, so that a seed usually means the same search again.
    wanted = cores * traits.pace / max(2 * traits.work, _QUICK)
    return min(most, 1 << int(wanted).bit_length() - 1)


def seconds_to_the_cutoff(contract: FittedContract[Any], seconds: float, to_start: float) -> float:
    """When a run leaves out the rest of its minimums. A store that waits gets more jobs instead."""
    if not seconds or _mostly_waits(contract):
        return math.inf
    in_all = _SECONDS_TO_THE_CUTOFF * max(1, seconds / defaults.SECONDS)
    return in_all - min(to_start, _MAX_SECONDS_TO_START)


def _mostly_waits(contract: FittedContract[Any]) -> bool:
    traits = contract.traits
    return traits.pace >= _WAITING_SECONDS and traits.work <= traits.pace / 3


def seconds_of_minimum(contract: FittedContract[Any], checks: Sequence[Check], jobs: int) -> float:
    """An estimate. Zero for a quick store, since counting would take longer than it is worth."""
    pace = contract.traits.pace
    if pace < _QUICK:
        return 0
    running = [check.name for check in checks if not check.skip_reason(contract)]
    scenarios = contract.scenarios() if "sequential" in running else ()
    calls = list(map(count_calls, scenarios))
    in_all = sum(calls) + _CALLS_OF_A_MINIMUM * len(running)
    return pace * (in_all / jobs + max(calls, default=0) / 2)
