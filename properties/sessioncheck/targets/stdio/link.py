"""One handle in a driver, and the faults that strike one from outside where it is not traced."""

import contextlib
import itertools
import os
import resource
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import DriverError
from sessioncheck.targets.errors import RemoteError
from sessioncheck.targets.stdio import overlap
from sessioncheck.targets.stdio.driver import Driver, start
from sessioncheck.world import tamper
from sessioncheck.world.syscalls import tracing

_numbers = itertools.count(1)


class Pool:
    """Drivers that can take a handle. Starting one costs more than most cases do."""

    def __init__(
        self, command: Sequence[str], contract: str, timeout: float, url: str | None = None
    ) -> None:
        self.timeout = timeout
        self.start: Callable[[], Driver] = lambda: start(command, contract, timeout, url)
        #: Set if one driver holds all the handles of this process.
        self.is_shared = False
        self._idle: dict[int, list[Driver]] = {}
        self._lock = threading.Lock()

    def take(self) -> Driver:
        if not self.is_shared:
            return self._unused()
        with self._lock:
            self.idle.append(driver := self._unused())
            return driver

    def give_back(self, driver: Driver) -> None:
        if driver.alive and not self.is_shared:
            self.idle.append(driver)

    def _unused(self) -> Driver:
        while self.idle:
            if (driver := self.idle.pop(0)).alive and driver.is_traced == tracing.is_active():
                return driver
            driver.stop()
        return self.start()

    @property
    def idle(self) -> list[Driver]:
        return self._idle.setdefault(os.getpid(), [])  # a fork must not use its parent's


class Link:
    def __init__(self, pool: Pool, directory: Path, url: str | None, key: Json) -> None:
        self._pool = pool
        self._handle = {"handle": next(_numbers)} if pool.is_shared else {}
        self._place = {"directory": str(directory)} | ({"url": url} if url else {})
        self._place |= self._handle | key if pool.is_shared else {}
        #: The optional methods that the driver has found on opening it.
        self.methods: list[str] = []
        self._directory = directory
        self._lock = threading.Lock()
        self._driver = self._open()

    def ask(self, method: str, **params: Json) -> Json:
        params |= self._handle
        with contextlib.nullcontext() if overlap.is_under_way() else self._lock:
            if not self._driver.alive:
                self._driver = self._open()
            tampering = tamper.current()
            if tampering and tampering.aims_at(tamper.CHANGE) and not tampering.fired:
                return self._kill_during(method, params, tampering)
            with self._size_limited(tampering):
                return overlap.ask(self._driver, method, params)

    def close(self) -> None:
        if self._driver.alive:
            try:
                overlap.ask(self._driver, "close", self._handle)
            finally:
                self._pool.give_back(self._driver)

    def _open(self) -> Driver:
        driver = self._pool.take()
        try:
            opened = overlap.ask(driver, "open", self._place)
        except BaseException as error:
            if not (self._pool.is_shared and isinstance(error, RemoteError)):
                driver.stop()
            raise
        if self._pool.is_shared and isinstance(opened, dict):
            self.methods = opened.get("methods", [])
        return driver

    def _kill_during(self, method: str, params: Json, tampering: tamper.Tampering) -> Json:
        """Once the files have changed as often as the fault says, or else just after the answer."""
        seen = _sizes(self._directory)

        def watch() -> None:
            nonlocal seen
            before, seen = seen, _sizes(self._directory)
            if before != seen and tampering.strikes(tamper.CHANGE):
                self._driver.stop()
                raise DriverError("killed by SIGKILL")

        try:
            return self._driver.ask(method, params, meanwhile=watch)
        finally:
            tampering.fired = True
            self._driver.stop()

    @contextlib.contextmanager
    def _size_limited(self, tampering: tamper.Tampering | None) -> Iterator[None]:
        """Each limit is a place for a write to fail: at the end of a file, or soon after it."""
        limit = None
        if tampering and (tampering.aims_at(tamper.SIZE_LIMIT) or tampering.only_counts):
            ends = {0, *_sizes(self._directory).values()}
            for candidate in sorted({end + more for end in ends for more in (0, 9)}):
                limit = candidate if tampering.strikes(tamper.SIZE_LIMIT) else limit
        if limit is None:
            yield
            return
        usual = resource.getrlimit(resource.RLIMIT_FSIZE)
        _limit_file_size(self._driver.family(), (limit, usual[1]))
        try:
            yield
        finally:
            _limit_file_size(self._driver.family() if self._driver.alive else [], usual)


def _limit_file_size(processes: list[int], limits: tuple[int, int]) -> None:
    for pid in processes:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, limits)


def _sizes(directory: Path | str) -> dict[str, int]:
    sizes: dict[str, int] = {}
    with contextlib.suppress(OSError), os.scandir(directory) as entries:  # they come and go
        for entry in entries:
            is_folder = entry.is_dir(follow_symlinks=False)
            sizes |= _sizes(entry.path) if is_folder else {entry.path: entry.stat().st_size}
    return sizes
