"""What a crash can do to the files of a database, which are written in place, page by page."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from sessioncheck.world.disk import Change, Name, Resize, Write

SECTOR, PAGE = 512, 4096
_SQLITE_HEADER, _SQLITE_LOGS = b"SQLite format 3\0", ("-wal", "-journal")


def files_in(changes: Sequence[Change]) -> set[int]:
    """The nodes of SQLite's files, and of any other whose bytes are replaced by some not text."""
    found: set[int] = set()
    sizes: defaultdict[int, int] = defaultdict(int)
    for change in changes:
        if isinstance(change, Write):
            is_in_place = change.offset < sizes[change.node] and b"\0" in change.data
            if is_in_place or change.data.startswith(_SQLITE_HEADER):
                found.add(change.node)
            sizes[change.node] = max(sizes[change.node], change.offset + len(change.data))
        elif isinstance(change, Resize):
            sizes[change.node] = change.size
        elif isinstance(change, Name) and change.child and change.name.endswith(_SQLITE_LOGS):
            found.add(change.child)
    return found


def tears(write: Write) -> list[int]:
    """A kill stops a write only between two pages of memory. One such place stands for all."""
    first = -write.offset % PAGE or PAGE
    return [first] if first < len(write.data) else []


def fates(
    changes: Sequence[Change], indexes: list[int], count: int
) -> list[dict[int, Sequence[Change]]]:
    """What reaches the disk of one file's unsynced changes: nothing, a fixed sample, and all."""
    sample = Random(len(indexes))
    pieces = {index: list(_by_sector(changes[index])) for index in indexes}
    sectors = sorted({sector for each in pieces.values() for sector, _ in each})
    found: list[dict[int, Sequence[Change]]] = [dict.fromkeys(indexes, ())]
    for number in range(count - 2):
        # A sector is as it was at some moment: it has the changes before that one, and no later.
        moments = _moments(number, sectors, indexes, sample)
        found.append(
            {
                index: [piece for sector, piece in each if index < moments.get(sector, index + 1)]
                for index, each in pieces.items()
            }
        )
    return [*found, {}]


def _moments(number: int, sectors: list[int], indexes: list[int], sample: Random) -> dict[int, int]:
    """For each sector that lags behind, the first change that it lacks."""
    first, any_change = indexes[0], sample.choice(indexes)
    match number % 4:
        case 0:  # the changes arrive in order
            return dict.fromkeys(sectors, any_change)
        case 1:  # whole pages are lost
            pages = sorted({sector * SECTOR // PAGE for sector in sectors})
            lost = sample.sample(pages, (len(pages) + 1) // 2)
            return {sector: first for sector in sectors if sector * SECTOR // PAGE in lost}
        case 2:  # a few sectors are lost
            return dict.fromkeys(sample.sample(sectors, len(sectors) // 6 + 1), first)
        case _:
            return {sector: sample.choice(indexes) for sector in sectors if sample.random() < 0.5}


def _by_sector(change: Change) -> Iterator[tuple[int, Change]]:
    """A new size is kept or lost like a sector of its own."""
    if not isinstance(change, Write):
        yield -1, change
        return
    end = change.offset + len(change.data)
    for sector in range(change.offset // SECTOR, (end - 1) // SECTOR + 1):
        offset = max(sector * SECTOR, change.offset)
        data = change.data[offset - change.offset : (sector + 1) * SECTOR - change.offset]
        yield sector, Write(change.node, offset, data)
