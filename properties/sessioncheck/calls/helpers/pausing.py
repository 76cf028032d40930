"""A race that needs no luck: one task is paused while the other runs."""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import FrameType
from typing import Any

from sessioncheck.calls.helpers.fault import Fault

QUERIES = ("execute", "execute_command", "commit")
PLUMBING = ("multiprocessing", "threading", "concurrent", "asyncio", "queue", "importlib")


class Overlap(Fault):
    def __init__(self, seconds: float) -> None:
        """A pause ends after so many seconds, since the other task may be waiting for a lock."""
        super().__init__()
        self.seconds, self.has_other_ended = seconds, multiprocessing.RawValue("i")

    def run(self, paused: Callable[[], Any], meanwhile: Callable[[], Any]) -> list[Any]:
        """Gives what each returns."""
        answers: list[Any] = []
        self.has_other_ended.value = False

        def other() -> Any:
            while not self.has_struck() and not answers:
                time.sleep(0.001)
            try:
                return meanwhile()
            finally:
                self.has_other_ended.value = True

        running = ThreadPoolExecutor(1).submit(other)
        with self:
            answers.append(paused())
        return [*answers, running.result()]

    def pause(self) -> None:
        end = time.monotonic() + self.seconds
        while not self.has_other_ended.value and time.monotonic() < end:
            time.sleep(0.001)


class Pause(Overlap):
    """Pauses a task after one of its calls to a file, a lock, a socket or a database."""

    def prepare(self, directory: Path) -> None:
        sys.setprofile(self.watch)
        threading.setprofile(self.watch)

    def watch(self, frame: FrameType, event: str, function: Any) -> None:
        if not self.is_on.value or self.has_struck():
            return
        is_point = event == "return" and frame.f_code.co_name in QUERIES
        if event in ("c_return", "c_exception") and function.__name__ != "fspath":
            owners = {function.__module__, *(k.__module__ for k in type(function.__self__).__mro__)}
            is_point = bool(
                owners & {"posix", "io", "_io", "fcntl", "_thread", "_socket", "sqlite3"}
            )
        if is_point and not _is_plumbing(frame) and self.is_due():
            self.pause()


def show_locks() -> None:
    """A profiler does not see `with lock:` take it, so the store's new locks call `acquire`."""

    class Shown:
        def __init__(self, lock: Any) -> None:
            self.lock = lock

        def __getattr__(self, name: str) -> Any:
            return getattr(self.lock, name)

        def __enter__(self) -> Any:
            return self.lock.acquire()

        def __exit__(self, *exception: object) -> None:
            self.lock.release()

    def showing(make: Callable[[], Any]) -> Any:
        return lambda: make() if _is_plumbing(sys._getframe(1)) else Shown(make())

    for name in ("Lock", "RLock"):
        setattr(threading, name, showing(getattr(threading, name)))


def _is_plumbing(frame: FrameType) -> bool:
    package = frame.f_globals.get("__name__", "").partition(".")[0]
    return package in PLUMBING or frame.f_code.co_name == "covers"
