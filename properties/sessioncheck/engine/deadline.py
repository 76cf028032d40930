"""The moment at which a run stops, whatever it is doing. Processes that it forks inherit it."""

import contextlib
import math
import time
from collections.abc import Iterator

from sessioncheck.core.errors import CannotCheck

_moments = [math.inf]


class Passed(CannotCheck):
    def __init__(self, message: str = "the deadline came before the store had answered") -> None:
        super().__init__(message)


@contextlib.contextmanager
def after(seconds: float | None) -> Iterator[None]:
    _moments.append(math.inf if seconds is None else time.monotonic() + seconds)
    try:
        yield
    finally:
        _moments.pop()


def seconds_left() -> float:
    return _moments[-1] - time.monotonic()


def check() -> None:
    if seconds_left() <= 0:
        raise Passed
