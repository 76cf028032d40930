"""A race in which the tracer holds the first task at one system call, while the others run.

That orders two programs whose calls no scheduler sees, such as two that use SQLite.
"""

import contextlib
import os
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from pathlib import Path

import psutil

from sessioncheck.core.records import History, Overlapped
from sessioncheck.world.syscalls import tracing

_POLL_SECONDS = 0.002
#: Tasks that are asleep at so many looks wait for a lock that the first holds. They may also spin.
_LOOKS_AT_SLEEPERS, _MAX_LOOKS = 12, 300


def run_paused(tasks: Sequence[Callable[[], History]], nth: int) -> Overlapped:
    """The first task must be in a process of its own."""
    with ThreadPoolExecutor(len(tasks), "sessioncheck") as threads:
        with tracing.holding(nth):
            first = threads.submit(tasks[0])
            while not (held := tracing.held()) and not first.done():
                wait([first], _POLL_SECONDS)
            others = [threads.submit(task) for task in tasks[1:]]
            _wait_while_they_work(others)
        calls = [each.result() for each in (first, *others)]
    notes = [f"task 0 is held before its system call {nth} ({held}), while the others start"]
    return Overlapped(calls, notes if held else [], exact=True)


def _wait_while_they_work(tasks: Sequence[Future[History]]) -> None:
    """Waiting for a processor is not sleeping, so a busy machine gives the same order."""
    asleep = 0
    family = [os.getpid(), *(each.pid for each in psutil.Process().children(recursive=True))]
    for _ in range(_MAX_LOOKS):
        if not wait(tasks, _POLL_SECONDS).not_done or asleep == _LOOKS_AT_SLEEPERS:
            return
        asleep += not any(map(_is_running, family))


def _is_running(pid: int) -> bool:
    """In any thread but this one."""
    with contextlib.suppress(OSError):  # it has ended
        for thread in set(os.listdir(f"/proc/{pid}/task")) - {str(threading.get_native_id())}:
            status = Path(f"/proc/{pid}/task/{thread}/stat").read_text(errors="replace")
            if status.rpartition(") ")[2].startswith(("R", "D")):
                return True
    return False
