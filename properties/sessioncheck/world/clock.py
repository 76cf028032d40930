"""The time of day, as Python code and SQLite see it in this process. Timeouts are left alone."""

import _sqlite3
import contextlib
import ctypes
import functools
import threading
import time
from collections.abc import Iterator
from typing import Any

from sessioncheck.core.compare import Json

STOP = "stop"
MINUTE, HOUR, DAY = 60, 3600, 86_400
#: The furthest that one step moves the clock, in seconds.
FURTHEST = 3650 * DAY + 1
# The times for which data is commonly kept. A move is a second longer than one of them.
_LIFETIMES = (
    *(1, 10, 30),
    *(minutes * MINUTE for minutes in (1, 2, 5, 10, 15, 30)),
    *(hours * HOUR for hours in (1, 2, 6, 12)),
    *(days * DAY for days in (1, 2, 7, 14, 30, 90, 180, 365)),
)
_PATIENCE = 1.0
_UNIX_EPOCH_AS_JULIAN_MS = 210_866_760_000_000


def check_move(move: Json) -> None:
    if move != STOP and not (type(move) is int and abs(move) <= FURTHEST):
        raise ValueError('"clock" must be "stop", or whole seconds up to ten years either way')


def shorter(move: Json) -> Iterator[int]:
    """The moves to try in its place, the shortest first."""
    for seconds in () if move == STOP else _LIFETIMES:
        if seconds + 1 < abs(move):
            yield seconds + 1 if move > 0 else -seconds - 1


def in_words(move: Json) -> str:
    if move == STOP:
        return "the clock stops"
    return f"the clock goes {'forward' if move >= 0 else 'back'} {duration(abs(move))}"


def duration(seconds: int) -> str:
    parts = []
    for unit, size in (("day", DAY), ("hour", HOUR), ("minute", MINUTE), ("second", 1)):
        count, seconds = divmod(seconds, size)
        if count:
            parts.append(f"{count:,} {unit}" if count == 1 else f"{count:,} {unit}s")
    return " and ".join(parts) or "0 seconds"


class Clock:
    """Make it before the store opens a database."""

    def __init__(self) -> None:
        import time_machine  # here, since it imports pytest

        _lend_to_sqlite()
        #: The seconds by which it has jumped forward to let a store off.
        self.caught_up = 0
        self._latest = time.time()
        self._travel = time_machine.travel(self._latest)
        self._traveller = self._travel.start()

    def move(self, move: Json) -> None:
        now = time.time()
        self._latest = max(self._latest, now)
        self._traveller.move_to(now if move == STOP else now + move, tick=move != STOP)

    @contextlib.contextmanager
    def catching_up(self) -> Iterator[None]:
        """A store may wait for the clock to pass a time that it has seen. It is let off early."""
        timer = threading.Timer(_PATIENCE, self._catch_up)
        timer.start()
        try:
            yield
        finally:
            timer.cancel()
            timer.join()

    def close(self) -> None:
        self._travel.stop()

    def _catch_up(self) -> None:
        now = time.time()
        self.caught_up += max(round(self._latest - now), 0)
        self._traveller.move_to(max(self._latest, now), tick=True)


_CurrentTime = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.POINTER(ctypes.c_int64))


class _FileSystem(ctypes.Structure):
    """`sqlite3_vfs`, in its version 2."""

    _fields_ = (
        ("version", ctypes.c_int),
        ("sizes", ctypes.c_int * 2),
        ("next", ctypes.c_void_p),
        ("name", ctypes.c_char_p),
        ("others", ctypes.c_void_p * 13),
        ("current_time", _CurrentTime),
    )


@functools.cache  # which also keeps the structure alive
def _lend_to_sqlite() -> _FileSystem | None:
    """Gives later connections Python's time, for `CURRENT_TIMESTAMP` and `datetime('now')`."""

    def current_time(file_system: int, result: Any) -> int:
        result[0] = _UNIX_EPOCH_AS_JULIAN_MS + time.time_ns() // 1_000_000
        return 0

    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    if not hasattr(library, "sqlite3_vfs_find"):  # a Python that has SQLite built in may hide it
        return None
    library.sqlite3_vfs_find.restype = ctypes.POINTER(_FileSystem)
    ours = _FileSystem.from_buffer_copy(library.sqlite3_vfs_find(None).contents)
    ours.version, ours.name, ours.current_time = 2, b"sessioncheck", _CurrentTime(current_time)
    library.sqlite3_vfs_register(ctypes.byref(ours), 1)
    return ours
