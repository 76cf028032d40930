"""Counts what a store holds open, for as long as that grows with the number of its calls."""

import contextlib
import gc
from collections import Counter

import psutil

from sessioncheck.core.records import Held
from sessioncheck.core.steps import GROWTH_CALLS

#: The first count comes after so many calls, once pools have opened, and the others so far apart.
_WARM_UP, _WINDOW = 10, 20


class Growth:
    def __init__(self, *, with_drivers: bool) -> None:
        self._with_drivers = with_drivers
        self._first: Counter[str] = Counter()
        self._latest: Counter[str] = Counter()
        self._calls = 0

    def may_go_on(self) -> bool:
        """Told of each call. False once a stretch of calls has left nothing more open."""
        self._calls += 1
        if self._calls == _WARM_UP:
            self._first = self._latest = self._count()
        if self._calls <= _WARM_UP or (self._calls - _WARM_UP) % _WINDOW:
            return True
        now = self._count()
        self._latest = Counter(
            {kind: now[kind] for kind in now - self._latest if kind in self._latest}
        )
        return bool(self._latest)

    def held(self) -> Held:
        has_grown = self._calls >= GROWTH_CALLS
        return Held(_WARM_UP, self._first, self._calls, self._latest if has_grown else Counter())

    def _count(self) -> Counter[str]:
        gc.collect()  # what a collection closes is no leak
        own, counts = psutil.Process(), Counter[str]()
        for process in [own, *(own.children(recursive=True) if self._with_drivers else ())]:
            with contextlib.suppress(psutil.Error):
                counts["open files and connections"] += process.num_fds()
                counts["threads"] += process.num_threads()
        return counts
