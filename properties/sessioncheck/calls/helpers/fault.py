"""What all faults share, and how a script takes the calls that one has cut off."""

import contextlib
import itertools
import multiprocessing
import re
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any


class Fault:
    """Strikes the nth point that is reached within `with fault:`, in whichever process."""

    def __init__(self) -> None:
        self.nth = 1
        self.is_on, self.count = (multiprocessing.RawValue("i") for _ in range(2))
        self.victim = 0

    def prepare(self, directory: Path) -> None:
        """Comes before `main`, in its process."""

    def __enter__(self) -> None:
        self.is_on.value = True

    def __exit__(self, *exception: object) -> None:
        self.is_on.value = False

    def is_due(self) -> bool:
        """Counts a point."""
        if not self.is_on.value:
            return False
        self.count.value += 1
        return bool(self.count.value == self.nth)

    def has_struck(self) -> bool:
        return bool(self.count.value >= self.nth)


@contextlib.contextmanager
def may_fail(answers: list[Any], but_not_with: str = "") -> Iterator[None]:
    """A call that raises, or whose process dies, has the answer 'it fails'."""
    try:
        yield
    except Exception as error:
        if type(error).__name__ == but_not_with:
            raise
        answers.append("it fails")


def tries() -> Iterator[contextlib.AbstractContextManager[None]]:
    """A pool may have dead connections to find, and a lock may have to expire."""
    errors: list[Exception] = []

    @contextlib.contextmanager
    def attempt() -> Iterator[None]:
        try:
            yield
        except Exception as error:
            errors.append(error)
            if len(errors) > 8 and not re.search(r"(?i)(?<!b)lock|timeout|busy", repr(error)):
                raise
            time.sleep(0.05)

    for number in itertools.count():
        if len(errors) < number:
            return
        yield attempt()
