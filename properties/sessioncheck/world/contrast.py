"""Says for a reader how one disk differs from another."""

import os
from collections.abc import Iterator

from sessioncheck.world.databases import PAGE
from sessioncheck.world.disk import Tree

_MAX_FILES_SHOWN = 4


def contrast(tree: Tree, other: Tree, cause: str) -> list[str]:
    """For a reader, how the disk differs from the `other` one, which `cause` leaves."""
    lines = list(_differences(dict(tree), dict(other), cause)) or ["every change made"]
    return [f"  {line}" for line in lines[:_MAX_FILES_SHOWN]]


def _differences(
    left: dict[str, bytes | None], other: dict[str, bytes | None], cause: str
) -> Iterator[str]:
    for path in sorted(left.keys() | other.keys()):
        content, usual = left.get(path) or b"", other.get(path) or b""
        if path not in left:
            if os.path.dirname(path) in ("", *left):
                yield f"{path} missing"
        elif path not in other:
            yield f"{path} still there"
        elif len(content) == len(usual) and len(content) > PAGE and content != usual:
            starts = range(0, len(content), PAGE)
            count = sum(content[at : at + PAGE] != usual[at : at + PAGE] for at in starts)
            yield f"{path} with {count} of its {len(starts)} pages not as {cause} leaves them"
        elif content != usual:
            nuls = len(content) - len(content.rstrip(b"\0"))
            ending = f", the last {nuls} of them NULs" if nuls else ""
            yield f"{path} with {len(content)} bytes{ending}, where {cause} leaves {len(usual)}"
