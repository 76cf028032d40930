"""Folders that do not outlast the process that made them, however it ends."""

import contextlib
import fcntl
import functools
import os
import secrets
import shutil
import stat
import tempfile
from pathlib import Path

from sessioncheck.world.processes import REMOVE, Janitor

#: A file in each folder, locked for as long as a process of its run lives.
IN_USE = ".in-use"
_PREFIX = "sessioncheck-"

_owned: dict[str, contextlib.ExitStack] = {}


def make(parent: str | None = None, *, before_removal: str = ":") -> str:
    """If this process is killed, `before_removal` runs in a shell, with the folder as `$1`."""
    parent = os.path.realpath(parent or tempfile.gettempdir())
    _sweep(parent)
    folder = f"{parent}/{_PREFIX}{secrets.token_hex(6)}"
    with contextlib.ExitStack() as undo:
        # First in and last out, so that the folder is at no moment without it.
        undo.callback(Janitor(f"{before_removal}; {REMOVE}", folder).dismiss)
        os.mkdir(folder, 0o700)
        undo.callback(_erase, folder)
        lock = os.open(f"{folder}/{IN_USE}.new", os.O_CREAT | os.O_RDWR, 0o600)
        undo.callback(os.close, lock)
        with contextlib.suppress(OSError):  # where there are no locks, nothing is swept either
            fcntl.flock(lock, fcntl.LOCK_EX)
        os.rename(f"{folder}/{IN_USE}.new", f"{folder}/{IN_USE}")
        _owned[folder] = undo.pop_all()
    return folder


def remove(folder: str) -> None:
    _owned.pop(folder).close()


@functools.cache
def _sweep(parent: str) -> None:
    """Removes what is left of runs whose janitors were killed with them, as in a container."""
    for marker in Path(parent).glob(f"{_PREFIX}*/{IN_USE}"):
        with contextlib.suppress(OSError):
            if marker.lstat().st_uid == os.geteuid() and not marker.parent.is_symlink():
                with marker.open("r+b") as lock:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    _erase(str(marker.parent))


def _erase(folder: str) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    if os.path.exists(folder):  # a store may have taken away its own right to a directory
        for above, names, _ in os.walk(folder):
            for path in (Path(above, name) for name in names):
                with contextlib.suppress(OSError):
                    if not path.is_symlink():
                        path.chmod(stat.S_IRWXU)
        shutil.rmtree(folder, ignore_errors=True)
