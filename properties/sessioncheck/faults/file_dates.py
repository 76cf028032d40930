"""Makes the dates of files follow a clock that has been moved, as Python's `os` shows them."""

import bisect
import contextlib
import functools
import os
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

#: Linux dates a file by this clock, which lags by up to a tick.
_COARSE_CLOCK = 5
_DATES = ("st_atime", "st_mtime", "st_ctime")
_BILLION = 10**9


class FileDates:
    def __init__(self, real_time_ns: Callable[[], int]) -> None:
        self._real_time_ns = real_time_ns
        #: From each real moment on, in nanoseconds, dates are so many seconds off.
        self._moments, self._offsets = [0], [0]
        self._originals = {
            name: getattr(os, name) for name in ("stat", "lstat", "fstat", "scandir")
        }
        for name, original in self._originals.items():
            wrap = self._scanning if name == "scandir" else self._shifting
            setattr(os, name, wrap(original))

    def move(self, seconds: int) -> None:
        moment = self._real_time_ns()
        self._moments.append(moment)
        self._offsets.append(self._offsets[-1] + seconds)
        while sys.platform == "linux" and time.clock_gettime_ns(_COARSE_CLOCK) <= moment:
            time.sleep(0.001)

    def close(self) -> None:
        for name, original in self._originals.items():
            setattr(os, name, original)

    def _shifted(self, found: os.stat_result) -> os.stat_result:
        fields = {name: getattr(found, name) for name in dir(found) if name.startswith("st_")}
        for name in _DATES:
            date = fields[f"{name}_ns"]
            # A date that lies ahead is one that the store has set itself, by the moved clock.
            if date <= self._real_time_ns():
                offset = self._offsets[max(bisect.bisect(self._moments, date) - 1, 0)]
                fields[name] += offset
                fields[f"{name}_ns"] += offset * _BILLION
        # The first seven fields of a `stat_result` come before its dates.
        whole = (*found[:7], *(fields[f"{name}_ns"] // _BILLION for name in _DATES))
        named = {n: v for n, v in fields.items() if n not in os.stat_result.__match_args__[:7]}
        return os.stat_result(whole, named)

    def _shifting(self, stat: Callable[..., os.stat_result]) -> Callable[..., os.stat_result]:
        @functools.wraps(stat)
        def shifting(*arguments: Any, **options: Any) -> os.stat_result:
            return self._shifted(stat(*arguments, **options))

        return shifting

    def _scanning(self, scandir: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *arguments, **options: _Scan(scandir(*arguments, **options), self._shifting)


class _Scan(contextlib.AbstractContextManager["_Scan"]):
    """Stands for what `os.scandir` gives."""

    def __init__(self, scan: Any, shifting: Callable[..., Any]) -> None:
        self.close, self._scan, self._shifting = scan.close, scan, shifting

    def __iter__(self) -> Iterator["_Entry"]:
        return self

    def __next__(self) -> "_Entry":
        entry = next(self._scan)
        return _Entry(entry, self._shifting(entry.stat))

    def __exit__(self, *exception: object) -> None:
        self.close()


class _Entry:
    def __init__(self, entry: "os.DirEntry[Any]", stat: Callable[..., Any]) -> None:
        self._entry, self.stat = entry, stat

    def __getattr__(self, name: str) -> Any:
        return getattr(self._entry, name)

    def __fspath__(self) -> Any:
        return self._entry.path
