"""Locks and sleep that tell the scheduler instead of blocking.

A thread that the scheduler runs has a gate. For any other thread these behave as usual.
"""

import _thread
import contextlib
import errno
import fcntl
import threading
import time
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

POINT, BLOCKED, RELEASED, SLEEP = "point", "blocked", "released", "sleep"
#: Blocked on something outside the scheduler's view, which may end at any moment.
UNSEEN = "unseen"

#: Takes an event and the name of the call, and returns when it is this thread's turn again.
#: The answer says whether any other task ran meanwhile.
Gate: TypeAlias = Callable[[str, str], bool]

_real_lock, _real_sleep = _thread.allocate_lock, time.sleep
_real_flock, _real_lockf = fcntl.flock, fcntl.lockf
_REAL_LOCK_TYPES = (type(_real_lock()), _thread.RLock)

_gates: dict[int, Gate] = {}
_locked_files: set[int] = set()
_adopted: dict[int, "Lock"] = {}


@contextlib.contextmanager
def gated(gate: Gate) -> Iterator[None]:
    _gates[_thread.get_ident()] = gate
    try:
        yield
    finally:
        del _gates[_thread.get_ident()]


def current_gate() -> Gate | None:
    return _gates.get(_thread.get_ident())


def is_gated() -> bool:
    return _thread.get_ident() in _gates


def pause(event: str, call: str) -> bool:
    # The gate is taken away meanwhile, so that whatever it calls cannot come back here.
    gate = _gates.pop(thread := _thread.get_ident(), None)
    if gate is None:
        return False
    try:
        return gate(event, call)
    finally:
        _gates[thread] = gate


class Lock:
    """Wraps a real lock, so it still excludes code that holds the real one."""

    def __init__(self, real: Any = None) -> None:
        self._real = real or _real_lock()

    def acquire(self, blocking: bool = True, timeout: float = -1) -> bool:
        if not is_gated():
            return bool(self._real.acquire(blocking, timeout))
        deadline = time.monotonic() + timeout if timeout >= 0 else float("inf")
        pause(POINT, "acquire")
        while not self._real.acquire(False):
            if not blocking or time.monotonic() > deadline:
                return False
            pause(BLOCKED, "acquire")
        return True

    def release(self) -> None:
        self._real.release()
        pause(RELEASED, "release")

    __enter__ = acquire

    def __exit__(self, *exception: object) -> None:
        self.release()

    def __getattr__(self, name: str) -> Any:
        return getattr(self._real, name)


def adopt(value: Any) -> Any:
    """A cooperative stand-in for a lock that was made earlier. Other values are unchanged."""
    if type(value) in _REAL_LOCK_TYPES:
        return _adopted.setdefault(id(value), Lock(value))
    if type(value) is threading.Condition and hasattr(value, "_lock"):
        lock = adopt(value._lock)
        vars(value).update(_lock=lock, acquire=lock.acquire, release=lock.release)
    return value


def holds_file_lock(fd: int) -> bool:
    return fd in _locked_files


def closed(fd: int) -> None:
    if fd in _locked_files:
        _locked_files.discard(fd)
        pause(RELEASED, "close")


def _file_lock(real: Callable[..., Any]) -> Callable[..., Any]:
    def lock(file: Any, operation: int, *extent: int) -> None:
        if not is_gated():
            return real(file, operation, *extent)  # type: ignore[no-any-return]
        fd = file if isinstance(file, int) else file.fileno()
        if operation & fcntl.LOCK_UN:
            real(fd, operation, *extent)
            _locked_files.discard(fd)
            pause(RELEASED, "unlock")
            return None
        pause(POINT, "lock")
        while True:
            try:
                real(fd, operation | fcntl.LOCK_NB, *extent)
            except OSError as error:
                if operation & fcntl.LOCK_NB or error.errno not in (errno.EAGAIN, errno.EACCES):
                    raise
                pause(BLOCKED, "lock")
            else:
                return _locked_files.add(fd)

    return lock


def _sleep(seconds: float) -> None:
    # A sleeper waits for somebody else, so letting them run stands in for the time.
    if not pause(SLEEP, "sleep"):
        _real_sleep(seconds)


REPLACEMENTS: dict[Any, Any] = {
    _real_lock: Lock,
    threading.Lock: Lock,
    _real_flock: _file_lock(_real_flock),
    _real_lockf: _file_lock(_real_lockf),
    _real_sleep: _sleep,
}


def install() -> None:
    # Without its C version, `RLock` is built on `Lock`, as conditions and semaphores are.
    vars(threading)["_CRLock"] = None
