"""Reads a file that the user names."""

from pathlib import Path

from sessioncheck.core.errors import CannotCheck


def read_at_most(mebibytes: int, path: Path) -> bytes:
    """Raises `CannotCheck` if it cannot be read, or is larger."""
    try:
        with path.open("rb") as file:
            content = file.read(mebibytes * 2**20 + 1)
    except OSError as error:
        raise CannotCheck(f"{path}: {error.strerror}") from None
    if len(content) > mebibytes * 2**20:
        raise CannotCheck(f"{path}: larger than the limit of {mebibytes} MiB")
    return content
