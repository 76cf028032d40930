"""The vocabulary of the contract's traces."""

from collections.abc import Iterator
from typing import NamedTuple

from sessioncheck.adapters.ids import SYMBOL, Ids
from sessioncheck.adapters.segment_codec import Codec, check_trace_record
from sessioncheck.adapters.segment_files import STRAYS
from sessioncheck.compare import Json, difference, same
from sessioncheck.errors import describe
from sessioncheck.steps import Op, check_fields, without
from sessionspec.values import Key


class Shape(NamedTuple):
    #: `read`, `write` or `damage`.
    does: str
    #: The names of its fields; a question mark ends an optional one.
    fields: str
    #: Whether it needs the store to keep the format's files.
    on_files: bool = False


SHAPES = {
    "append": Shape("write", "session segment entry expected_count? times? scribble?"),
    "create_segment": Shape("write", "session segment entries times? scribble?"),
    "create_many": Shape("write", "count session?"),
    "truncate": Shape("write", "session segment count expected_count?"),
    "delete_session": Shape("write", "session"),
    "append_trace": Shape("write", "session segment record"),
    "create": Shape("write", "session segment state"),
    "fork": Shape("write", "session segment state"),
    "fork_at": Shape("write", "session segment turn into"),
    "compact": Shape("write", "session segment state into"),
    "ensure_head_or_fork": Shape("write", "session segment tally state into"),
    "save_delta": Shape("write", "session segment items expected_count?"),
    "save": Shape("write", "session segment entry expected_count?"),
    "read_all": Shape("read", "session segment scribble?"),
    "read_entry_count": Shape("read", "session segment"),
    "exists": Shape("read", "session segment"),
    "restore": Shape("read", "session segment"),
    "restore_by_segment": Shape("read", "segment"),
    "lookup_session_of": Shape("read", "segment"),
    "list_sessions": Shape("read", "scribble?"),
    "list_segments": Shape("read", "session scribble?"),
    "insert_line": Shape("damage", "session segment at is bytes entry?", on_files=True),
    "end_with": Shape("damage", "session segment is bytes entry?", on_files=True),
    "add_bom": Shape("damage", "session segment", on_files=True),
    "add_stray": Shape("damage", "session what", on_files=True),
    "count_lines": Shape("read", "session segment bytes", on_files=True),
    "find_fragment": Shape("read", "session segment bytes", on_files=True),
    "compare_lines": Shape("read", "session segment", on_files=True),
    "read_trace": Shape("read", "session segment", on_files=True),
}
#: Entries of these kinds come from `create` and `save_delta`, and have no `save_` function.
NOT_SAVED = ("segment_start", "assistant_item", "tool_result")
ID_FIELDS = ("session", "segment", "into")

_STATE_FIELDS = {"system_prompt", "config", "history", "user_segments", "turn_count"}
_LINE_KINDS = {
    "insert_line": ("entry", "blank", "bad", "not UTF-8"),
    "end_with": ("entry", "bad", "fragment"),
}


def op_on(name: str, key: Key, **fields: Json) -> Op:
    return {"op": name, "session": key.session, "segment": key.segment, **fields}


def key_of(op: Op) -> Key:
    return Key(op["session"], op["segment"])


def keys_of(op: Op) -> Iterator[Key]:
    """The segments that an operation names."""
    if "session" in op:
        yield from (Key(op["session"], op[name]) for name in ("segment", "into") if name in op)


def looks_for(damage: Op) -> list[Op]:
    """The read that shows what has become of the bytes that a step put into a file, if any."""
    name = {"entry": "count_lines", "fragment": "find_fragment"}.get(damage.get("is", ""))
    return [op_on(name, key_of(damage), bytes=damage["bytes"])] if name else []


def validate(op: Op, dialect: str) -> None:
    if op["op"] not in SHAPES:
        raise ValueError(f"unknown operation {op['op']!r:.60}")
    check_fields(op, SHAPES[op["op"]].fields)
    for name in without(op, "op"):
        try:
            fine = _is_fine(op, name, Codec(Ids(0), dialect))
        except (ValueError, TypeError, LookupError, AttributeError) as error:
            raise ValueError(f"bad {name!r} in {op['op']}: {describe(error)}") from None
        if not fine:
            raise ValueError(f"bad {name!r} in {op['op']}: {op[name]!r:.80}")


def _is_fine(op: Op, name: str, codec: Codec) -> bool:
    value = op[name]

    def reads_back(entries: list[Json]) -> bool:
        """The model compares as JSON, so an entry must be spelled as the store gives it back."""
        for entry in entries:
            [back] = codec.entries_data([codec.entry(entry)])
            if not same(entry, back):
                field = difference(entry, back).path.removeprefix(".")
                raise ValueError(f"{field:.60} is unknown, or not spelled as a store gives it back")
        return True

    match name:
        case "session" | "segment" | "into":
            return SYMBOL.fullmatch(value) is not None
        case "entry":
            return reads_back([value]) and not (op["op"] == "save" and value["kind"] in NOT_SAVED)
        case "entries":
            return isinstance(value, list) and reads_back(value)
        case "items":
            entries = [{"kind": "assistant_item", "ts": 0, "item": item} for item in value]
            return isinstance(value, list) and reads_back(entries)
        case "state":
            back = codec.state_data(codec.state(value))
            fields_fine = all(k in _STATE_FIELDS and same(v, back[k]) for k, v in value.items())
            return fields_fine and _is_count(value.get("turn_count", 0), 2**64)
        case "record":
            return check_trace_record(value)
        case "is":
            return value in _LINE_KINDS[op["op"]] and (value == "entry") == ("entry" in op)
        case "bytes":
            return isinstance(value, str) and value.isascii() and "%0A" not in value.upper()
        case "what":
            return value in STRAYS
        case "scribble":
            return value is True
        case "times":
            return _is_count(value, 100_002) and value > 1 and "expected_count" not in op
    return _is_count(value, 1000 if op["op"] == "create_many" else 2**64)


def _is_count(value: object, limit: int) -> bool:
    return type(value) is int and 0 <= value < limit
