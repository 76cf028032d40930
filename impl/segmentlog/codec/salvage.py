"""Finds the whole records in damaged bytes, in one pass.

Looking for anything that parses would also find objects inside a cut record. So this follows the
syntax of each record until it closes or breaks, and looks for the next one from there.
"""

import mmap
import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple, TypeAlias

from msgspec import inspect as types

from segmentlog.codec.decode import has_wide_text, is_complete_in_a_code_page
from segmentlog.codec.jsontext import MAX_DEPTH
from segmentlog.entries import Entry

Data: TypeAlias = bytes | mmap.mmap

# Lenient on purpose: the decoder has the last word on whatever is found.
_STRING = rb'"(?:[^"\\]++|\\.)*+"?'
_TOKEN = re.compile(rb'\s*+(?:(%s)|([{}\[\],:])|[^\s"{}\[\],:]++)' % _STRING, re.S)
_STRINGS = re.compile(_STRING, re.S)
_STRING_OR_SPACE = re.compile(rb"(%s)|[ \t\r\n]+" % _STRING, re.S)
_BETWEEN_NULS = re.compile(rb"[^\0]+")
_RECORD_START = re.compile(rb'\{\s*+"')
_SEPARATORS = re.compile(rb"[\s,\[\]]*+")
_PARENT_GOES_ON = re.compile(rb"\s*+[,\]}]")
_AS_PAYLOAD = re.compile(rb'"payload"\s*:\s*\Z')


def _typed_keys(kind: types.Type) -> set[bytes]:
    if isinstance(kind, types.UnionType):
        return set().union(*map(_typed_keys, kind.types))
    if isinstance(kind, types.VarTupleType):
        return _typed_keys(kind.item_type)
    if not isinstance(kind, types.StructType):
        return set()
    fields = [field for field in kind.fields if not isinstance(field.type, types.AnyType)]
    own = {b'"kind"', *(f'"{field.name}"'.encode() for field in fields)}
    return own.union(*(_typed_keys(field.type) for field in fields))


# No entry belongs under these keys, so one that is found there was written after a cut.
_TYPED_KEYS = _typed_keys(types.type_info(Entry))


class _Open(NamedTuple):
    start: int
    closer: bytes
    #: Whether it sits in a payload or an unknown field, which may hold anything.
    free_form: bool


def whole_records(data: Data, start: int, stop: int) -> Iterator[tuple[int, int]]:
    """The spans of the complete objects in one line that are not part of another record."""
    for piece in _BETWEEN_NULS.finditer(data, start, stop):
        position, end = piece.span()
        # Only at the start of the line, and after a record, do we know that we are outside one.
        outside = position == start
        while found := _RECORD_START.search(data, position, end):
            first = found.start()
            outside = outside and _SEPARATORS.fullmatch(data, position, first) is not None
            span, position = _follow(data, first, end)
            outside = outside and span is not None and span[0] == first
            if span and (outside or not _looks_nested(data, *span, start, end)):
                yield span


def may_hold_an_entry(fragment: bytes) -> bool:
    """Whether it has one that is whole, but glued to something or in another encoding."""
    fragment = fragment[:3].lstrip(b"\0") + fragment[3:]  # the rest of a wide line feed
    records = (fragment[first:last] for first, last in whole_records(fragment, 0, len(fragment)))
    if any(b'"kind"' in record and b'"ts"' in record for record in records):
        return True
    return has_wide_text(fragment) or (
        not fragment.isascii() and is_complete_in_a_code_page(fragment)
    )


def open_brackets(line: bytes) -> int:
    """How many more brackets the line opens than it closes."""
    bare = _STRINGS.sub(b"", line)
    return bare.count(b"{") + bare.count(b"[") - bare.count(b"}") - bare.count(b"]")


def on_one_line(record: bytes) -> bytes:
    """Valid JSON without the white space between its tokens."""
    return _STRING_OR_SPACE.sub(rb"\1", record)


def _looks_nested(data: Data, first: int, last: int, start: int, end: int) -> bool:
    before = _AS_PAYLOAD.search(data, max(start, first - 32), first)
    return bool(before or _PARENT_GOES_ON.match(data, last, end))


def _follow(data: Data, position: int, end: int) -> tuple[tuple[int, int] | None, int]:
    """Read the record at `position`: a whole object, if there is one, and where to go on."""
    # A record that was cut where a value is due takes in the next one, and so on: keep the inmost.
    stack: deque[_Open] = deque(maxlen=2 * MAX_DEPTH)
    expected, free_form = "value", False
    closed = string = None  # the span of the last token, if it ended an object or was a string
    while token := _TOKEN.match(data, position, end):
        mark, just_closed = token[2], None
        if mark in (b"{", b"[") and expected == "value":
            stack.append(_Open(token.start(2), b"}" if mark == b"{" else b"]", free_form))
            expected = "key" if mark == b"{" else "value"
        elif stack and mark == stack[-1].closer:
            first, _, free_form = stack.pop()
            just_closed = (first, token.end()) if mark == b"}" and not free_form else None
            if not stack:
                return just_closed, token.end()
            expected = "comma"
        elif mark == b"," and expected == "comma":
            expected = "key" if stack[-1].closer == b"}" else "value"
        elif mark == b":" and expected == "colon":
            expected = "value"
        elif token.lastindex == 1 and expected == "key":
            expected, free_form = "colon", stack[-1].free_form or token[1] not in _TYPED_KEYS
        elif mark is None and expected == "value":
            expected = "comma"
        else:
            break
        closed, string = just_closed, token.span(1) if token.lastindex == 1 else None
        position = token.end()
    # A string that was cut runs on to the first quote of the next record.
    return closed, string[0] + 1 if string else position
