"""The UUIDs that a trace's symbols stand for.

A symbol is a letter and a number, such as `s01`. Symbols sort as their UUIDs do. Neighbours
nearly collide: `g02` and `g03` differ in the last digit only, and `g01` and `g03` share their end.
"""

import re
from uuid import UUID

SYMBOL = re.compile(r"[a-w]\d\d|[xyz]\d\d\d")
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class Ids:
    def __init__(self, nonce: int) -> None:
        self._nonce = nonce % 16**11
        self._uuids: dict[str, UUID] = {}
        self._symbols: dict[UUID, str] = {}

    def uuid(self, symbol: str) -> UUID:
        if symbol not in self._uuids:
            if _UUID.fullmatch(symbol):  # as in a header that the trace spells out in bytes
                return UUID(symbol)
            letter, number = ord(symbol[0]) - ord("a"), int(symbol[1:])
            # The two ends of the alphabet are far from today, and are not version 7.
            era, version = {"a": (0, 1), "z": (0xFFFFFFFF, 4)}.get(symbol[0], (0x019ABCDE, 7))
            moment = letter << 10 | number // 2
            tail = f"{self._nonce:011x}{'ef'[number % 2]}"
            made = UUID(f"{era:08x}-{moment:04x}-{version}abc-8def-{tail}")
            self._uuids[symbol], self._symbols[made] = made, symbol
        return self._uuids[symbol]

    def symbolic(self, text: str) -> str:
        return _UUID.sub(lambda match: self.symbol(UUID(match[0])), text)

    def symbol(self, value: object) -> str:
        """The symbol of an id that the store gave back, or else a description of what it gave."""
        if not isinstance(value, UUID):
            return f"{value!r:.80} (not a UUID)"
        if value not in self._symbols:
            moment = value.int >> 80 & 0xFFFF
            letter, number = chr(ord("a") + (moment >> 10)), (moment & 0x3FF) * 2 + value.int % 2
            guess = f"{letter}{number:0{3 if letter in 'xyz' else 2}}"
            if not SYMBOL.fullmatch(guess) or self.uuid(guess) != value:
                return str(value)
        return self._symbols[value]
