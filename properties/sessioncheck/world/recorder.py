"""Turns a store's file-system calls into the changes of `disk`."""

import fcntl
import io
import os
import posix
import stat
import time
from collections.abc import Iterator
from typing import Any, NamedTuple, TypeAlias

from sessioncheck.core.places import Place
from sessioncheck.world import disk, whereabouts
from sessioncheck.world.disk import Change, Name, Resize, Sync, Tree, Write

#: A path, and the descriptor of the directory that it is relative to.
_Where: TypeAlias = tuple[Any, int | None]


class Recorded(NamedTuple):
    changes: list[Change]
    #: When each was made, by `time.monotonic_ns`.
    times: list[int]
    places: list[Place | None]


class Recorder:
    """Its methods are called after the real call has succeeded, and use only real calls."""

    def __init__(self, directory: str, temporary: str) -> None:
        self.changes: list[Change] = []
        self._times: list[int] = []
        self._places: list[Place | None] = []
        self._directory = directory
        self._temporary = temporary
        self._nodes: dict[int, int] = {}
        self._entries: dict[tuple[int, str], int] = {}
        self._count = 0
        self.start_again()

    def start_again(self) -> None:
        """Take what is on disk now as given, and as durable."""
        self.changes, self._times, self._nodes, self._entries, self._count = [], [], {}, {}, 0
        self._places = []
        self._new_node(posix.stat(self._directory))
        # Files are often made in the temporary directory, and then moved into the store.
        self._new_node(posix.stat(self._temporary))
        for path, content in read_tree(self._directory):
            node = self._created((f"{self._directory}/{path}", None))
            if content and node is not None:
                self._add(Write(node, 0, content))
        self.sync_everything()

    def unaccounted(self) -> str | None:
        """A path at which the real disk is not what the recorded changes make of it."""
        return first_mismatch(disk.build(self.changes), read_tree(self._directory))

    def so_far(self) -> Recorded:
        return Recorded(list(self.changes), list(self._times), list(self._places))

    def covers(self, path: str) -> bool:
        return f"{path}/".startswith((f"{self._directory}/", f"{self._temporary}/"))

    def made_nameless(self, file: str) -> None:
        self._new_node(posix.stat(file))

    def opened(self, file: int | str, path: Any, dir_fd: int | None, flags: int) -> None:
        if flags & os.O_CREAT and self._entry((path, dir_fd)) not in self._entries:
            self._created((path, dir_fd))
        elif flags & os.O_TRUNC:
            self.truncate(file, None)

    def wrote(self, fd: int, data: bytes, offset: int | None) -> None:
        if self._node((fd, None)) is None:
            return
        flags = fcntl.fcntl(fd, fcntl.F_GETFL)
        if flags & os.O_APPEND:
            offset = posix.fstat(fd).st_size - len(data)
        elif offset is None:
            offset = posix.lseek(fd, 0, os.SEEK_CUR) - len(data)
        self.wrote_at(fd, data, offset, flags)

    def wrote_at(self, file: int | str, data: bytes, offset: int, flags: int) -> None:
        if data and (node := self._node((file, None))) is not None:
            self._add(Write(node, offset, data))
            if flags & os.O_DSYNC:
                self._add(Sync(node, only=range(offset, offset + len(data))))

    def truncate(self, where: Any, dir_fd: int | None) -> None:
        if (node := self._node((where, dir_fd))) is not None:
            self._add(Resize(node, posix.stat(where).st_size))

    def fsync(self, file: int | str, dir_fd: None) -> None:
        if (node := self._node((file, None))) is not None:
            self._add(Sync(node))

    def sync_everything(self) -> None:
        self._add(Sync(None))

    def mkdir(self, path: Any, dir_fd: int | None) -> None:
        self._created((path, dir_fd))

    def unlink(self, path: Any, dir_fd: int | None) -> None:
        if entry := self._entry((path, dir_fd)):
            self._entries.pop(entry, None)
            self._add(Name(*entry, None))

    def named(self, target: _Where, leaving: _Where | None) -> None:
        entry, old = self._entry(target), leaving and self._entry(leaving)
        status = posix.lstat(target[0], dir_fd=target[1])
        if entry is None or status.st_ino not in self._nodes:
            return self.unlink(*leaving) if leaving else None
        if old:
            self._entries.pop(old, None)
        node = self._entries[entry] = self._nodes[status.st_ino]
        self._add(Name(*entry, node, stat.S_ISDIR(status.st_mode), old))

    def _add(self, change: Change) -> None:
        self.changes.append(change)
        self._times.append(time.monotonic_ns())
        self._places.append(whereabouts.place(""))

    def _created(self, where: _Where) -> int | None:
        if (entry := self._entry(where)) is None:
            return None
        status = posix.lstat(where[0], dir_fd=where[1])
        node = self._entries[entry] = self._new_node(status)
        self._add(Name(*entry, node, stat.S_ISDIR(status.st_mode)))
        return node

    def _new_node(self, status: os.stat_result) -> int:
        self._nodes[status.st_ino] = self._count
        self._count += 1
        return self._count - 1

    def _node(self, where: _Where) -> int | None:
        return self._nodes.get(posix.stat(where[0], dir_fd=where[1]).st_ino)

    def _entry(self, where: _Where) -> tuple[int, str] | None:
        parent, name = os.path.split(os.fsdecode(where[0]).rstrip("/"))
        node = self._node((parent or ".", where[1]))
        return None if node is None or disk.is_shared_memory(name) else (node, name)


def read_tree(directory: str) -> Tree:
    def walk(prefix: str) -> Iterator[tuple[str, bytes | None]]:
        for name in sorted(posix.listdir(f"{directory}/{prefix}")):
            if disk.is_shared_memory(name):
                continue
            path = f"{directory}/{prefix}{name}"
            mode = posix.lstat(path).st_mode
            if stat.S_ISDIR(mode):
                yield prefix + name, None
                yield from walk(f"{prefix}{name}/")
            elif stat.S_ISREG(mode):
                with io.FileIO(path) as file:
                    yield prefix + name, file.readall()
            else:
                yield prefix + name, b"(neither a file nor a directory)"

    return tuple(walk(""))


def first_mismatch(expected: Tree, actual: Tree) -> str | None:
    return min((path for path, _ in set(expected) ^ set(actual)), default=None)
