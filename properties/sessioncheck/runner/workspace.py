"""What the cases of one worker share."""

import contextlib
import itertools
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path

from sessioncheck.core.names import CaseNames
from sessioncheck.core.records import Tree
from sessioncheck.runner.remote import Processes
from sessioncheck.runner.store import CaseDirectory, Store
from sessioncheck.world import scratch as folders
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.recorder import read_tree

_MEMORY_DISK = "/dev/shm"


class Workspace:
    def __init__(self, store: Store, scratch: str, *, keeps: bool = False) -> None:
        self.store = store
        #: Whether each result is to hold what its case has left on the disk.
        self.keeps = keeps
        self.scratch = scratch
        self.heartbeat = heartbeat_in(scratch)
        self.processes = Processes(store, self.heartbeat)
        self._nonces = itertools.count(secrets.randbits(40))
        self.temporary = f"{scratch}/tmp"
        os.makedirs(self.temporary, exist_ok=True)

    @contextlib.contextmanager
    def new_directory(self, like: CaseDirectory | None = None) -> Iterator[CaseDirectory]:
        """A new, empty one. Its name is unique or, with `like`, that of the one it is a copy of."""
        nonce = next(self._nonces)
        top = Path(f"{self.scratch}/case{nonce:011x}")
        path = top / like.path.name if like else top
        os.makedirs(path)
        target = self.store.target
        url = target.server.url if target.server else None
        names = CaseNames(like.names.changes if like else ())
        try:
            yield CaseDirectory(
                path, like.nonce if like else nonce, self.heartbeat.beat, url, names
            )
        finally:
            if like is None:
                self.heartbeat.beat()
                target.clean_up(path)
            shutil.rmtree(top, ignore_errors=True)
            target.discard(path)

    def left_in(self, directory: CaseDirectory) -> Tree | None:
        return read_tree(str(directory.path)) if self.keeps else None


def heartbeat_in(scratch: str) -> Heartbeat:
    return Heartbeat(f"{scratch}/heartbeat")


def make_scratch(room: int) -> str:
    """In memory where that is possible, since crashes are simulated and a real fsync is slow."""
    in_memory = (
        "TMPDIR" not in os.environ
        and os.access(_MEMORY_DISK, os.W_OK)
        and shutil.disk_usage(_MEMORY_DISK).free > room
    )
    return folders.make(_MEMORY_DISK if in_memory else None)


def remove_scratch(scratch: str) -> None:
    """In the process that made it."""
    folders.remove(scratch)
