"""msgspec crashes the process if it cannot allocate a large buffer, so we ask for room first."""

import mmap

_LARGE = 2**20


def require_room(size: int) -> None:
    """Raises `MemoryError` unless that many bytes can be had. It touches none of them."""
    if size >= _LARGE:
        try:
            mmap.mmap(-1, size, flags=mmap.MAP_PRIVATE).close()
        except OSError:
            raise MemoryError from None
