"""A disk as a list of changes."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from sessioncheck.core.records import Tree as Tree

ROOT = 0


class Write(NamedTuple):
    """Files and directories are numbered nodes. `node` is the one whose fsync makes this last."""

    node: int
    offset: int
    data: bytes


class Resize(NamedTuple):
    node: int
    size: int


class Name(NamedTuple):
    """A directory's entry is set or removed. In a rename, another goes in the same step."""

    node: int
    name: str
    child: int | None
    is_directory: bool = False
    leaving: tuple[int, str] | None = None


class Sync(NamedTuple):
    #: None is the whole disk.
    node: int | None
    #: `O_DSYNC` and `RWF_DSYNC` sync only the bytes of their own write, and the file's size.
    only: range | None = None


Change: TypeAlias = Write | Resize | Name | Sync


def build(changes: Sequence[Change]) -> Tree:
    files: defaultdict[int, bytearray] = defaultdict(bytearray)
    directories: defaultdict[int, dict[str, Name]] = defaultdict(dict)
    for change in changes:
        if isinstance(change, Write):
            content = files[change.node]
            content += bytes(max(0, change.offset - len(content)))
            content[change.offset : change.offset + len(change.data)] = change.data
        elif isinstance(change, Resize):
            files[change.node] = files[change.node][: change.size].ljust(change.size, b"\0")
        elif isinstance(change, Name):
            if change.leaving:
                directories[change.leaving[0]].pop(change.leaving[1], None)
            directories[change.node].pop(change.name, None)
            if change.child is not None:
                directories[change.node][change.name] = change

    def walk(node: int, prefix: str) -> Iterator[tuple[str, bytes | None]]:
        for name, entry in sorted(directories[node].items()):
            if entry.child is not None and entry.is_directory:
                yield prefix + name, None
                yield from walk(entry.child, f"{prefix}{name}/")
            elif entry.child is not None:
                yield prefix + name, bytes(files[entry.child])

    return tuple(walk(ROOT, ""))


def is_shared_memory(name: str) -> bool:
    """SQLite's `-shm` file is mapped into memory, and made anew after a crash. It is left out."""
    return name.endswith("-shm")


def materialise(tree: Tree, directory: str) -> None:
    for path, content in tree:
        if content is None:
            os.mkdir(f"{directory}/{path}")
        else:
            with open(f"{directory}/{path}", "wb") as file:
                file.write(content)
