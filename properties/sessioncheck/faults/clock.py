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
from sessioncheck.core.moves import STOP
from sessioncheck.faults.file_dates import FileDates

#: It imports pytest, so it is loaded only when a case needs it.
LIBRARY = "time_machine"
#: How long a call may wait for the clock, in seconds, before the clock catches up.
_PATIENCE = 1.0
_UNIX_EPOCH_AS_JULIAN_MS = 210_866_760_000_000


class Clock:
    """Make it before the store opens a database."""

    def __init__(self) -> None:
        import time_machine

        lend_to_sqlite()
        #: The seconds by which it has jumped forward to let a store off.
        self.caught_up = 0
        self.has_moved = False
        self._latest = time.time()
        self._travel = time_machine.travel(self._latest)
        self._traveller = self._travel.start()
        self._dates = FileDates(time_machine.escape_hatch.time.time_ns)

    def move(self, move: Json) -> None:
        self.has_moved, now = True, time.time()
        self._latest = max(self._latest, now)
        self._traveller.move_to(now if move == STOP else now + move, tick=move != STOP)
        # Dates go on through a stop, as a store may tell two versions of a file by them.
        if move != STOP:
            self._dates.move(move)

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
        self._dates.close()
        self._travel.stop()

    def _catch_up(self) -> None:
        now = time.time()
        behind = max(round(self._latest - now), 0)
        self.caught_up += behind
        self._dates.move(behind)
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
def lend_to_sqlite() -> _FileSystem | None:
    """Gives later connections Python's time, for `CURRENT_TIMESTAMP` and `datetime('now')`."""

    def current_time(file_system: int, result: Any) -> int:
        result[0] = _UNIX_EPOCH_AS_JULIAN_MS + time.time_ns() // 1_000_000
        return 0

    library = ctypes.CDLL(getattr(_sqlite3, "__file__", None))
    if not hasattr(library, "sqlite3_vfs_find"):  # a Python that has SQLite built in may hide it
        return None
    library.sqlite3_vfs_find.restype = ctypes.POINTER(_FileSystem)
    ours = _FileSystem.from_buffer_copy(library.sqlite3_vfs_find(None).contents)
    ours.version, ours.name, ours.current_time = 2, b"moved-clock", _CurrentTime(current_time)
    library.sqlite3_vfs_register(ctypes.byref(ours), 1)
    return ours
