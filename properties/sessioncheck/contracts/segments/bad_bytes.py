"""What damage puts into a log."""

import json
from urllib.parse import quote

from sessioncheck.contracts.segments.files import FOREIGN_MARK
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op

_PRINTABLE = "".join(chr(code) for code in range(0x20, 0x7F) if chr(code) != "%")
_WHOLE = b'{"kind":"turn_end","ts":1,"turn_count":1}'
_MESSAGE = b'{"kind":"run_errored","ts":1,"interrupted":true,"message":"a%sb"}'

#: Complete JSON that is no entry. It counts as a line even at the very end of a file.
NO_ENTRY = [
    b'{"kind":"from_the_future","ts":1}',
    b'{"kind":"turn_end","ts":1}',
    b'{"kind":"turn_end","ts":1,"turn_count":"1"}',
    b'{"kind":"turn_end","ts":1,"turn_count":-1}',
    b'{"kind":"assistant_item","ts":1,"item":{"kind":"from_the_future"}}',
    *(b'{"ts":1}', b"{}", b"[]", b"42", b'"text"', b"true"),
]
BAD_LINES = {
    "garbage": [b"garbage", b"# a comment", b"// a comment", b"}", b"<<<<<<< HEAD", b"{'ts': 1}"],
    # White space to `str.strip()` or to the eye, but not to the format.
    "nearly blank": [b"\x1c", b"\x1f", "\u200b".encode(), " \ufeff".encode()],
    "cut": [_WHOLE[:length] for length in (1, 20, -1)],
    "glued": [start + _WHOLE for start in (_WHOLE, _WHOLE[:20], _WHOLE + b"\r", _WHOLE + b" ")],
    "no entry": [*NO_ENTRY, b"null"],
    "NULs": [bytes(1), bytes(512), bytes(8) + _WHOLE, _WHOLE + bytes(8), _MESSAGE % bytes(1)],
}
NOT_UTF8 = [
    *(_MESSAGE % byte for byte in (b"\xff", b"\xe9", b"\xe2\x82", b"\xc0\xaf", b"\xed\xa0\x80")),
    b"\xff",
]
BLANKS = [text.encode() for text in ("", " \t ", *" \t\r\v\f\x85\xa0\u2028\u3000")]
FRAGMENTS = [
    *BAD_LINES["cut"],
    (_MESSAGE % "\u20ac".encode())[:-4],
    b'{"kind":"extension","ts":1,"domain":"a","payload":{}',
    _WHOLE[:20] + bytes(9),
    bytes(16),
]
#: Fragments longer than the window in which a store may look for the last line feed.
LONG_FRAGMENTS = [(_MESSAGE % (b"x" * n))[:-3] for n in (600, 5000, 9000, 70_000, 140_000)]


def damage(kind: str, data: bytes) -> Op:
    """The fields of a damage step."""
    return {"is": kind, "bytes": quote(data, safe=_PRINTABLE)}


def written_elsewhere(entry: Json, *, spaced: bool = False, ending: bytes = b"") -> Op:
    """The fields of a damage step for a valid entry, spelled as no store would spell it."""
    separators = (", ", ": ") if spaced else (",", ":")
    text = json.dumps(entry | {FOREIGN_MARK: True}, separators=separators, ensure_ascii=spaced)
    return damage("entry", text.encode() + ending) | {"entry": entry}
