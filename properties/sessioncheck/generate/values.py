"""Text, numbers and JSON that stores get wrong.

Hypothesis chooses a machine's rules. Their data comes from here, because drawing nested JSON
from Hypothesis costs more than running the store does, and seldom reaches these values.
"""

from collections.abc import Callable, Iterator, Sequence
from random import Random
from typing import TypeVar

from sessioncheck.compare import Json

T = TypeVar("T")

_LINE_BREAKS = ["\n", "\r\n", "\r", "\v", "\f", "\x1c", "\x1e", "\x85", "\u2028", "\u2029", "\n\n"]
_INVISIBLE = [" ", "  ", "\t", "\xa0", "\u3000", "\u200b", "\ufeff", "\u202e", "\x7f", "\x1b[31m"]
_UNICODE = ["\xe9", "e\u0301", "\u0130", "\xdf", "\ufb01", "\u65e5\u672c", "\U0001f600"]
_EDGES = ["\0", "\x01", "\ufffd", "\uffff", "\U0010ffff"]
_SYNTAX = [*"\"'\\%_*?#,;:|/<&$@", "\\n", "\\u0041", "%s", "{}", "}{", "]", "//", "--", "../", "</"]
_LOOKALIKES = [
    *("null", "None", "true", "NaN", "Infinity", "0", "1", "1.0", "007", "1e3", "-0", "[]"),
    *('{"a": 1}', '"quoted"', '"kind":"turn_end"', "2024-02-29T12:00:00Z", "MiXed", "aGk="),
]
_AWKWARD = [*_LINE_BREAKS, *_INVISIBLE, *_UNICODE, *_EDGES, *_SYNTAX, *_LOOKALIKES]
_WORDS = ["a", "b", "hi", "ok", "one two"]
_KEYS = ["a", "b", "z", "A", "", "1", "01", "kind", "type", "id", "ts", "_x", "$ref", "a.b"]
_INTEGERS = [
    *(0, 1, -1, 255, 256, 65536, 2**31 - 1, 2**31, -(2**31), 2**32 - 1, 2**32),
    *(2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63), 2**63, 2**64 - 1),
]
_FLOATS = [
    *(0.0, -0.0, 1.0, -1.5, 0.1, 0.1 + 0.2, 1 / 3, 100.0, 1e-7, 1e16, 1e21, 123456.78901234567),
    *(5e-324, 1.7976931348623157e308),
]
# Just past the usual sizes of fields, pages, buffers and pipes.
_LENGTHS = [260, 1030, 4100, 4100, 8200, 8200, 17_000, 33_000, 66_000, 66_000, 140_000]
_HUGE_LENGTH = 1_100_000
HUGE_TEXT = "x" * _HUGE_LENGTH
#: Half an emoji, as JavaScript leaves it when it cuts a string. JSON can spell it; UTF-8 cannot.
LONE_SURROGATE = "a\ud83d"
_FILLERS = ["x", "word ", "\xe9", "\u20ac", "a\U0001f600"]


class Values:
    """Each case has its own mix, so that a bug in one kind of value leaves other cases clean."""

    def __init__(self, random: Random, *, small: bool) -> None:
        self.random = random
        #: Keeps everything short, for checks that run a case many times over.
        self.small = small
        self._awkwardness = random.choice([0, 0.3, 0.6, 0.9])
        self._awkward = random.sample(_AWKWARD, random.choice([3, 12, len(_AWKWARD)]))
        self._long_texts = 0 if small else random.choice([0, 0, 0, 1, 3])

    def chance(self, probability: float) -> bool:
        return self.random.random() < probability

    def optional(self, probability: float) -> bool:
        """Whether to fill in an optional field."""
        return self.chance(probability)

    def pick(self, options: Sequence[T]) -> T:
        return options[int(self.random.random() * len(options))]

    def several(self, make: Callable[[], T], most: int = 3) -> list[T]:
        """Perhaps none, perhaps many, and perhaps the same one twice."""
        count = 12 if not self.small and self.chance(0.01) else self.random.randint(0, most)
        made = [make() for _ in range(count)]
        return [*made, made[-1]] if made and self.chance(0.1) else made

    def text(self) -> str:
        if self._long_texts and self.chance(0.05):
            self._long_texts -= 1
            filler = self.pick(_FILLERS)
            length = _HUGE_LENGTH if self.chance(0.04) else self.pick(_LENGTHS)
            return filler * (length // len(filler))
        if not self.chance(self._awkwardness):
            return self.pick(_WORDS)
        shape = self.random.random()
        if shape < 0.15:
            return ""
        if shape < 0.45:
            return self.pick(self._awkward)
        if shape < 0.65:
            return self.pick(["a{}b", "a{}", "{}b"]).replace("{}", self.pick(self._awkward))
        if shape < 0.95:
            return "".join(self.random.choices(self._awkward, k=self.pick([2, 4, 20])))
        return "".join(self._character() for _ in range(4))

    def integer(self, low: int = -(2**63), high: int = 2**64 - 1) -> int:
        if self.chance(self._awkwardness / 2):
            return max(low, min(high, self.pick(_INTEGERS)))
        return self.random.randint(0, 3)

    def json(self, depth: int = 3) -> Json:
        shape = self.random.random()
        if depth and shape < 0.3:
            return dict(self.several(lambda: (self._key(), self.json(depth - 1))))
        if depth and shape < 0.45:
            return self.several(lambda: self.json(depth - 1))
        if depth == 3 and shape < 0.47 and not self.small:
            return self._nested(self.pick([6, 12, 40, 110]))
        if shape < 0.6:
            return self.text()
        if shape < 0.72:
            return self.integer()
        if shape < 0.85:
            return self.pick(_FLOATS)
        return self.pick([None, None, True, False, [], {}])

    def count(self) -> int:
        """How many of something to make: often just past 10, 100 or 1,000."""
        if self.small:
            return self.random.randint(2, 3)
        return self.pick([2, 3, 5, 9, 11, 11, 12, 17, 21, 33, 51, 65, 101, 101, 130, 260, 1030])

    def reordered(self, value: Json) -> Json:
        """An equal value, with its keys in another order."""
        if isinstance(value, dict):
            return {key: self.reordered(value[key]) for key in reversed(value)}
        return [self.reordered(v) for v in value] if isinstance(value, list) else value

    def _key(self) -> str:
        return self.text()[:300] if self.chance(0.2) else self.pick(_KEYS)

    def _character(self) -> str:
        code = self.random.randrange(self.pick([0x80, 0x800, 0xD800, 0x110000]))
        return "?" if 0xD800 <= code < 0xE000 else chr(code)

    def _nested(self, depth: int) -> Json:
        value: Json = 1
        for level in range(depth):
            value = [value] if level % 2 else {"a": value}
        return value


class Extreme(Values):
    """Every text and every integer at one extreme, and hardly a list left empty."""

    def __init__(self, random: Random, texts: Sequence[str], integer: int) -> None:
        super().__init__(random, small=False)
        self._texts = texts
        self._integer = integer
        #: Its texts are so long that each read of them counts.
        self.bulky = len(texts[0]) > 4096

    def optional(self, probability: float) -> bool:
        return True

    def several(self, make: Callable[[], T], most: int = 3) -> list[T]:
        return [make()] if self.bulky else [make(), *super().several(make, 1)[:2]]

    def text(self) -> str:
        return self.pick(self._texts)

    def integer(self, low: int = -(2**63), high: int = 2**64 - 1) -> int:
        return max(low, min(high, self._integer))


def extremes(random: Random) -> Iterator[Extreme]:
    """A bug in any one field, on any one kind of value, shows under one of these."""
    everything = "".join(text for text in _AWKWARD if text != "\0")
    yield Extreme(random, [f" {everything}\n"], 2**31)
    yield Extreme(random, [""], 0)
    yield Extreme(random, ["a\0b"], 2**64 - 1)
    yield Extreme(random, _LOOKALIKES, 2**53 + 1)
    yield Extreme(random, [" ", "\n"], -(2**63))
    yield Extreme(random, ["\ufeffa\\", "#a\r"], 1)
    yield Extreme(random, ["x" * 66_000 + "\u20ac" * 1500], 1)


def everything_json() -> Json:
    """One value that holds every awkward number, key and container."""
    containers = [[], {}, [[]], [{}], {"a": {}}, {"a": None}, [None], [2, 1, 1], True, False]
    return {key: index for index, key in enumerate(_KEYS)} | {"all": [*_FLOATS, *containers]}
