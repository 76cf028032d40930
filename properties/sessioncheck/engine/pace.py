"""Measures how long a store's calls take, and how much of that is surely spent waiting."""

import time
from collections.abc import Callable
from typing import NamedTuple

#: The quickest counts, since a busy machine only ever adds to a call's time.
_TIMED_CALLS = 3
#: Several of the system's time slices.
_SPIN_SECONDS = 0.03
#: A shorter wait changes nothing, and so is not worth measuring the machine for.
_NOTABLE_SECONDS = 0.005


class Pace(NamedTuple):
    seconds: float
    waiting: float


def pace_of(call: Callable[[], object]) -> Pace:
    seconds, computing = min(_timed(call) for _ in range(_TIMED_CALLS))
    if seconds - computing < _NOTABLE_SECONDS:
        return Pace(seconds, 0)
    # Load stretches the store's own work, and that of a server on this machine. Dividing all of
    # the call by it can only make the wait seem shorter than it is on a quiet machine.
    slowdown = max(_slowdown() for _ in range(_TIMED_CALLS))
    return Pace(seconds, max(seconds / slowdown - 2 * computing, 0))


def _timed(call: Callable[[], object]) -> tuple[float, float]:
    started, computed = time.monotonic(), time.process_time()
    call()
    return time.monotonic() - started, time.process_time() - computed


def _slowdown() -> float:
    """How many times as long computing takes just now as on an idle machine."""

    def spin() -> None:
        end = time.thread_time() + _SPIN_SECONDS
        while time.thread_time() < end:
            pass

    return max(_timed(spin)[0] / _SPIN_SECONDS, 1)
