"""What a handle remembers about files it has used, so that appends do not read them."""

import contextlib
import os
from typing import Any

from segmentlog.fs.logfile import LogFile

_MAX_FILES = 64


class FileMemo:
    """Facts about one file. It is kept open, so that no other file can take its inode number."""

    fd = -1

    def __init__(self, log: LogFile, can_append: bool) -> None:
        self.fd = os.dup(log.fd)
        self.can_append = can_append
        self.inode = log.status.st_ino
        #: Whether this handle has made the file's name durable.
        self.name_synced = False
        self._counted: tuple[tuple[int, int, int], int] | None = None

    def count(self, status: os.stat_result) -> int | None:
        """The entry count, unless the file has changed since it was noted."""
        counted = self._counted
        return counted[1] if counted and counted[0] == _stamp(status) else None

    def note_count(self, status: os.stat_result, count: int) -> None:
        """Only for a file that ends in a line feed: from there, any write makes it larger."""
        self._counted = (_stamp(status), count)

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
            count, memo = memo.count(log.status), FileMemo(log, appending)
            if count is not None:
                memo.note_count(log.status, count)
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


def _stamp(status: os.stat_result) -> tuple[int, int, int]:
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns
