"""A time of day that a script can stop and move."""

import ctypes
import datetime
import gc
import time
from collections.abc import Sequence
from typing import Any


class Clock:
    """The time that `time` and `datetime` give. It is made before the store is imported."""

    def __init__(self, *followers: Any) -> None:
        """Each of the `followers` is told of a move."""
        self.real, self.offset, self.followers = time.time_ns, 0, followers
        self.stopped_at: int | None = None
        self.latest, self.moved_at, self.readings = 0, 0.0, 0
        time.time_ns, time.time = self.now, lambda: self.now() / 1e9
        for name in ("gmtime", "localtime"):
            real = getattr(time, name)
            setattr(time, name, lambda at=None, real=real: real(time.time() if at is None else at))
        methods: Sequence[dict[str, Any]] = gc.get_referents(vars(datetime.datetime))
        methods[0]["now"] = classmethod(lambda kind, tz=None: kind.fromtimestamp(time.time(), tz))
        methods[0]["utcnow"] = classmethod(lambda kind: kind.now(datetime.UTC).replace(tzinfo=None))
        ctypes.pythonapi.PyType_Modified(ctypes.py_object(datetime.datetime))

    def now(self) -> int:
        """If a store keeps waiting for it to pass a time that it has seen, it catches up."""
        self.readings += 1
        if self.latest and self.readings > 200 and time.monotonic() > self.moved_at + 2:
            self.offset = max(self.offset, self.latest - self.real())
            self.stopped_at, self.latest = None, 0
        return self.stopped_at or self.real() + self.offset

    def stop(self) -> None:
        self.stopped_at = self.leave()

    def move(self, seconds: int) -> None:
        self.offset, self.stopped_at = self.leave() + seconds * 10**9 - self.real(), None
        for follower in self.followers:
            follower.move(seconds)

    def leave(self) -> int:
        now = self.now()
        self.latest, self.moved_at, self.readings = max(self.latest, now), time.monotonic(), 0
        return now
