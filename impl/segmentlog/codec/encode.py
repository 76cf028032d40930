"""Writes entries. Equal entries give equal bytes, and only what reads back is written."""

from typing import Any

import msgspec
from msgspec.structs import replace

from segmentlog.codec import jsontext
from segmentlog.codec.decode import FAST_ERRORS, fast_decode
from segmentlog.codec.plain import plain_for
from segmentlog.codec.schema import Schema
from segmentlog.dialects import Dialect, dialect_named
from segmentlog.entries import Config, Entry, SegmentStart
from segmentlog.errors import InvalidEntry
from segmentlog.fields import Json, Value
from segmentlog.trace import StreamEvent, TraceEntry

_encode = msgspec.json.Encoder(order="deterministic").encode

# One order that agrees with the field order of every stream event.
_EVENT_FIELDS = (
    *("index", "block_type", "metadata", "delta", "reason", "stop_reason", "reasoning"),
    *("id", "name", "text", "summary", "encrypted_content", "signature", "code", "message"),
    *("input_tokens", "output_tokens", "total_tokens"),
    *("cache_read_input_tokens", "cache_creation_input_tokens"),
    *("provider", "event_type", "data_preview", "data_len"),
)


def encode_line(entry: Entry, dialect: Dialect) -> bytes:
    """The entry's line, with its line feed. Raises `InvalidEntry`."""
    try:
        line = _encode(entry)
    except (*FAST_ERRORS, TypeError, OverflowError):
        return encode_strictly(entry, dialect)
    if len(line) > jsontext.MAX_LINE_BYTES:
        raise InvalidEntry(jsontext.TOO_LONG)
    plain = plain_for(dialect, True)
    try:
        if type(entry) is not SegmentStart:
            if fast_decode(line) == entry and not plain.doubtful((entry,), (line,)):
                return line + b"\n"
        elif fast_decode(line) == entry and plain.has_plain_history(entry, line):
            config = _canonical(Schema(dialect, writing=True).conform(entry.config, Config))
            typed_input = entry.user_segments or None
            return _finished(_encode(replace(entry, config=config, user_segments=typed_input)))
    except FAST_ERRORS:
        pass
    return encode_strictly(entry, dialect)


def encode_strictly(entry: Entry, dialect: Dialect) -> bytes:
    """What `encode_line` means, without its shortcuts."""
    return _finished(_encode(_canonical(Schema(dialect, writing=True).conform(entry, Entry))))


def canonical_lines(entries: list[Entry], dialect: Dialect) -> list[bytes]:
    """For entries that were just read: their lines without line feeds, however long."""
    lines = list(map(_encode, entries))
    for index in plain_for(dialect, True).doubtful(entries, lines):
        lines[index] = _encode(_canonical(entries[index]))
    return lines


def encode_trace_line(entry: TraceEntry, dialect: Dialect) -> bytes:
    # msgspec cannot describe a union whose tag is not the first field, so name the one class.
    if not isinstance(entry, TraceEntry):
        raise InvalidEntry(f"a {type(entry).__name__} is not a trace entry")
    record = _canonical(Schema(dialect, writing=True).conform(entry, type(entry)))
    if isinstance(record, StreamEvent):
        record = replace(record, event=_in_event_order(record.event))
    return _finished(_encode(record))


def to_json(value: object) -> Json:
    """An entry, a `State` or any part of them as plain JSON data, in the format's shape."""
    return msgspec.json.decode(msgspec.json.encode(value))


def from_json(data: Json, *, dialect: str = "current") -> Entry:
    """The entry that `data` describes. Raises `InvalidEntry` if it could not be stored."""
    entry: Entry = Schema(dialect_named(dialect), writing=True).conform(data, Entry)
    return entry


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


def _in_event_order(value: Json) -> Json:
    if not isinstance(value, dict):
        return value
    keys = [key for key in _EVENT_FIELDS if key in value] + sorted(value.keys() - _EVENT_FIELDS)
    fields = (_encode(key) + b":" + _encode(_in_event_order(value[key])) for key in keys)
    return msgspec.Raw(b"{" + b",".join(fields) + b"}")


def _finished(line: bytes) -> bytes:
    if len(line) > jsontext.MAX_LINE_BYTES:
        raise InvalidEntry(jsontext.TOO_LONG)
    return line + b"\n"
