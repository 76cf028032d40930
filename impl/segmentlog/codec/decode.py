"""Reads lines, and names the cause when one is bad."""

import json
import re

import msgspec

from segmentlog.codec import jsontext
from segmentlog.codec.plain import unusual
from segmentlog.codec.schema import Schema
from segmentlog.dialects import Dialect
from segmentlog.entries import Entry
from segmentlog.errors import InvalidEntry

# Unicode's White_Space. `str.strip()` would also take U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
FAST_ERRORS = (msgspec.MsgspecError, ValueError, RecursionError)
fast_decode = msgspec.json.Decoder(Entry).decode

# The format reads `-0` as a float, and msgspec as the integer 0.
_NEGATIVE_ZERO = re.compile(rb"-0[\s,\]}]")
_WIDE_ENCODING = re.compile(rb'\xff\xfe|\xfe\xff|\0?\{\0[\s"]\0')
_LONE_CR_BETWEEN_RECORDS = re.compile(rb"\}\r+\{")


class BadLine(Exception):
    """`index` counts from the first line of the block."""

    def __init__(self, index: int, reason: str) -> None:
        self.index = index
        self.reason = reason


def decode_block(lines: list[bytes], block: bytes, dialect: Dialect) -> list[Entry]:
    """The entries of `lines`, which `block` was split into. Raises `BadLine` at the first."""
    decoded: list[Entry | None] = []
    remaining = iter(lines)
    while len(decoded) < len(lines):
        try:
            decoded.extend(map(fast_decode, remaining))
        except FAST_ERRORS:
            decoded.append(None)
    doubtful = unusual(decoded)
    if _NEGATIVE_ZERO.search(block):
        doubtful += [index for index, line in enumerate(lines) if _NEGATIVE_ZERO.search(line)]
    for index in sorted(set(doubtful)):
        try:
            decoded[index] = decode_line(lines[index], dialect)
        except InvalidEntry as error:
            raise BadLine(index, str(error)) from None
    return list(filter(None, decoded))


def decode_line(line: bytes, dialect: Dialect) -> Entry | None:
    """The line's entry, or None if it is blank. Raises `InvalidEntry`."""
    try:
        text = line.decode()
        if not text.strip(WHITE_SPACE):
            return None
        entry: Entry = Schema(dialect, writing=False).conform(jsontext.parse(text), Entry)
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise InvalidEntry(_cause(line, error)) from None
    return entry


def is_blank(line: bytes) -> bool:
    """Raises `UnicodeDecodeError`."""
    return not line.decode().strip(WHITE_SPACE)


def is_fragment(tail: bytes, *, first_line: bool) -> bool:
    """Whether the bytes after the last line feed are a torn write, and so to be ignored."""
    if first_line and (is_wide_encoding(tail) or _LONE_CR_BETWEEN_RECORDS.search(tail)):
        return False  # a whole log saved in another way must not read as an empty one
    return not jsontext.is_complete(tail.decode("latin-1"))


def is_wide_encoding(start: bytes) -> bool:
    return _WIDE_ENCODING.match(start) is not None


def _cause(line: bytes, error: UnicodeDecodeError | json.JSONDecodeError) -> str:
    if is_wide_encoding(line):
        return "the text is UTF-16 or UTF-32; save the file as UTF-8"
    if b"\0" in line:
        return "the line holds NUL bytes, as a power cut can leave"
    if isinstance(error, UnicodeDecodeError):
        cause = f"invalid UTF-8 at byte {error.start + 1}"
        if jsontext.is_complete(line.decode("latin-1")):
            cause += "; if the file is in a legacy code page, save it as UTF-8"
        return cause
    if line.strip() in (b"{", b"["):
        return "the JSON is pretty-printed; a log has one entry per line"
    if error.doc.startswith("\ufeff"):
        return "a byte order mark is allowed only at the start of the file"
    if error.msg == "Extra data" and error.doc.startswith("{", error.pos):
        if _LONE_CR_BETWEEN_RECORDS.search(line):
            return "lines end in a lone CR; save the file with LF or CRLF"
        return f"two records are glued together at column {error.colno}"
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the JSON is cut off"
    return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}"
