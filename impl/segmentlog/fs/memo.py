"""What a handle remembers about files it has used, so that appends do not read them."""

import contextlib
import os
from typing import Any, NamedTuple

from segmentlog.fs.logfile import LogFile

_MAX_FILES = 64
_ENDING_BYTES = 2**10


class Counted(NamedTuple):
    """A file that ended in a line feed: from there, any write makes it larger."""

    stamp: tuple[int, int, int]
    entries: int
    #: Its last bytes. A program that rewrites the file in place would have moved or changed them.
    ending: bytes


class FileMemo:
    """Facts about one file. It is kept open, so that no other file can take its inode number."""

    fd = -1

    def __init__(self, log: LogFile, can_append: bool) -> None:
        self.fd = os.dup(log.fd)
        self.can_append = can_append
        self.inode = log.status.st_ino
        #: Whether this handle has made the file's name durable.
        self.name_synced = False
        self.counted: Counted | None = None

    def unchanged(self, status: os.stat_result) -> Counted | None:
        """What was counted, unless the file has changed since."""
        counted = self.counted
        return counted if counted and counted.stamp == _stamp(status) else None

    def count(self, log: LogFile) -> int:
        """Of a file that has only been appended to, it reads just the new lines."""
        if counted := self.unchanged(log.status):
            return counted.entries
        counted, start, entries = self.counted, 0, 0
        if (
            counted
            and (size := counted.stamp[0]) < log.end
            and _ending(log, size) == counted.ending
        ):
            start, entries = size, counted.entries
        entries += log.count(start)
        if log.terminated:
            self.counted = Counted(_stamp(log.status), entries, _ending(log, log.end))
        return entries

    def note_append(self, before: Counted, line: bytes) -> None:
        with contextlib.suppress(OSError):  # the entry is stored; only the memo is lost
            ending = (before.ending + line[-_ENDING_BYTES:])[-_ENDING_BYTES:]
            self.counted = Counted(_stamp(os.fstat(self.fd)), before.entries + 1, ending)

    def __del__(self, close: Any = os.close) -> None:  # `os` may be gone at shutdown
        if self.fd >= 0:
            close(self.fd)


class Memos:
    """Safe without a lock: losing a memo to a race costs time, and nothing else."""

    def __init__(self) -> None:
        self._by_path: dict[str, FileMemo] = {}

    def known(self, path: str) -> FileMemo | None:
        """The memo of the file that was last seen at `path`."""
        return self._by_path.get(path)

    def of(self, log: LogFile, *, appending: bool = False) -> FileMemo:
        memo = self._by_path.pop(log.path, None)
        if memo is None or memo.inode != log.status.st_ino:
            memo = FileMemo(log, appending)
        elif appending and not memo.can_append:
            counted, memo = memo.counted, FileMemo(log, appending)
            memo.counted = counted
        self._by_path[log.path] = memo
        if len(self._by_path) > _MAX_FILES:
            with contextlib.suppress(IndexError):
                self._by_path.pop(list(self._by_path)[0], None)  # noqa: RUF015 (atomic, unlike iter)
        return memo

    def forget(self, prefix: str = "") -> None:
        for path in list(self._by_path):
            if path.startswith(prefix):
                self._by_path.pop(path, None)

    def __reduce__(self) -> tuple[type["Memos"], tuple[()]]:
        return Memos, ()  # descriptors mean nothing in a copy or another process


def _ending(log: LogFile, size: int) -> bytes:
    return b"".join(log.chunks(max(size - _ENDING_BYTES, 0), size))


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
