"""Logs in which every entry is whole, in each layout and with each kind of ending."""

import itertools
import json
from collections.abc import Iterator

from sessioncheck.contracts.fsstore.contract import fsstore, try_repair
from sessioncheck.contracts.segments.bad_bytes import damage
from sessioncheck.spec import Op, Trace

_DOMAINS = ["\xe0", "\xe9", "\xfc"]
_ENTRIES = [{"kind": "extension", "ts": 1, "domain": name, "payload": [1]} for name in _DOMAINS]
LINES = [json.dumps(entry, ensure_ascii=False) for entry in _ENTRIES]
_LAYOUTS = [
    *(between.join(LINES) for between in ("\n", "\r\n", ",\n", "\r", "")),
    *("\n".join(json.dumps(entry, indent=width) for entry in _ENTRIES) for width in (0, 2)),
    *(json.dumps(_ENTRIES, indent=width) for width in (None, 2)),
]
_ENDINGS = ["", "\n", ",", "\x1a", "\0" * 9, '{"kind":"tu']


def both_ways(data: bytes) -> list[Op]:
    """The log is repaired as it is, and after an append."""
    op = try_repair(bytes=damage("bad", data)["bytes"], holds=_DOMAINS)
    return [op, op | {"call": "append"}]


def _repairs() -> Iterator[Trace]:
    for layout, ending in itertools.product(_LAYOUTS, _ENDINGS):
        yield both_ways((layout + ending).encode())


fsstore.examples(_repairs, check="corruption")
