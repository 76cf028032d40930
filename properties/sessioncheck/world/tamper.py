"""Counts the calls of one operation, and makes one of them fail."""

import contextlib
import errno
import os
import threading
from collections import Counter
from collections.abc import Callable, Iterator

from sessioncheck.core.compare import Json
from sessioncheck.world import whereabouts

AWAIT = "await"
#: A cancellation comes as an await begins, or once what it waits for is done.
CANCEL, LATE_CANCEL = "cancel", "late-cancel"
#: A program that cannot be traced gets a limit on the size of its files, or is killed once they
#: have changed.
SIZE_LIMIT, CHANGE = "size-limit", "change"
#: Starts the kind of a system call, as against a call that Python code makes.
SYSTEM = "sys."


class Cancelled(Exception):
    """Stands for `asyncio.CancelledError`, which is no `Exception`."""


class Tampering:
    """`short+X` takes half of a write and does X at the next call; a full disk stays full.

    With `after`, only the calls are counted that follow one of that kind.
    """

    def __init__(self, fault: Json, die: Callable[[], None] | None = None) -> None:
        self.calls: list[str] = []
        self.fired = False
        self.only_counts = fault is None
        self._fault = fault or {}
        self.die = die
        self._counts: Counter[str] = Counter()

    def aims_at(self, call: str) -> bool:
        return bool(self._fault.get("call") == call)

    @property
    def error(self) -> str:
        return str(self._fault.get("error", ""))

    def strikes(self, call: str) -> bool:
        """Counts the call, and says whether the fault is due now."""
        self.calls.append(call)
        self._counts[call] += self._fault.get("after", call) in self.calls
        due = not self.fired and self.aims_at(call) and self._counts[call] == self._fault["nth"]
        self.fired |= due
        if due:
            whereabouts.note_fault()
        return due

    def before(self, call: str, size: int) -> int:
        """May raise. Returns how many of `size` bytes a write is to accept."""
        error, fired = self.error, self.fired
        is_write = call.removeprefix(SYSTEM) == "write"
        if self.strikes(call):
            if error.startswith("short"):
                return (size + 1) // 2
            self._fail(error)
        elif fired and (error.endswith("SIGKILL") or (error.endswith("ENOSPC") and is_write)):
            self._fail(error.removeprefix("short+"))
        return size

    def _fail(self, error: str) -> None:
        if error != "SIGKILL":
            code = getattr(errno, error)
            raise OSError(code, os.strerror(code))
        if self.die:
            self.die()


#: By thread, or under None for every thread.
_active: dict[int | None, Tampering] = {}


@contextlib.contextmanager
def applied(tampering: Tampering, thread: int | None) -> Iterator[Tampering]:
    _active[thread] = tampering
    try:
        yield tampering
    finally:
        del _active[thread]


def current() -> Tampering | None:
    return (_active.get(threading.get_ident()) or _active.get(None)) if _active else None
