"""The UUIDs that a trace's symbols stand for.

A symbol is a letter and a number, such as `s01`. Symbols sort as their UUIDs do. Neighbours
nearly collide: `g02` and `g03` differ in the last digit only, and `g01` and `g03` share their end.
"""

import re
from collections.abc import Callable
from typing import Any
from uuid import UUID

SYMBOL = re.compile(r"[a-w]\d\d|[xyz]\d\d\d|yy\d{4}")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_TODAY = 0x019ABCDE
#: The start of the UUID, and its version. The two ends of the alphabet are far from today.
_ERAS = {"a": (0, 1), "yy": (_TODAY + 1, 7), "z": (0xFFFFFFFF, 4)}
#: The fields of a step, an entry or a state that hold ids, or hold something that does.
_HOLDERS = frozenset(
    {"session", "segment", "into", "entry", "entries"}
    | {"session_id", "segment_id", "forked_from", "compacted_from"}
)


class Ids:
    def __init__(self, nonce: int) -> None:
        self._nonce = nonce % 16**11
        self._uuids: dict[str, UUID] = {}
        self._symbols: dict[UUID, str] = {}

    def concrete(self, value: Any) -> Any:
        return _mapped(value, lambda text: str(self.uuid(text)) if SYMBOL.fullmatch(text) else text)

    def symbolic(self, value: Any) -> Any:
        return _mapped(value, lambda text: self.in_text(text) if len(text) == 36 else text)

    def in_text(self, text: str) -> str:
        return _UUID.sub(lambda match: self.symbol(UUID(match[0])), text)

    def uuid(self, symbol: str) -> UUID:
        if symbol not in self._uuids:
            letters = symbol.rstrip("0123456789")
            number, (era, version) = int(symbol[len(letters) :]), _ERAS.get(letters, (_TODAY, 7))
            moment = number // 2
            if letters != "yy":
                moment |= (ord(letters) - ord("a")) << 10
            tail = f"{self._nonce:011x}{'ef'[number % 2]}"
            made = UUID(f"{era:08x}-{moment:04x}-{version}abc-8def-{tail}")
            self._uuids[symbol], self._symbols[made] = made, symbol
        return self._uuids[symbol]

    def symbol(self, value: object) -> str:
        """Another handle may have made the UUID, so a symbol that is not known is worked out."""
        if not isinstance(value, UUID):
            return f"{value!r:.80} (not a UUID)"
        if value not in self._symbols:
            moment, odd = value.int >> 80 & 0xFFFF, value.int % 2
            letter, number = chr(ord("a") + (moment >> 10)), (moment & 0x3FF) * 2 + odd
            guesses = (f"{letter}{number:02}", f"{letter}{number:03}", f"yy{moment * 2 + odd:04}")
            if not any(SYMBOL.fullmatch(guess) and self.uuid(guess) == value for guess in guesses):
                return str(value)
        return self._symbols[value]


def _mapped(value: Any, convert: Callable[[str], str]) -> Any:
    if isinstance(value, str):
        return convert(value)
    if isinstance(value, list):
        return [_mapped(element, convert) for element in value]
    if isinstance(value, dict) and not _HOLDERS.isdisjoint(value):
        return value | {name: _mapped(value[name], convert) for name in _HOLDERS & value.keys()}
    return value
