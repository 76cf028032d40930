"""Writes entries. Equal entries give equal bytes, and only what reads back is written."""

from typing import Any

import msgspec

from segmentlog.codec import jsontext
from segmentlog.codec.decode import FAST_ERRORS, fast_decode
from segmentlog.codec.plain import unusual
from segmentlog.codec.schema import Schema
from segmentlog.dialects import Dialect, dialect_named
from segmentlog.entries import Config, Entry
from segmentlog.errors import InvalidEntry
from segmentlog.fields import Json, Value
from segmentlog.trace import TraceEntry

_encode = msgspec.json.Encoder(order="deterministic").encode


def encode_line(entry: Entry, dialect: Dialect) -> bytes:
    """The entry's line, with its line feed. Raises `InvalidEntry`."""
    try:
        line = _encode(entry)
    except (*FAST_ERRORS, TypeError, OverflowError):
        return _encode_strictly(entry, Entry, dialect)
    _check_length(line)
    try:
        if fast_decode(line) == entry and not unusual([entry]):
            return line + b"\n"
    except FAST_ERRORS:
        pass
    return _encode_strictly(entry, Entry, dialect)


def encode_trace_line(entry: TraceEntry, dialect: Dialect) -> bytes:
    # msgspec cannot describe a union whose tag is not the first field, so name the one class.
    if not isinstance(entry, TraceEntry):
        raise InvalidEntry(f"a {type(entry).__name__} is not a trace entry")
    return _encode_strictly(entry, type(entry), dialect)


def to_json(value: object) -> Json:
    """An entry, a `State` or any part of them as plain JSON data, in the format's shape."""
    return msgspec.json.decode(msgspec.json.encode(value))


def from_json(data: Json, *, dialect: str = "current") -> Entry:
    """The entry that `data` describes. Raises `InvalidEntry` if it could not be stored."""
    entry: Entry = Schema(dialect_named(dialect), writing=True).conform(data, Entry)
    return entry


def _encode_strictly(value: object, annotation: Any, dialect: Dialect) -> bytes:
    conformed = Schema(dialect, writing=True).conform(value, annotation)
    line = _encode(_canonical(conformed))
    _check_length(line)
    return line + b"\n"


def _canonical(value: Any, f32: bool = False) -> Any:
    """`value` with its floats spelled as the format spells them."""
    if isinstance(value, float):
        return msgspec.Raw(jsontext.spell_float(value, f32=f32).encode())
    if isinstance(value, list):
        return [_canonical(element) for element in value]
    if isinstance(value, tuple):
        return tuple(map(_canonical, value))
    if isinstance(value, dict):
        return {key: _canonical(field) for key, field in value.items()}
    if isinstance(value, Value):
        fields = msgspec.structs.asdict(value).items()
        return type(value)(**{k: _canonical(v, isinstance(value, Config)) for k, v in fields})
    return value


def _check_length(line: bytes) -> None:
    if len(line) > jsontext.MAX_LINE_BYTES:
        raise InvalidEntry(jsontext.TOO_LONG)
