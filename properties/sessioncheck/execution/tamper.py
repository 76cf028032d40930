"""Counts the file-system calls of one operation, and makes one of them fail."""

import errno
import os
from collections import Counter
from collections.abc import Callable

from sessioncheck.compare import Json

#: What each kind of call can be made to do. `stat` is left alone: the standard library itself
#: takes its failure to mean that the file is missing.
ERRORS = {
    "open": ("EIO",),
    "create": ("ENOSPC",),
    "read": ("EIO",),
    "list": ("EIO",),
    "write": ("ENOSPC", "EIO", "short", "short+ENOSPC"),
    "fsync": ("EIO",),
    "truncate": ("EIO",),
    "rename": ("EIO",),
    "link": ("ENOSPC",),
    "mkdir": ("ENOSPC",),
    "unlink": ("EIO",),
}


class Tampering:
    """`short+X` takes half of a write and does X at the next call; a full disk stays full."""

    def __init__(self, fault: Json, die: Callable[[], None] | None = None) -> None:
        self.calls: list[str] = []
        self.fired = False
        self._fault = fault or {}
        self._die = die
        self._counts: Counter[str] = Counter()

    def before(self, call: str, size: int) -> int:
        self.calls.append(call)
        self._counts[call] += 1
        error = self._fault.get("error", "")
        if self.fired:
            if error.endswith("SIGKILL") or (error.endswith("ENOSPC") and call == "write"):
                self._fail(error.removeprefix("short+"))
        elif (call, self._counts[call]) == (self._fault.get("call"), self._fault.get("nth")):
            self.fired = True
            if error.startswith("short"):
                return (size + 1) // 2
            self._fail(error)
        return size

    def _fail(self, error: str) -> None:
        if error != "SIGKILL":
            code = getattr(errno, error)
            raise OSError(code, os.strerror(code))
        if self._die:
            self._die()
