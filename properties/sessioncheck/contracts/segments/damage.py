"""The operations that damage the real files, and those that see what has become of the damage."""

import json
import re
from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.segments import bad_bytes, files
from sessioncheck.contracts.segments.bad_bytes import damage, written_elsewhere
from sessioncheck.contracts.segments.contract import key_of, log_of, segments
from sessioncheck.contracts.segments.entries import shapes_for
from sessioncheck.contracts.segments.values import is_entry, turn_end
from sessioncheck.spec import Count, Given, OneOf, Op, Payload, Shape
from sessioncheck.spec.context import Context
from sessionspec import store as model
from sessionspec.values import Allowed, Bad, Blank, Entry, Key, Line, Log, Store

TORN = '{"kind":"turn_end","ts'
_FILLER = re.compile(r"(%00|x)\1{7,}")


class _Bytes(Shape):
    """Percent-encoded bytes, of the kind that the step's `is` names."""

    def draw(self, at: Context) -> Any:
        choose, kind = at.choose, at.op["is"]
        if kind == "entry":
            spaced, ending = choose.chance(0.5), choose.pick([b"", b"\r", b" "])
            return written_elsewhere(at.op["entry"], spaced=spaced, ending=ending)["bytes"]
        if kind == "fragment" and choose.chance(0.5):
            # Cut anywhere: also inside a character, or after an inner brace.
            entry = _foreign_entry(at.details).draw(at) | {files.FOREIGN_MARK: {"text": "\u20ac"}}
            whole = json.dumps(entry, separators=(",", ":"), ensure_ascii=False).encode()
            return damage(kind, whole[: -choose.between(1, min(len(whole) - 1, 200))])["bytes"]
        long_fragments = [] if choose.mix.small else bad_bytes.LONG_FRAGMENTS
        is_tail = at.op["op"] == "end_with"
        options = {
            "blank": bad_bytes.BLANKS,
            "not UTF-8": bad_bytes.NOT_UTF8,
            "fragment": bad_bytes.FRAGMENTS + long_fragments,
            "bad": bad_bytes.NO_ENTRY if is_tail else choose.pick([*bad_bytes.BAD_LINES.values()]),
        }
        return damage(kind, choose.pick(options[kind]))["bytes"]

    def small(self, at: Context) -> Iterator[Any]:
        yield TORN if at.op.get("is") == "fragment" else "garbage"

    edges = small

    def accepts(self, value: Any, at: Context) -> bool:
        return isinstance(value, str) and value.isascii() and "%0A" not in value.upper()

    def simpler(self, value: Any) -> Iterator[Any]:
        return iter(())  # the bytes must stay of their kind, so `_plainer` does this


def _foreign_entry(details: Any) -> Shape:
    """An entry of another program's. Never a header, whose ids are known only in the run."""
    entries = shapes_for(details).entries
    kinds = OneOf(
        *(entries[kind] for kind in ("turn_end", "user_input", "assistant_item", "extension"))
    )
    return Payload(kinds, valid=is_entry)


class _ItsEntry(Given):
    def simpler(self, value: Any) -> Iterator[Any]:
        return iter(())  # the bytes spell it


def _plainer(op: Op) -> Iterator[Op]:
    if op["is"] == "entry" and op["entry"] != turn_end(1):
        yield op | written_elsewhere(turn_end(1))
    if op["is"] == "fragment" and len(op["bytes"]) > len(TORN):
        yield op | {"bytes": TORN}
    if op["is"] == "bad" and op["op"] == "insert_line" and op["bytes"] != "garbage":
        yield op | {"bytes": "garbage"}
    if op["is"] in ("bad", "fragment") and (run := _FILLER.search(op["bytes"])):
        length = len(run[0]) // len(run[1])
        for shorter in (1, length // 2, length * 7 // 8):
            yield op | {"bytes": op["bytes"].replace(run[0], run[1] * shorter, 1)}


class _Kind(OneOf):
    def simpler(self, value: Any) -> Iterator[Any]:
        return iter(())  # it says what the bytes are


def _line(op: Op) -> Line:
    if op["is"] == "entry":
        return Entry(op["entry"], op["bytes"])
    return Blank(op["bytes"]) if op["is"] == "blank" else Bad(op["bytes"], op["is"] == "bad")


def _lines(store: Store, session: str, segment: str) -> int:
    return len(store.logs.get(Key(session, segment), Log()).lines)


def looks_for(op: Op) -> list[Op]:
    """The read that shows what has become of the bytes that a step put into a file, if any."""
    read = {"entry": count_lines, "fragment": find_fragment}.get(op.get("is", ""))
    return [read(session=op["session"], segment=op["segment"], bytes=op["bytes"])] if read else []


_LINE: Any = {
    "entry": _ItsEntry(lambda is_, details: _foreign_entry(details) if is_ == "entry" else None),
    "bytes": _Bytes(),
    "needs": "damage",
    "simpler": _plainer,
    "shown_by": lambda op, thorough: looks_for(op) if thorough else [],
}


@segments.damage(files.end_with, is_=_Kind("fragment", "fragment", "entry", "bad"), **_LINE)
def end_with(store: Store, op: Op) -> Allowed:
    if key_of(op) not in store.logs:
        return [(None, store)]
    tail = op["bytes"] if op["is"] == "fragment" else _line(op)
    return [(None, model.end_without_line_feed(store, key_of(op), tail))]


@segments.damage(
    files.insert_line,
    at=Count(near=_lines, offset=0),
    is_=_Kind("bad", "blank", "entry", "not UTF-8"),
    **_LINE,
)
def insert_line(store: Store, op: Op, at: int) -> Allowed:
    if key_of(op) not in store.logs:
        return [(None, store)]
    return [(None, model.insert_line(store, key_of(op), at, _line(op)))]


@segments.damage(files.add_bom, needs="damage")
def add_bom(store: Store) -> Allowed:
    return [(None, store)]


@segments.damage(files.add_stray, key=["session"], what=OneOf(*files.STRAYS), needs="damage")
def add_stray(store: Store) -> Allowed:
    return [(None, store)]


_LOOKING: Any = {
    "bytes": _Bytes(),
    "external": True,
    "needs": "damage",
    "generated": False,
    "audit": "never",
}


@segments.read(files.count_lines, **_LOOKING)
def count_lines(store: Store, op: Op) -> Iterator[int]:
    yield sum(line.spelling == op["bytes"] for line in log_of(store, op).lines)


@segments.read(files.find_fragment, **_LOOKING)
def find_fragment(store: Store, op: Op) -> Iterator[bool]:
    yield True
    if op["bytes"] not in log_of(store, op).set_aside:
        yield False
