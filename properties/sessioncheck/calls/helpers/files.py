"""Faults at the file calls that Python code makes."""

import builtins
import errno
import io
import os
import signal
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sessioncheck.calls.helpers.fault import Fault
from sessioncheck.world.crashes import tears

FILE_CALLS = {
    "read": ("read", "pread"),
    "list": ("listdir", "scandir"),
    "fsync": ("fsync", "fdatasync"),
    "truncate": ("truncate", "ftruncate"),
    "rename": ("rename", "replace"),
    "unlink": ("unlink", "remove", "rmdir"),
    "link": ("link",),
    "mkdir": ("mkdir",),
}


class FileFault(Fault):
    """Fails a call on the directory's files. A short write takes half, and a full disk stays full.

    It replaces `open` and the functions of `os`, so it is made before the store is imported.
    """

    def __init__(self, call: str, error: str) -> None:
        super().__init__()
        self.call, self.error, self.directory = call, error, ""
        self.inodes: set[tuple[int, int]] = set()
        for kind, names in FILE_CALLS.items():
            for name in (name for name in names if hasattr(os, name)):
                setattr(os, name, self.watched(kind, getattr(os, name)))
        self.os_open, self.io_open = os.open, io.open
        os.open, os.write, os.pwrite = self.open, self.writing(os.write), self.writing(os.pwrite)
        os.writev = self.writev
        builtins.open = io.open = self.open_file

    def prepare(self, directory: Path) -> None:
        self.directory = str(directory)

    def covers(self, where: Any) -> bool:
        if not self.directory or where is None:
            return False
        if isinstance(where, int) or hasattr(where, "fileno"):
            return os.fstat(where if isinstance(where, int) else where.fileno())[1:3] in self.inodes
        return os.fsdecode(os.path.abspath(where)).startswith(self.directory)

    def reach(self, call: str) -> None:
        if call == self.call and self.is_due():
            self.fail()

    def fail(self) -> None:
        code = getattr(errno, self.error.removeprefix("short+"))
        raise OSError(code, os.strerror(code))

    def write(self, data: bytes, write: Callable[[bytes], int]) -> int:
        if self.is_on.value and self.has_struck() and self.error.endswith("ENOSPC"):
            self.fail()
        if not self.error.startswith("short"):
            self.reach("write")
        elif self.is_due():
            data = data[: (len(data) + 1) // 2]
        return write(data)

    def writev(self, fd: int, buffers: Any) -> int:
        return os.write(fd, b"".join(buffers))

    def watched(self, call: str, real: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*arguments: Any, **options: Any) -> Any:
            if any(map(self.covers, [*arguments[:1], *map(options.get, ("dir_fd", "src_dir_fd"))])):
                self.reach(call)
            return real(*arguments, **options)

        return watched

    def writing(self, real: Callable[..., int]) -> Callable[..., int]:
        def writing(fd: int, data: Any, *offset: int) -> int:
            if not self.covers(fd):
                return real(fd, data, *offset)
            return self.write(bytes(data), lambda part: real(fd, part, *offset))

        return writing

    def open(self, path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
        if not self.covers(path) and not self.covers(dir_fd):
            return self.os_open(path, flags, mode, dir_fd=dir_fd)
        creates = flags & os.O_CREAT and not os.access(path, os.F_OK, dir_fd=dir_fd)
        self.reach("create" if creates or flags & os.O_TRUNC else "open")
        fd = self.os_open(path, flags, mode, dir_fd=dir_fd)
        self.inodes.add(os.fstat(fd)[1:3])
        return fd

    def open_file(self, file: Any, mode: str = "r", *arguments: Any, **options: Any) -> Any:
        """As `open`, with Python's own buffering above a raw file that goes through `os`."""
        if not self.covers(file):
            return self.io_open(file, mode, *arguments, **options)
        names = ("buffering", "encoding", "errors", "newline", "closefd", "opener")
        options |= zip(names, arguments, strict=False)
        opener = options.pop("opener", None) or (lambda path, flags: os.open(path, flags, 0o666))
        raw = _RawFile(file, mode.replace("t", ""), options.pop("closefd", True), opener)
        if (buffering := options.pop("buffering", -1)) == 0:
            return raw
        layer = io.BufferedReader if "r" in mode else io.BufferedWriter
        buffered: Any = (io.BufferedRandom if "+" in mode else layer)(raw)
        if "b" in mode:
            return buffered
        return io.TextIOWrapper(buffered, line_buffering=buffering == 1, **options)


class _RawFile(io.FileIO):
    def write(self, data: Any) -> int:
        return os.write(self.fileno(), data)

    def read(self, size: int | None = -1) -> bytes:
        return self.readall() if size is None or size < 0 else os.read(self.fileno(), size)

    def readall(self) -> bytes:
        return b"".join(iter(lambda: self.read(2**20), b""))

    def readinto(self, buffer: Any) -> int:
        data = self.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)

    def truncate(self, size: int | None = None) -> int:
        os.ftruncate(self.fileno(), size := self.tell() if size is None else size)
        return size


class FileKill(FileFault):
    """A real SIGKILL before a call that changes the disk, or partway through a write."""

    def __init__(self) -> None:
        super().__init__("", "")

    def reach(self, call: str) -> None:
        if call not in ("open", "read", "list") and self.is_due():
            os.kill(os.getpid(), signal.SIGKILL)

    def write(self, data: bytes, write: Callable[[bytes], int]) -> int:
        for size in (0, *tears(data)):
            if self.is_due():
                write(data[:size])
                os.kill(os.getpid(), signal.SIGKILL)
        return write(data)
