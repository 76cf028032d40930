"""The disks that a crash can leave of a list of changes."""

import itertools
import math
from collections.abc import Iterator, Sequence
from random import Random
from typing import TypeAlias, TypeVar

from sessioncheck.world import databases
from sessioncheck.world.disk import Change, Resize, Sync, Tree, Write, build

T = TypeVar("T")

_MAX_STATES_PER_POINT = 48
# A database makes many calls for one write, and is slow to open.
_MAX_DATABASE_KILLS, _MAX_DATABASE_POINTS, _DATABASE_STATES_PER_POINT = 32, 8, 10

#: What reaches the disk of some unsynced changes, by their index.
_Fate: TypeAlias = dict[int, Sequence[Change]]


def after_kill(changes: Sequence[Change], start: int) -> Iterator[tuple[int, Tree]]:
    """Each prefix from `start` on, with its length, and with the next write torn."""
    paged, points = databases.files_in(changes), list(range(start, len(changes) + 1))
    for made in spread(points, _MAX_DATABASE_KILLS) if paged else points:
        yield made, build(changes[:made])
        if made < len(changes) and isinstance(write := changes[made], Write):
            for length in databases.tears(write) if write.node in paged else tears(write.data):
                yield made, build([*changes[:made], write._replace(data=write.data[:length])])


def after_power_cut(changes: Sequence[Change], start: int) -> Iterator[tuple[int, Tree]]:
    """At any point from `start` on, the disk keeps a part of what is unsynced.

    Of a database's file that is any of its sectors, and of anything else a prefix.
    """
    paged, points = databases.files_in(changes), list(range(start, len(changes) + 1))
    if paged:  # whatever can be left earlier can also be left just before the next sync
        before_syncs = [made for made in points[:-1] if isinstance(changes[made], Sync)]
        points = spread([*before_syncs, len(changes)], _MAX_DATABASE_POINTS)
    for made in points:
        limit = _DATABASE_STATES_PER_POINT if paged else _MAX_STATES_PER_POINT
        if paged and made == len(changes):
            limit *= 3
        fates = [
            databases.fates(changes, indexes, limit) if node in paged else _fates(changes, indexes)
            for node, indexes in _unsynced(changes[:made]).items()
        ]
        for combination in _combinations(fates, limit):
            replaced = {index: left for fate in combination for index, left in fate.items()}
            left = (replaced.get(index, [change]) for index, change in enumerate(changes[:made]))
            yield made, build(list(itertools.chain.from_iterable(left)))


MODELS = {"kill": after_kill, "power-cut": after_power_cut}


def spread(points: list[T], limit: int) -> list[T]:
    """At most so many, evenly apart, with the first and the last."""
    if len(points) <= limit:
        return points
    return [points[n * (len(points) - 1) // (limit - 1)] for n in range(limit)]


def _unsynced(changes: Sequence[Change]) -> dict[int, list[int]]:
    pending: dict[int, list[int]] = {}
    for index, change in enumerate(changes):
        if not isinstance(change, Sync):
            pending.setdefault(change.node, []).append(index)
        elif change.node is None:
            pending.clear()
        elif (synced := change.only) is None:
            pending.pop(change.node, None)
        elif left := [i for i in pending.pop(change.node, []) if _is_outside(changes[i], synced)]:
            pending[change.node] = left
    return pending


def _is_outside(change: Change, synced: range) -> bool:
    if not isinstance(change, Write):
        return False
    return change.offset < synced.start or change.offset + len(change.data) > synced.stop


def _fates(changes: Sequence[Change], indexes: list[int]) -> list[_Fate]:
    """What can become of one node's unsynced changes, from all lost to all kept."""
    fates: list[_Fate] = []
    for position, index in enumerate(indexes):
        lost: _Fate = dict.fromkeys(indexes[position:], ())
        fates.append(lost)
        if isinstance(write := changes[index], Write):
            appended = write.offset >= _size(changes[:index], write.node)
            for length in (0, *tears(write.data)):
                kept = [write.data[:length]]
                if appended:  # the file's new size can reach the disk before its new bytes do
                    kept.append(kept[0].ljust(len(write.data), b"\0"))
                fates += [lost | {index: [write._replace(data=data)]} for data in kept if data]
    return [*fates, {}]


def _size(changes: Sequence[Change], node: int) -> int:
    size = 0
    for change in changes:
        if isinstance(change, Write) and change.node == node:
            size = max(size, change.offset + len(change.data))
        elif isinstance(change, Resize) and change.node == node:
            size = change.size
    return size


def _combinations(fates: list[list[_Fate]], limit: int) -> Iterator[Sequence[_Fate]]:
    if math.prod(map(len, fates)) <= limit:
        yield from itertools.product(*fates)
        return
    # Too many: everything lost, each node's loss on its own, then a fixed sample.
    yield [options[0] for options in fates]
    yield from ([options[0]] for options in fates)
    sample = Random(0)
    for _ in range(limit):
        yield [sample.choice(options) for options in fates]


def tears(data: bytes) -> list[int]:
    """Where a write is cut: near each end, midway, inside a character, and at a line's end."""
    inside_character = next((i for i, byte in enumerate(data[:4096]) if byte & 0xC0 == 0x80), 0)
    inner_brace = data.rfind(b"}", 0, len(data) - 2) + 1
    cuts = {1, len(data) // 2, len(data) - 1, inside_character, inner_brace, data.find(b"\n") + 1}
    return sorted(cut for cut in cuts if 0 < cut < len(data))
