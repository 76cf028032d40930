"""Stands between Python code and the file system, so that a store needs no hooks of its own.

`install` replaces the functions of `os`, and `open`, for the life of the process. Calls outside
the watched directory pass straight through. Each one inside is a scheduling point, may be made
to fail, and is told to the recorder.
"""

import builtins
import errno
import fcntl
import io
import os
import posix
import sys
from collections.abc import Callable
from typing import Any

from sessioncheck.world import locks, sql, tamper
from sessioncheck.world.rebind import rebind
from sessioncheck.world.recorder import Recorder
from sessioncheck.world.syscalls import tracing

_real_open, _real_fcntl = io.open, fcntl.fcntl
#: On macOS, the command that syncs a file through the drive's own cache.
_FULL_SYNC: int | None = getattr(fcntl, "F_FULLFSYNC", None)
_MAX_BUFFER_SIZE = 8 * 2**20


class Watch:
    """What the current case wants to know and do."""

    def __init__(self) -> None:
        self.root: str | None = None
        self.recorder: Recorder | None = None
        self.paths: dict[int, str] = {}


watch = Watch()


class InterposedRecorder(Recorder):
    """Is told of the calls, in place of any earlier recorder, until it is closed."""

    def __init__(self, directory: str, temporary: str) -> None:
        super().__init__(directory, temporary)
        self._earlier, watch.recorder = watch.recorder, self

    def close(self) -> None:
        watch.recorder = self._earlier


def install(root: str) -> None:
    """Watch everything under `root`."""
    if watch.root is None:
        replacements: dict[Any, Any] = {
            getattr(posix, name): replacement
            for name, replacement in _REPLACEMENTS.items()
            if hasattr(posix, name)
        }
        replacements |= {_real_open: _open_file} | locks.REPLACEMENTS | sql.REPLACEMENTS
        if _FULL_SYNC is not None:
            replacements[_real_fcntl] = _fcntl
        rebind(replacements, locks.adopt)
        builtins.open = _open_file
        locks.install()
    watch.root = root


def _watched(where: Any, dir_fd: int | None = None) -> str | None:
    """The path of a file or descriptor, if it is under the root."""
    if isinstance(where, int):
        return watch.paths.get(where)
    try:
        path = os.fsdecode(where)
    except TypeError:
        return None
    if not path.startswith("/"):
        base = os.getcwd() if dir_fd is None else watch.paths.get(dir_fd, "/")
        path = os.path.normpath(os.path.join(base, path))
    return path if watch.root is not None and path.startswith(watch.root) else None


def _before(call: str, size: int = 0) -> int:
    locks.pause(locks.POINT, call)
    tampering = tamper.current()
    return tampering.before(call, size) if tampering else size


def _open(path: Any, flags: int, mode: int = 0o777, *, dir_fd: int | None = None) -> int:
    full = _watched(path, dir_fd)
    if full is None:
        fd = posix.open(path, flags, mode, dir_fd=dir_fd)
        watch.paths.pop(fd, None)
        return fd
    creates = flags & os.O_CREAT and not posix.access(path, os.F_OK, dir_fd=dir_fd)
    _before("create" if creates or flags & os.O_TRUNC else "open")
    fd = posix.open(path, flags, mode, dir_fd=dir_fd)
    watch.paths[fd] = full
    if watch.recorder:
        watch.recorder.opened(fd, path, dir_fd, flags)
    return fd


def _close(fd: int, close: Callable[[int], None] = posix.close) -> None:
    if fd in watch.paths and not locks.holds_file_lock(fd):
        locks.pause(locks.POINT, "close")
    watch.paths.pop(fd, None)
    close(fd)
    locks.closed(fd)


def _dup(fd: int) -> int:
    copy = posix.dup(fd)
    if fd in watch.paths:
        watch.paths[copy] = watch.paths[fd]
    return copy


def _write(fd: int, data: Any) -> int:
    if fd not in watch.paths:
        return posix.write(fd, data)
    return _pwrite(fd, data, None)


def _writev(fd: int, buffers: Any) -> int:
    if fd not in watch.paths:
        return posix.writev(fd, buffers)
    return _pwrite(fd, b"".join(buffers), None)


def _pwrite(fd: int, data: Any, offset: int | None) -> int:
    if fd in watch.paths:
        data = bytes(memoryview(data))
        data = data[: _before("write", len(data))]
    written = posix.write(fd, data) if offset is None else posix.pwrite(fd, data, offset)
    if watch.recorder and fd in watch.paths:
        watch.recorder.wrote(fd, data[:written], offset)
    return written


def _sendfile(out_fd: int, *arguments: Any, **options: Any) -> int:
    if out_fd in watch.paths:
        raise OSError(errno.ENOTSOCK, os.strerror(errno.ENOTSOCK))  # `shutil` then uses `write`
    return posix.sendfile(out_fd, *arguments, **options)


def _observed(function: str, call: str) -> Callable[..., Any]:
    """Replaces a function that changes nothing, and whose first argument names the file."""
    real = getattr(posix, function)

    def observed(*arguments: Any, **options: Any) -> Any:
        if _watched(arguments[0] if arguments else options.get("path"), options.get("dir_fd")):
            _before(call)
        return real(*arguments, **options)

    return observed


def _changing(function: str, call: str) -> Callable[..., Any]:
    """Replaces a function whose effect the recorder's method `call` notes."""
    real = getattr(posix, function)

    def changing(*arguments: Any, **options: Any) -> Any:
        where = arguments[0] if arguments else options.get("path")
        if not _watched(where, options.get("dir_fd")):
            return real(*arguments, **options)
        _before(call)
        result = real(*arguments, **options)
        if watch.recorder:
            getattr(watch.recorder, call)(where, options.get("dir_fd"))
        return result

    return changing


def _naming(function: str, call: str) -> Callable[..., Any]:
    """Replaces a function that gives a file a second name."""
    real = getattr(posix, function)

    def naming(src: Any, dst: Any, **options: Any) -> None:
        source, target = (src, options.get("src_dir_fd")), (dst, options.get("dst_dir_fd"))
        watched = _watched(*source) or _watched(*target)
        if watched:
            _before(call)
        real(src, dst, **options)
        if watched and watch.recorder:
            watch.recorder.named(target, leaving=source if call == "rename" else None)

    return naming


def _syncing(real: Callable[..., Any]) -> Callable[..., Any]:
    """Crashes are simulated, so a real sync only costs time. A tracer has to see it, though."""

    def syncing(fd: Any) -> Any:
        number = fd.fileno() if hasattr(fd, "fileno") else fd
        if number not in watch.paths:
            return real(fd)
        _before("fsync")
        if tracing.is_active():
            real(fd)
        if watch.recorder:
            watch.recorder.fsync(number, None)

    return syncing


def _fcntl(fd: Any, command: int, *argument: Any) -> Any:
    if command != _FULL_SYNC:
        return _real_fcntl(fd, command, *argument)
    return _syncing(lambda fd: _real_fcntl(fd, command, *argument))(fd) or 0


def _sync() -> None:
    if tracing.is_active():
        posix.sync()
    if watch.recorder:
        watch.recorder.sync_everything()


_REPLACEMENTS: dict[str, Callable[..., Any]] = {
    "open": _open,
    "close": _close,
    "dup": _dup,
    "write": _write,
    "pwrite": _pwrite,
    "writev": _writev,
    "sendfile": _sendfile,
    "sync": _sync,
    **{name: _observed(name, "read") for name in ("read", "pread")},
    **{name: _observed(name, "stat") for name in ("stat", "lstat", "fstat", "access", "lseek")},
    **{name: _observed(name, "list") for name in ("listdir", "scandir")},
    "fsync": _syncing(posix.fsync),
    "fdatasync": _syncing(getattr(posix, "fdatasync", posix.fsync)),
    **{name: _changing(name, "truncate") for name in ("truncate", "ftruncate")},
    **{name: _changing(name, "unlink") for name in ("unlink", "remove", "rmdir")},
    "mkdir": _changing("mkdir", "mkdir"),
    **{name: _naming(name, "rename") for name in ("rename", "replace")},
    "link": _naming("link", "link"),
}


class _WatchedFile(io.FileIO):
    """The raw layer under `open()`. Python's own buffering above it decides what is one write."""

    def write(self, data: Any) -> int:
        return _write(self.fileno(), data) if self.writable() else super().write(data)

    def readinto(self, buffer: Any) -> int:
        _before("read")
        return super().readinto(buffer) or 0

    def readall(self) -> bytes:
        _before("read")
        return super().readall()

    def read(self, size: int | None = -1) -> bytes:
        _before("read")
        return super().read(size) or b""

    def truncate(self, size: int | None = None) -> int:
        size = self.tell() if size is None else size
        _REPLACEMENTS["ftruncate"](self.fileno(), size)
        return size

    def close(self) -> None:
        if not self.closed and self.closefd:
            _close(self.fileno(), lambda fd: io.FileIO.close(self))
        super().close()


def _buffer_size(file: io.FileIO) -> int:
    """The one that the real `open` would choose."""
    block = posix.fstat(file.fileno()).st_blksize
    if sys.version_info >= (3, 14):
        return max(min(block, _MAX_BUFFER_SIZE), io.DEFAULT_BUFFER_SIZE)
    return block if block > 1 else io.DEFAULT_BUFFER_SIZE


def _open_file(
    file: Any,
    mode: str = "r",
    buffering: int = -1,
    encoding: str | None = None,
    errors: str | None = None,
    newline: str | None = None,
    closefd: bool = True,
    opener: Callable[[Any, int], int] | None = None,
) -> Any:
    if not _watched(file):
        return _real_open(file, mode, buffering, encoding, errors, newline, closefd, opener)
    raw = _WatchedFile(
        file if isinstance(file, int) else os.fspath(file),
        mode.replace("t", ""),
        closefd,
        opener or (lambda path, flags: _open(path, flags, 0o666)),
    )
    if buffering == 0:
        return raw
    layer = io.BufferedRandom if "+" in mode else io.BufferedReader if "r" in mode else None
    buffered = (layer or io.BufferedWriter)(raw, buffering if buffering > 1 else _buffer_size(raw))
    if "b" in mode:
        return buffered
    text = io.TextIOWrapper(buffered, encoding, errors, newline, line_buffering=buffering == 1)
    text.mode = mode  # type: ignore[misc]
    return text
