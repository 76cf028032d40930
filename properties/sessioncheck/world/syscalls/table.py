"""The system calls that read or change files: their numbers, and what their arguments mean."""

import functools
from typing import NamedTuple

from sessioncheck.world.syscalls.linux import processor


class Signature(NamedTuple):
    name: str
    kind: str
    #: The names of its arguments in order, with `_` for one that does not matter here. `at` is the
    #: directory to which `path` is relative.
    parameters: list[str]


# The name, the numbers on x86-64 and arm64, the kind, and the parameters.
_TABLE = (
    ("read", 0, 63, "read", "fd buffer size"),
    ("pread64", 17, 67, "read", "fd"),
    ("readv", 19, 65, "read", "fd"),
    ("preadv", 295, 69, "read", "fd"),
    ("write", 1, 64, "write", "fd buffer size"),
    ("pwrite64", 18, 68, "write", "fd buffer size offset"),
    ("writev", 20, 66, "write", "fd vector count"),
    ("pwritev", 296, 70, "write", "fd vector count offset"),
    ("pwritev2", 328, 287, "write", "fd vector count offset _ options"),
    ("sendfile", 40, 71, "write", "fd _ _ size"),
    ("copy_file_range", 326, 285, "write", "_ _ fd offset_pointer size"),
    ("open", 2, None, "open", "path flags"),
    ("creat", 85, None, "open", "path"),
    ("openat", 257, 56, "open", "at path flags"),
    ("openat2", 437, 437, "open", "at path flags_pointer"),
    ("fsync", 74, 82, "fsync", "fd"),
    ("fdatasync", 75, 83, "fsync", "fd"),
    ("sync", 162, 81, "sync", ""),
    ("syncfs", 306, 267, "sync", "fd"),
    ("truncate", 76, 45, "truncate", "path"),
    ("ftruncate", 77, 46, "truncate", "fd"),
    ("fallocate", 285, 47, "truncate", "fd"),
    ("mkdir", 83, None, "mkdir", "path"),
    ("mkdirat", 258, 34, "mkdir", "at path"),
    ("rmdir", 84, None, "unlink", "path"),
    ("unlink", 87, None, "unlink", "path"),
    ("unlinkat", 263, 35, "unlink", "at path"),
    ("rename", 82, None, "rename", "old_path path"),
    ("renameat", 264, 38, "rename", "old_at old_path at path"),
    ("renameat2", 316, 276, "rename", "old_at old_path at path"),
    ("link", 86, None, "link", "_ path"),
    ("linkat", 265, 37, "link", "_ _ at path"),
)


@functools.cache
def signatures() -> dict[int, Signature]:
    """By number, on this processor."""
    by_number = {}
    for name, on_x86, on_arm, kind, parameters in _TABLE:
        number = on_x86 if processor().name == "x86_64" else on_arm
        if number is not None:
            by_number[number] = Signature(name, kind, parameters.split())
    return by_number


def number_of(name: str) -> int:
    return next(number for number, known in signatures().items() if known.name == name)
