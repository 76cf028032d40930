"""The files that this process holds open."""

import contextlib
import gc
import os
from pathlib import Path

DESCRIPTORS = Path("/proc/self/fd")


def open_under(folder: Path) -> list[str]:
    """The open files' paths within the folder. That of a removed file ends in ` (deleted)`."""
    if _listed(str(folder)):
        gc.collect()  # an exception's traceback can hold what a store has let go of
    return _listed(str(folder))


def _listed(folder: str) -> list[str]:
    paths = []
    for descriptor in os.listdir(DESCRIPTORS):
        with contextlib.suppress(FileNotFoundError):  # that of the listing itself
            paths.append(os.readlink(DESCRIPTORS / descriptor))
    return sorted(path.removeprefix(folder) for path in paths if path.startswith(folder))
