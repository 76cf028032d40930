"""What processes have read and written, as Linux counts it: cached or not, but not by `mmap`."""

import contextlib
import os

import psutil

from sessioncheck.core.costs import Usage

_MAX_BYTES = 4096


class IoCounts:
    """Of this process, and of those that it has started so far. All zero without a `/proc`."""

    def __init__(self) -> None:
        self._children = {child.pid: Usage() for child in psutil.Process().children(recursive=True)}
        #: Looking at the counts is a read too.
        self._looking = Usage()

    def own(self) -> Usage:
        looking = self._looking
        return (self._look(os.getpid()) or looking).minus(looking)

    def of_children(self) -> Usage:
        total = Usage()
        for pid, last in self._children.items():
            self._children[pid] = self._look(pid) or last
            total = total.plus(self._children[pid])
        return total

    def _look(self, pid: int) -> Usage | None:
        with contextlib.suppress(OSError), open(f"/proc/{pid}/io", "rb", buffering=0) as file:
            text = file.read(_MAX_BYTES)
            self._looking = self._looking.plus(Usage(0, len(text), 1))
            count = {name: int(n) for name, n in map(str.split, text.decode().splitlines())}
            return Usage(count["wchar:"], count["rchar:"], count["syscr:"] + count["syscw:"])
        return None
