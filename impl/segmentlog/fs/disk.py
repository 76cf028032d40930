"""Locks, and writes that are whole and durable."""

import contextlib
import errno
import fcntl
import os
import shutil
import stat
from collections.abc import Iterable

MISSING = (FileNotFoundError, NotADirectoryError)
_UNSUPPORTED = (errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY, errno.EINVAL)


def lock_directory(path: str, *, shared: bool = False) -> int:
    """Wait for the lock, and return it for `unlock`. Raises one of `MISSING`.

    Each call opens the directory anew, so threads exclude each other as processes do.
    """
    while True:
        lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        try:
            fcntl.flock(lock, fcntl.LOCK_SH if shared else fcntl.LOCK_EX)
            # The directory may have been deleted and made again while we waited.
            if os.fstat(lock).st_ino == os.stat(path).st_ino:
                return lock
        except BaseException:
            unlock(lock)
            raise
        unlock(lock)


def unlock(lock: int) -> None:
    try:
        # Closing would not be enough if another thread forked meanwhile.
        fcntl.flock(lock, fcntl.LOCK_UN)
    finally:
        os.close(lock)


def make_directory(path: str, *, sync: bool) -> None:
    """Create `path` and its missing parents. The caller syncs the entry of `path` itself."""
    parent = os.path.dirname(path)
    try:
        os.mkdir(path)
    except FileExistsError:
        with contextlib.suppress(FileNotFoundError):  # just deleted again: the caller retries
            if stat.S_ISREG(mode := os.lstat(path).st_mode) or stat.S_ISLNK(mode):
                raise
    except FileNotFoundError:
        make_directory(parent, sync=sync)
        if sync:
            sync_directory(os.path.dirname(parent))
        make_directory(path, sync=sync)


def sync_directory(path: str) -> None:
    fd = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
    try:
        sync_file(fd)
    finally:
        os.close(fd)


def sync_entries(path: str) -> None:
    """Make the name of a session's file durable, and the name of that session."""
    session = os.path.dirname(path)
    sync_directory(session)
    sync_directory(os.path.dirname(session))


def sync_file(fd: int) -> None:
    os.fsync(fd)
    if (flush_drive_cache := getattr(fcntl, "F_FULLFSYNC", None)) is not None:
        try:
            fcntl.fcntl(fd, flush_drive_cache)  # on macOS, fsync stops at the drive's cache
        except OSError as error:
            if error.errno not in _UNSUPPORTED:  # as on a network share, where fsync must do
                raise


def write_all(fd: int, data: bytes) -> None:
    while (written := os.write(fd, data)) < len(data):
        data = data[written:]


def append_whole(fd: int, size: int, data: bytes, *, sync: bool) -> None:
    """Add `data` to a file of `size` bytes, or leave the file as it was."""
    try:
        write_all(fd, data)
        if sync:
            sync_file(fd)
    except BaseException:
        with contextlib.suppress(OSError):  # what is left is a torn tail, or a whole entry
            os.ftruncate(fd, size)
        raise


def replace_file(path: str, chunks: Iterable[bytes], *, sync: bool, like: str = "") -> None:
    """Put a new file at `path` in one step. The caller holds the session's lock.

    It gets the owner and mode of the file `like`, or else of the file that it replaces.
    """
    temporary = path + ".tmp"
    fd = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        with contextlib.suppress(FileNotFoundError):
            _copy_access(os.stat(like or path), fd)
        for chunk in chunks:
            write_all(fd, chunk)
        if sync:
            sync_file(fd)
        os.replace(temporary, path)
    except BaseException:
        with contextlib.suppress(OSError):
            os.unlink(temporary)
        raise
    finally:
        os.close(fd)
    if sync:
        sync_entries(path)


def remove_directory(path: str, *, sync: bool) -> bool:
    """Remove a session's directory in one step, by renaming it first. Says if it existed."""
    root, name = os.path.split(path)
    tombstone = os.path.join(root, f".{name}.deleted")
    _clear_leftover(tombstone, sync=sync)
    try:
        lock = lock_directory(path)
    except MISSING:
        return False
    try:
        _clear_leftover(tombstone, sync=sync)  # of a deletion that ended while we waited
        os.rename(path, tombstone)
        _clear(tombstone, sync=sync)
    finally:
        unlock(lock)
    return True


def _clear_leftover(tombstone: str, *, sync: bool) -> None:
    try:
        lock = lock_directory(tombstone)
    except MISSING:
        return
    try:
        _clear(tombstone, sync=sync)
    finally:
        unlock(lock)


def _clear(tombstone: str, *, sync: bool) -> None:
    if sync:
        # Or a power cut could bring the session back with some of its files gone.
        sync_directory(os.path.dirname(tombstone))
    if os.path.islink(tombstone):
        os.unlink(tombstone)
    else:
        shutil.rmtree(tombstone)


def _copy_access(original: os.stat_result, fd: int) -> None:
    os.fchmod(fd, stat.S_IMODE(original.st_mode))
    with contextlib.suppress(PermissionError):
        os.fchown(fd, original.st_uid, original.st_gid)
