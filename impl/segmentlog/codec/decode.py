"""Reads lines, and names the cause when one is bad."""

import contextlib
import json
import re

import msgspec

from segmentlog.codec import jsontext
from segmentlog.codec.memory import require_room
from segmentlog.codec.plain import plain_for
from segmentlog.codec.schema import Schema
from segmentlog.dialects import Dialect
from segmentlog.entries import Config, Entry, SegmentStart
from segmentlog.errors import InvalidEntry

# Unicode's White_Space. `str.strip()` would also take U+001C to U+001F.
WHITE_SPACE = (
    "\t\n\v\f\r \x85\xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000"
)
FAST_ERRORS = (msgspec.MsgspecError, ValueError, RecursionError)
fast_decode = msgspec.json.Decoder(Entry).decode

# A byte order mark, or the start of an object. UTF-32 comes first, as it can look like UTF-16.
_WIDE_ENCODINGS = {
    "utf-32-le": re.compile(rb'\xff\xfe\0\0|\{\0{3}[\s"]\0{3}'),
    "utf-32-be": re.compile(rb'\0\0\xfe\xff|\0{3}\{\0{3}[\s"]'),
    "utf-16-le": re.compile(rb'\xff\xfe|\{\0[\s"]\0.\0', re.S),
    "utf-16-be": re.compile(rb'\xfe\xff|\0\{\0[\s"]\0'),
}
_WIDE_OBJECT = re.compile(rb'\{(\0|\0{3})(?:\s\1)*+"\1[^\0]\1|"(\0|\0{3})k\2i\2n\2d\2"')
#: What an editor, a hand or a power cut can leave after a whole last entry. 1A is Ctrl-Z.
_PADDING = b"\0\x1a, \t\r"
_CODE_PAGES = ("latin-1", "cp932", "gbk")
_TRAILING_COMMA = re.compile(r",\s*(?=[}\]]|$)")
_LONE_CR_BETWEEN_RECORDS = re.compile(rb"\}\r+\{")


class BadLine(Exception):
    """`index` counts from the first line of the block."""

    def __init__(self, index: int, reason: str) -> None:
        self.index = index
        self.reason = reason


class _RawConfig(msgspec.Struct):
    config: msgspec.Raw


def decode_block(lines: list[bytes], dialect: Dialect) -> list[Entry]:
    """The entries of `lines`, leaving out the blank ones. Raises `BadLine` at the first."""
    decoded, doubtful = _decode_quickly(lines, dialect)
    for index in doubtful:
        try:
            decoded[index] = _settle(decoded[index], lines[index], dialect)
        except InvalidEntry as error:
            raise BadLine(index, str(error)) from None
    return list(filter(None, decoded))


def decode_each(lines: list[bytes], dialect: Dialect) -> list[Entry | str | None]:
    """For each line its entry, the reason why it is bad, or None if it is blank."""
    decoded, doubtful = _decode_quickly(lines, dialect)
    outcomes: list[Entry | str | None] = list(decoded)
    for index in doubtful:
        try:
            outcomes[index] = _settle(decoded[index], lines[index], dialect)
        except InvalidEntry as error:
            outcomes[index] = str(error)
    return outcomes


def _decode_quickly(lines: list[bytes], dialect: Dialect) -> tuple[list[Entry | None], list[int]]:
    """What msgspec makes of each line, and the indexes at which that is not the last word."""
    require_room(2 * sum(map(len, lines)))  # the text, and a copy in which to undo escapes
    decoded: list[Entry | None] = []
    remaining = iter(lines)
    while len(decoded) < len(lines):
        try:
            decoded.extend(map(fast_decode, remaining))
        except FAST_ERRORS:
            decoded.append(None)
    return decoded, plain_for(dialect, False).doubtful(decoded, lines)


def _settle(guess: Entry | None, line: bytes, dialect: Dialect) -> Entry | None:
    # A fork's header holds a whole conversation, and mostly only its config needs a closer look.
    if type(guess) is SegmentStart and plain_for(dialect, False).has_plain_history(guess, line):
        with contextlib.suppress(*FAST_ERRORS):
            text = bytes(msgspec.json.decode(line, type=_RawConfig).config).decode()
            config = Schema(dialect, writing=False).conform(jsontext.parse(text), Config)
            return msgspec.structs.replace(guess, config=config)
    return decode_line(line, dialect)


def decode_line(line: bytes, dialect: Dialect) -> Entry | None:
    """The line's entry, or None if it is blank. Raises `InvalidEntry`."""
    try:
        text = line.decode().rstrip("\r\n")
        if not text.strip(WHITE_SPACE):
            return None
        entry: Entry = Schema(dialect, writing=False).conform(jsontext.parse(text), Entry)
    except (UnicodeDecodeError, json.JSONDecodeError) as error:
        raise InvalidEntry(_cause(line, error)) from None
    return entry


def is_blank(line: bytes) -> bool:
    """Raises `UnicodeDecodeError`."""
    return not line.decode().strip(WHITE_SPACE)


def fragment_of(tail: bytes, *, first_line: bool) -> bytes:
    """Of the bytes after the last line feed, those that are no line, and so to be ignored."""
    if first_line and (wide_encoding(tail) or _LONE_CR_BETWEEN_RECORDS.search(tail)):
        return b""  # a whole log saved in another way must not read as an empty one
    if jsontext.is_complete(tail.decode("latin-1")):
        return b""
    line = tail.rstrip(_PADDING)
    if line != tail and line.endswith(b"}") and jsontext.is_complete(line.decode("latin-1")):
        return tail[len(line) :]
    return tail


def has_wide_text(data: bytes) -> bool:
    """Whether a part of a record in UTF-16 or UTF-32 is anywhere in it."""
    return _WIDE_OBJECT.search(data) is not None


def wide_encoding(start: bytes) -> str | None:
    """The codec of a file that begins with `start`, if that is UTF-16 or UTF-32."""
    return next((name for name, sign in _WIDE_ENCODINGS.items() if sign.match(start)), None)


def is_complete_in_a_code_page(line: bytes) -> bool:
    # In the East Asian code pages, the second byte of a character can be a backslash.
    return any(jsontext.is_complete(line.decode(page, "replace")) for page in _CODE_PAGES)


def _cause(line: bytes, error: UnicodeDecodeError | json.JSONDecodeError) -> str:
    if encoding := wide_encoding(line):
        return f"the text is {encoding[:6].upper()}; save the file as UTF-8"
    if b"\0" in line:
        return "the line holds NUL bytes, as a power cut can leave"
    if isinstance(error, UnicodeDecodeError):
        cause = f"invalid UTF-8 at byte {error.start + 1}"
        if is_complete_in_a_code_page(line):
            cause += "; if the file is in a legacy code page, save it as UTF-8"
        return cause
    if line.strip() in (b"{", b"[", b"[{"):
        return "the JSON is pretty-printed; a log has one entry per line"
    if error.doc.startswith("\ufeff"):
        return "a byte order mark is allowed only at the start of the file"
    if error.msg == "Extra data" and error.doc.startswith("{", error.pos):
        if _LONE_CR_BETWEEN_RECORDS.search(line):
            return "lines end in a lone CR; save the file with LF or CRLF"
        return f"two records are glued together at column {error.colno}"
    if error.msg.startswith("Unterminated") or error.pos >= len(error.doc.rstrip()):
        return "the JSON is cut off"
    here = error.doc[error.pos : error.pos + 20]
    comma = error.doc.rfind(",", 0, error.pos + 1)
    trailing = comma >= 0 and _TRAILING_COMMA.match(error.doc, comma)
    if trailing and error.pos <= trailing.end():
        return f"not JSON: a trailing comma at column {error.colno}"
    return f"not JSON: {error.msg.removesuffix(' at').lower()} at column {error.colno}: {here!r}"
