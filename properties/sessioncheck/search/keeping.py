"""Writes out what a replayed case has left in its directory."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.records import Tree
from sessioncheck.world.disk import materialise


def keep(disks: Sequence[Tree | None], parent: Path, name: str) -> list[Path]:
    """Each distinct one goes into a new folder, so nothing is ever overwritten."""
    names = itertools.chain([name], (f"{name}-{number}" for number in itertools.count(2)))
    folders = []
    for disk in dict.fromkeys(each for each in disks if each is not None):
        try:
            folder = next(parent / each for each in names if not (parent / each).exists())
            folder.mkdir(parents=True)
            materialise(disk, str(folder))
        except OSError as error:
            raise CannotCheck(f"--keep: cannot write to {parent}: {describe(error)}") from None
        folders.append(folder)
    return folders
