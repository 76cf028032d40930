"""The traced side: starts a tracer for this process and its later children, and talks to it."""

import contextlib
import gc
import os
import pickle
import posix
import sys
import traceback
import warnings
from collections.abc import Iterator
from typing import Any, NoReturn

from sessioncheck.core.compare import Json
from sessioncheck.world import tamper
from sessioncheck.world.recorder import Recorded
from sessioncheck.world.syscalls import linux
from sessioncheck.world.syscalls.table import signatures
from sessioncheck.world.syscalls.tracer import MAILBOX, Tracer, attach

_is_active = False


def is_active() -> bool:
    return _is_active


def start(root: str) -> None:
    """Watch everything under `root`, for the life of the process. Raises `OSError` if refused."""
    global _is_active
    try:
        _request("watch", root)  # an ancestor's tracer will do
    except OSError:
        _start_a_tracer()
        _request("watch", root)
    _is_active = True


def pass_over_syncs() -> None:
    """For a process that records nothing, and so need not wait for a real disk."""
    linux.pass_over([n for n, call in signatures().items() if call.kind in ("fsync", "sync")])


class TracedRecorder:
    """Stands for a `Recorder` in the tracer."""

    def __init__(self, directory: str, temporary: str) -> None:
        self._directory = directory
        _request("record", directory, temporary)

    def start_again(self) -> None:
        _request("ask", self._directory, "start_again")

    def unaccounted(self) -> str | None:
        path: str | None = _request("ask", self._directory, "unaccounted")
        return path

    def so_far(self) -> Recorded:
        recorded: Recorded = _request("ask", self._directory, "so_far")
        return recorded

    def close(self) -> None:
        _request("forget", self._directory)


class _TracedTampering(tamper.Tampering):
    """Shows what the tracer has done so far, and lets Python's own calls pass."""

    def __init__(self) -> None:
        self.only_counts = False

    @property
    def calls(self) -> list[str]:  # type: ignore[override]
        return list(_request("tampered")[0])

    @property
    def fired(self) -> bool:  # type: ignore[override]
        return bool(_request("tampered")[1])

    def aims_at(self, call: str) -> bool:
        return False

    def before(self, call: str, size: int) -> int:
        return size


@contextlib.contextmanager
def applied(
    fault: Json, thread: int | None, *, may_die: bool = False
) -> Iterator[tamper.Tampering]:
    """The fault waits for its system call, in any thread or child."""
    with tamper.applied(_TracedTampering(), thread) as tampering:
        _request("arm", fault, None if may_die else os.getpid())
        try:
            yield tampering
        finally:
            _request("disarm")
        if tampering.fired:
            # An exception that the caller has dropped can keep a statement, and its lock, alive.
            gc.collect()


@contextlib.contextmanager
def holding(nth: int) -> Iterator[None]:
    """That system call from now waits until this is left."""
    _request("hold", nth)
    try:
        yield
    finally:
        _request("release")


def held() -> str:
    """The kind of the call that is waiting, or nothing."""
    return str(_request("held"))


def _request(*request: Any) -> Any:
    size = posix.write(MAILBOX, pickle.dumps(request))
    answer = pickle.loads(posix.read(MAILBOX, size))
    if isinstance(answer, Exception):
        raise answer
    return answer


def _start_a_tracer() -> None:
    numbers, tracee = signatures(), os.getpid()
    (wait, go), (hear, tell) = os.pipe(), os.pipe()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)  # "this process is multi-threaded"
        tracer = os.fork()
    if tracer == 0:
        _trace(tracee, wait, tell)
    linux.allow_tracer(tracer)
    for fd in (wait, go, tell):
        posix.close(fd)
    problem = posix.read(hear, 1000).decode()
    posix.close(hear)
    if problem:
        os.waitpid(tracer, 0)
        raise OSError(0, problem)
    linux.stop_at(numbers)


def _trace(tracee: int, wait: int, tell: int) -> NoReturn:
    try:
        # Nothing of the tracee's may be finalised here, and none of its pipes or locks kept open.
        gc.freeze()
        sys.settrace(None)
        sys.setprofile(None)
        for fd in set(map(int, posix.listdir("/proc/self/fd"))) - {2, wait, tell}:
            with contextlib.suppress(OSError):
                posix.close(fd)
        posix.read(wait, 1)
        attach(tracee)
    except OSError as error:
        posix.write(tell, str(error.strerror).encode())
    else:
        posix.close(tell)
        try:
            Tracer().serve()
        except Exception:
            traceback.print_exc()
    finally:
        os._exit(0)
