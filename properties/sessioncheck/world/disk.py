"""A disk as a list of changes, and the states that a crash can leave of it."""

import itertools
import math
import os
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

#: Relative paths in order, each with its content, or None for a directory.
Tree: TypeAlias = tuple[tuple[str, bytes | None], ...]

ROOT = 0
_MAX_STATES_PER_POINT = 48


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


def after_kill(changes: Sequence[Change], start: int) -> Iterator[tuple[int, Tree]]:
    """Each prefix from `start` on, with its length, and with the next write torn."""
    for made in range(start, len(changes) + 1):
        yield made, build(changes[:made])
        if made < len(changes) and isinstance(write := changes[made], Write):
            for length in _tears(write.data):
                yield made, build([*changes[:made], write._replace(data=write.data[:length])])


def after_power_cut(changes: Sequence[Change], start: int) -> Iterator[tuple[int, Tree]]:
    """At any point from `start` on, each file and directory keeps a prefix of what is unsynced."""
    for made in range(start, len(changes) + 1):
        fates = [_fates(changes, indexes) for indexes in _unsynced(changes[:made]).values()]
        for combination in _combinations(fates):
            replaced = {index: left for fate in combination for index, left in fate.items()}
            survivors = (replaced.get(index, change) for index, change in enumerate(changes[:made]))
            yield made, build([change for change in survivors if change is not None])


def materialise(tree: Tree, directory: str) -> None:
    for path, content in tree:
        if content is None:
            os.mkdir(f"{directory}/{path}")
        else:
            with open(f"{directory}/{path}", "wb") as file:
                file.write(content)


_Fate: TypeAlias = dict[int, Change | None]


def _unsynced(changes: Sequence[Change]) -> dict[int, list[int]]:
    pending: dict[int, list[int]] = {}
    for index, change in enumerate(changes):
        if not isinstance(change, Sync):
            pending.setdefault(change.node, []).append(index)
        elif change.node is None:
            pending.clear()
        else:
            pending.pop(change.node, None)
    return pending


def _fates(changes: Sequence[Change], indexes: list[int]) -> list[_Fate]:
    """What can become of one node's unsynced changes, from all lost to all kept."""
    fates: list[_Fate] = []
    for position, index in enumerate(indexes):
        lost: _Fate = dict.fromkeys(indexes[position:])
        fates.append(lost)
        if isinstance(write := changes[index], Write):
            appended = write.offset >= _size(changes[:index], write.node)
            for length in (0, *_tears(write.data)):
                kept = write.data[:length]
                # The file's new size can reach the disk before its new bytes do.
                padded = [kept.ljust(len(write.data), b"\0")] * appended
                fates += [lost | {index: write._replace(data=d)} for d in (kept, *padded) if d]
    return [*fates, {}]


def _size(changes: Sequence[Change], node: int) -> int:
    size = 0
    for change in changes:
        if isinstance(change, Write) and change.node == node:
            size = max(size, change.offset + len(change.data))
        elif isinstance(change, Resize) and change.node == node:
            size = change.size
    return size


def _combinations(fates: list[list[_Fate]]) -> Iterator[Sequence[_Fate]]:
    if math.prod(map(len, fates)) <= _MAX_STATES_PER_POINT:
        yield from itertools.product(*fates)
        return
    # Too many: everything lost, each node's loss on its own, then a fixed sample.
    yield [options[0] for options in fates]
    yield from ([options[0]] for options in fates)
    sample = random.Random(0)
    for _ in range(_MAX_STATES_PER_POINT):
        yield [sample.choice(options) for options in fates]


def _tears(data: bytes) -> list[int]:
    """Where a write is cut: near each end, midway, inside a character, and at a line's end."""
    inside_character = next((i for i, byte in enumerate(data[:4096]) if byte & 0xC0 == 0x80), 0)
    inner_brace = data.rfind(b"}", 0, len(data) - 2) + 1
    cuts = {1, len(data) // 2, len(data) - 1, inside_character, inner_brace, data.find(b"\n") + 1}
    return sorted(cut for cut in cuts if 0 < cut < len(data))
