"""Logs in which every entry is whole, in each layout and encoding and with each kind of ending."""

import itertools
import json
from collections.abc import Iterator

from sessioncheck.contracts.segments.bad_bytes import damage
from sessioncheck.core.steps import Op, Trace

_DOMAINS = ["\xe0", "\xe9", "\xfc"]
_ENTRIES = [{"kind": "extension", "ts": 1, "domain": name, "payload": [1]} for name in _DOMAINS]
_LINES = [json.dumps(entry, ensure_ascii=False) for entry in _ENTRIES]
_LAYOUTS = [
    *(between.join(_LINES) for between in ("\n", "\r\n", ",\n", "\r", "")),
    *("\n".join(json.dumps(entry, indent=width) for entry in _ENTRIES) for width in (0, 2)),
    *(json.dumps(_ENTRIES, indent=width) for width in (None, 2)),
]
_ENDINGS = ["", "\n", ",", "\x1a", "\0" * 9, '{"kind":"tu']


def repairs() -> Iterator[Trace]:
    """Each is repaired as it is, and after an append."""
    for layout, ending in itertools.product(_LAYOUTS, _ENDINGS):
        yield _both_ways((layout + ending).encode())
    yield _both_ways(f"{_LINES[0]}\n{_LINES[1]}\n{_LINES[0][:20]}{_LINES[2]}".encode())
    for encoding in ("cp1252", "utf-16", "utf-16-be", "utf-32"):
        for place, ending in itertools.product(range(len(_LINES)), ("\n", "", ",\n", ",")):
            texts = [f"{line}\n" for line in _LINES[:-1]] + [_LINES[-1] + ending]
            parts = (
                text.encode(encoding if n == place else "utf-8") for n, text in enumerate(texts)
            )
            yield [op | {"encoding": encoding} for op in _both_ways(b"".join(parts))]


def _both_ways(data: bytes) -> list[Op]:
    op = {"op": "try_repair", "bytes": damage("bad", data)["bytes"], "holds": _DOMAINS}
    return [op, op | {"call": "append"}]
