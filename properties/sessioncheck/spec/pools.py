"""Text, numbers, JSON and ids that stores get wrong."""

from collections.abc import Sequence
from typing import NamedTuple

from sessioncheck.core.compare import Json

_LINE_BREAKS = ["\n", "\r\n", "\r", "\v", "\f", "\x1c", "\x1e", "\x85", "\u2028", "\u2029", "\n\n"]
_INVISIBLE = [" ", "  ", "\t", "\xa0", "\u3000", "\u200b", "\ufeff", "\u202e", "\x7f", "\x1b[31m"]
_UNICODE = ["\xe9", "e\u0301", "\u0130", "\xdf", "\ufb01", "\u65e5\u672c", "\U0001f600"]
_EDGES = ["\0", "\x01", "\ufffd", "\uffff", "\U0010ffff"]
_SYNTAX = [*"\"'\\%_*?#,;:|/<&$@", "\\n", "\\u0041", "%s", "{}", "}{", "]", "//", "--", "../", "</"]
_LOOKALIKES = [
    *("null", "None", "true", "NaN", "Infinity", "0", "1", "1.0", "007", "1e3", "-0", "[]"),
    *('{"a": 1}', '"quoted"', '"kind":"turn_end"', "2024-02-29T12:00:00Z", "MiXed", "aGk="),
]
AWKWARD = [*_LINE_BREAKS, *_INVISIBLE, *_UNICODE, *_EDGES, *_SYNTAX, *_LOOKALIKES]
WORDS = ["a", "b", "hi", "ok", "one two"]
KEYS = ["a", "b", "z", "A", "", "1", "01", "kind", "type", "id", "ts", "_x", "$ref", "a.b"]
#: A text that serves as a key is cut to this, which is past the usual limit of 255.
LONGEST_KEY = 300
INTEGERS = [
    *(0, 1, -1, 255, 256, 65536, 2**31 - 1, 2**31, -(2**31), 2**32 - 1, 2**32),
    *(2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63), 2**63, 2**64 - 1),
]
FLOATS = [
    *(0.0, -0.0, 1.0, -1.5, 0.1, 0.1 + 0.2, 1 / 3, 100.0, 1e-7, 1e16, 1e21, 123456.78901234567),
    *(5e-324, 1.7976931348623157e308),
]
#: Lengths of text, just past the usual sizes of fields, pages, buffers and pipes.
LENGTHS = [260, 1030, 4100, 4100, 8200, 8200, 17_000, 33_000, 66_000, 66_000, 140_000]
#: Counts at which a number has got another digit, and a usual page or batch has run over.
PAST_TEN, PAST_A_HUNDRED, PAST_A_THOUSAND, PAST_TEN_THOUSAND = 12, 130, 1030, 10_030
FILLERS = ["x", "word ", "\xe9", "\u20ac", "a\U0001f600"]
#: Values that only key order tells apart, or that only Python takes to be equal.
TWINS: list[Json] = [1, 1.0, True, 0, False, -0.0, 0.0, {"a": 1, "b": 2}, {"b": 2, "a": 1}]


class Extreme(NamedTuple):
    """Every text and every integer of a value at one edge.

    A bug in any one field, on any one kind of value, shows under one of these.
    """

    #: With none, every text and number differs from all others, so any two that are mixed up show.
    texts: Sequence[str] = ()
    integer: int = 1
    #: Lists are also left empty, and optional fields out.
    sparse: bool = False

    @property
    def is_bulky(self) -> bool:
        """Whether its texts are longer than a page of a disk."""
        return bool(self.texts) and len(self.texts[0]) > 4096


DISTINCT = Extreme()
LONG = Extreme(["x" * 66_000 + "\u20ac" * 1500])
EXTREMES = (
    DISTINCT,
    Extreme([" " + "".join(text for text in AWKWARD if text != "\0") + "\n"], 2**31),
    Extreme([""], 0, sparse=True),
    Extreme(["a\0b"], 2**64 - 1),
    Extreme(_LOOKALIKES, 2**53 + 1),
    Extreme([" ", "\n"], -(2**63)),
    Extreme(["\ufeffa\\", "#a\r"]),
    LONG,
)
#: These are tried in one place only. The first is half an emoji, as JavaScript leaves it when it
#: cuts a string: JSON can spell it, and UTF-8 cannot.
ODD_TEXTS = ("a\ud83d", "x" * 1_100_000)


def everything_json() -> Json:
    """One value that holds every awkward number, key and container."""
    containers = [[], {}, [[]], [{}], {"a": {}}, {"a": None}, [None], [2, 1, 1], True, False]
    return {key: index for index, key in enumerate(KEYS)} | {"all": [*FLOATS, *containers]}


def keys_reversed(value: Json) -> Json:
    if isinstance(value, dict):
        return {name: keys_reversed(value[name]) for name in reversed(value)}
    return list(map(keys_reversed, value)) if isinstance(value, list) else value


def nested(depth: int) -> Json:
    value: Json = 1
    for level in range(depth):
        value = [value] if level % 2 else {"a": value}
    return value


#: Ids that a store may take for one another. None starts with a slash or holds `..`: a careless
#: store would write outside its directory.
ALIKE_IDS = (
    ("s1", "s10", "s", "s1-1"),
    ("Chat", "chat", "CHAT"),
    ("a_c", "abc", "a-c", "a%", "a"),
    ("a/b", "a_b", "a-b", "a%2Fb", "ab", "a:b", "a.b", "a b", "a\\b"),
    ("a*", "a?", "a[b]", "ab", "a"),
    ("a", "a ", " a", "a\n", "a\t"),
    ("1", "01", "1.0", "1e0", "10"),
    ("caf\xe9", "cafe\u0301", "cafe", "caf", "caf\xe8", "caf?", "\u65e5", "\u672c"),
    ("v1.2", "v1.3", "v1", ".v1"),
    ("it's", "its", 'it"s', "it''s"),
    ("None", "null", "default", "main"),
    (
        "550e8400-e29b-41d4-a716-446655440000",
        "550e8400-e29b-41d4-a716-446655440001",
        "650e8400-e29b-41d4-a716-446655440000",
    ),
    ("x" * 90 + "1", "x" * 90 + "2", "x" * 209 + "1", "x" * 209 + "2", "x" * 300 + "1", "x" * 300),
)
SEPARATORS = ("/", ":", "-", "_", "|", ".", "#", "__", "::", "--", " ", "")
