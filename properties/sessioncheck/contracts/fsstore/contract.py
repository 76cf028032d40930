"""The declaration: that of `segments`, and the operations that only an `FsStore` must answer."""

from collections.abc import Iterator
from typing import Any
from urllib.parse import unquote

import attrs

from sessioncheck.contracts.fsstore import native, properties, trials, unstorable
from sessioncheck.contracts.fsstore.descriptors import DESCRIPTORS
from sessioncheck.contracts.fsstore.values import LOOSENESS
from sessioncheck.contracts.segments import bad_bytes
from sessioncheck.contracts.segments.complete import CONTRACT as SEGMENTS
from sessioncheck.contracts.segments.contract import append, key_of, log_of
from sessioncheck.contracts.segments.damage import end_with, looks_for
from sessioncheck.contracts.segments.values import ENTRY
from sessioncheck.core.steps import without
from sessioncheck.spec import Error, Int, ListOf, OneOf, Op, Optional, Payload, Text
from sessioncheck.spec.dependent import Dependent
from sessionspec import spelling
from sessionspec.spelling import MAX_LINE_BYTES
from sessionspec.values import Allowed, Entry, Line, Log, Store

fsstore = SEGMENTS.copy("fsstore")
fsstore.over = SEGMENTS
fsstore.forget_examples()  # the examples of `segments` run under that contract
fsstore.binding = attrs.evolve(
    SEGMENTS.binding,
    wrap=native.opened,
    errors=native.ERRORS,
    subfolder=native.SUBFOLDER,
    room=4 * MAX_LINE_BYTES,
    scripted=False,
)
# Every audit looks for a torn fragment, so that it must outlast a crash too.
fsstore.operations[end_with.name] = attrs.evolve(end_with, shown_by=looks_for)

WRITES = ("append", "create_segment", "append_trace")
REMOVALS = ("truncate", "create_segment", "delete_session")
#: The words by which an error names what is wrong with each of these lines.
CAUSES = {
    bad_bytes.damage("bad", line)["bytes"]: cause
    for cause, lines in {
        "not JSON": bad_bytes.BAD_LINES["garbage"],
        "cut off": bad_bytes.BAD_LINES["cut"][1:],
        "glued": bad_bytes.BAD_LINES["glued"][:1],
        "NUL": bad_bytes.BAD_LINES["NULs"],
        "invalid UTF-8": bad_bytes.NOT_UTF8,
        "unknown": bad_bytes.NO_ENTRY[:1],
        "missing field": bad_bytes.NO_ENTRY[1:2],
    }.items()
    for line in lines
}
_LOOK: Any = {"external": True, "needs": "damage", "generated": False}
_TRIAL: Any = _LOOK | {"key": [], "audit": "never"}
_BYTES = Dependent("", valid=lambda value, at: isinstance(value, str) and value.isascii())


def _without_proc(traits: Any) -> str | None:
    return None if DESCRIPTORS.is_dir() else f"this system has no {DESCRIPTORS}"


def _text(line: Line) -> str:
    if isinstance(line, Entry) and line.spelling is None:
        return spelling.line(line.data)
    return unquote(line.spelling or "")


@fsstore.read(
    native.read_lines,
    file=Payload("log", valid=lambda file: file in ("log", "trace")),
    checks=properties.EXACT_BYTES,
    audit="thorough",
    **_LOOK,
)
def read_lines(store: Store, op: Op, file: str) -> Iterator[list[str]]:
    if file == "trace":
        yield list(map(spelling.trace_line, store.traces.get(key_of(op), Log()).entries))
    else:
        yield list(map(_text, log_of(store, op).lines))


def _cause(store: Store, op: Op) -> str | None:
    """The cause of a log's only bad line, unless that is line 1, which may show an encoding."""
    match list(log_of(store, op).bad_lines.items()):
        case [(number, line)] if number > 1:
            return CAUSES.get(line.spelling)
    return None


def _cause_in(store: Store, reason: Any, op: Op) -> Any:
    cause = _cause(store, op)
    return cause if cause is None or cause in reason else reason


@fsstore.read(
    native.read_cause, checks=properties.NAMES_THE_CAUSE, observe=_cause_in, audit="never", **_LOOK
)
def read_cause(store: Store, op: Op) -> Iterator[str | None]:
    yield _cause(store, op)


@fsstore.write(
    native.write_unstorable, **unstorable.ARGUMENTS, checks=properties.REFUSES_UNSTORABLE
)
def write_unstorable(store: Store) -> Allowed:
    return [(Error("invalid"), store)]


@fsstore.write(
    native.append_loosely,
    entry=ENTRY,
    how=OneOf(*LOOSENESS),
    checks=properties.TAKES_LOOSE_TYPES,
    partial=append.partial,
    simpler=lambda op: [without(op, "how") | {"op": "append"}],
)
def append_loosely(store: Store, op: Op, details: Any) -> Any:
    return append.model(store, op, details)


@fsstore.read(
    trials.try_long_entry,
    width=Dependent(MAX_LINE_BYTES, valid=Int(1000, 2 * MAX_LINE_BYTES).accepts),
    entry=Dependent({}, valid=ENTRY.accepts),
    text=Dependent("", valid=lambda text, at: ENTRY.accepts(at.op["entry"] | {text: ""}, at)),
    checks=properties.LINE_LIMIT,
    **_TRIAL,
)
def try_long_entry(store: Store, width: int) -> Iterator[int]:
    yield width + 1 if width <= MAX_LINE_BYTES else 0


def _without_unknown_digest(store: Store, answer: Any, op: Op) -> Any:
    """A header holds ids, for which the model has only symbols."""
    has_header = any(entry["kind"] == "segment_start" for entry in log_of(store, op).entries)
    return without(answer, "digest") if has_header else answer


@fsstore.read(
    native.verify,
    checks=properties.VERIFY_AGREES,
    observe=_without_unknown_digest,
    audit="thorough",
    **_LOOK,
)
def verify(store: Store, op: Op) -> Iterator[Any]:
    if (log := store.logs.get(key_of(op))) is None:
        yield None
        return
    counts = {"bad_lines": list(log.bad_lines), "entries": len(log.entries)}
    yield _without_unknown_digest(store, counts | {"digest": spelling.digest(log.entries)}, op)


@fsstore.read(
    trials.try_repair,
    bytes=_BYTES,
    holds_=Dependent([], valid=ListOf(Text()).accepts),
    encoding=Optional(OneOf("cp1252", "utf-16", "utf-16-be", "utf-32")),
    call=Optional("append"),
    checks=properties.KEEPS_WHOLE_ENTRIES,
    **_TRIAL,
)
def try_repair(store: Store, holds: list[str]) -> Iterator[list[str]]:
    yield holds


_RELEASING: Any = _TRIAL | {"checks": properties.RELEASES_FILES, "unless": _without_proc}


@fsstore.read(native.count_open, **_RELEASING)
def count_open(store: Store) -> Iterator[int]:
    yield 0


@fsstore.read(native.close_files, **_RELEASING | {"audit": "thorough"})
def close_files(store: Store) -> Iterator[list[str]]:
    yield []


@fsstore.read(trials.try_release, call=OneOf(*REMOVALS), **_RELEASING)
def try_release(store: Store) -> Iterator[int]:
    yield 0


@fsstore.read(
    trials.try_access,
    call=OneOf(*WRITES, "truncate"),
    umask=Int(0, 0o77),
    mode=Optional(Int(0o600, 0o777)),
    bytes=Optional(_BYTES),
    checks=properties.KEEPS_ACCESS,
    **_TRIAL,
)
def try_access(store: Store, op: Op, call: str, umask: int) -> Iterator[Any]:
    """A side file holds the log's text, so it is no more open than the log."""
    modes = {op["mode"]} if "mode" in op else set()
    if "mode" not in op or call == "append_trace":
        modes.add(0o666 & ~umask)
    elif call == "append" and not op.get("bytes", "}").endswith("}"):
        modes.add(op["mode"] & ~umask)
    yield {"modes": sorted(modes), "same_owner": True}


@fsstore.read(trials.try_linked_session, checks=properties.STRANGE_FILES, **_TRIAL)
def try_linked_session(store: Store) -> Iterator[Any]:
    yield {"listed": False, "entries": 2, "deleted": True, "files kept": True}


@fsstore.read(
    trials.try_text_for_an_id,
    call=OneOf(*trials.ARGUMENTS),
    checks=properties.REFUSES_MISUSE,
    **_TRIAL,
)
def try_text_for_an_id(store: Store) -> Iterator[str]:
    yield "TypeError"


@fsstore.read(
    trials.try_default_time, call=OneOf(*trials.SAVED), checks=properties.DEFAULTS, **_TRIAL
)
def try_default_time(store: Store) -> Iterator[str]:
    yield "now"


@fsstore.read(
    trials.try_modified_at, moments=ListOf(Int(0, 2**41)), checks=properties.MODIFIED_AT, **_TRIAL
)
def try_modified_at(store: Store, moments: list[int]) -> Iterator[int | None]:
    yield max(moments, default=None)
