"""The declaration, over the model in `sessionspec.store` and `sessionspec.operations`."""

import itertools
from collections.abc import Iterable, Iterator
from typing import Any

from sessioncheck.contracts.segments import files, native, properties
from sessioncheck.contracts.segments.choices import widened, without_typed_input
from sessioncheck.contracts.segments.entries import dialect_of
from sessioncheck.contracts.segments.ids import SYMBOL
from sessioncheck.contracts.segments.lineage import lineage
from sessioncheck.contracts.segments.shorthand import spelled_out
from sessioncheck.contracts.segments.situations import situations
from sessioncheck.contracts.segments.values import ENTRY, ITEM, RECORD, SAVED_ENTRY, STATE, turn_end
from sessioncheck.spec import (
    Batch,
    Contract,
    Count,
    Id,
    ListOf,
    Method,
    New,
    OneOf,
    Op,
    Optional,
    Param,
    Payload,
    Ref,
)
from sessionspec import invariants, operations
from sessionspec import store as model
from sessionspec.replay import DIALECTS, EMPTY
from sessionspec.values import NOT_FOUND, Allowed, Error, Key, Log, Store

#: The time of every header and delta that an operation makes.
TS = 1


def _symbol(letter: str) -> Id:
    """Beside the plain ones, ids that are older, newer, and not UUIDv7 at all."""
    odd = [f"{letter}02", "z001", "a01", f"{letter}00", f"{letter}03"]
    pattern = SYMBOL.pattern
    return Id(
        f"{letter}{{n:02}}",
        many="yy{n:04}",
        usual=pattern,
        valid=pattern,
        alike=[odd],
        separators=(),
    )


def _broken_invariants(before: Store, step: Op, after: Store, details: Any) -> Iterable[str]:
    if step["op"] == "create_segment":  # they hold for logs that only grow and shrink
        return ()
    return invariants.broken_by(before, after, dialect_of(details))


SESSION, SEGMENT = _symbol("s"), _symbol("g")
segments = Contract(
    "segments",
    key={"session": SESSION, "segment": SEGMENT},
    initial=Store(),
    resends=True,
    shared=True,
    properties=list(properties.PROPERTIES.values()),
    name_failure=properties.name_failure,
    respelled=spelled_out,
    binding=native.BINDING,
    promises=["processes", "faults", "kill", "power-cut"],
    strict=True,
    dialects=[{"dialect": name} for name in DIALECTS],
    situations=situations,
    model_invariants=_broken_invariants,
    lineage=lineage,
)


def key_of(op: Op) -> Key:
    return Key(op["session"], op["segment"])


def log_of(store: Store, op: Op) -> Log:
    return store.logs.get(key_of(op), Log())


def _length(store: Store, session: str, segment: str) -> int:
    return store.logs.get(Key(session, segment), Log()).count


def _turns(store: Store, session: str, segment: str) -> list[int]:
    entries = store.logs.get(Key(session, segment), Log()).entries
    return list(
        dict.fromkeys(entry["turn_count"] for entry in entries if entry["kind"] == "turn_end")
    )


def _answers(allowed: Allowed) -> list[Any]:
    return [answer for answer, _ in allowed]


def _nothing_yet(store: Store, op: Op) -> list[Store]:
    """A failed first write may leave an empty session or segment."""
    return model.after_failed_write(store, Key(op["session"], op.get("into") or op["segment"]))


def _function(name: str, *parameters: Any, **options: Any) -> Method:
    return Method(name, *parameters, of=native.OPERATIONS, **options)


KEY = ("session", "segment")
EXPECTED = Optional(Count(near=_length, offset=0))
_IF: Any = {"expected_count": "expected_count"}
_TS = Param("ts", lambda: TS)
_NEW: Any = {"new_segment": "into", "ts": _TS, "returns": native.HEAD}
_FRESH: Any = _NEW | {"new_session": "session", "new_segment": "segment"}
_COMPOSITE: Any = {"overlaps": "composite", "partial": _nothing_yet}

# The store's methods


@segments.write(
    Method("append", *KEY, "entry", **_IF),
    entry=ENTRY,
    expected_count=EXPECTED,
    partial=_nothing_yet,
)
def append(store: Store, op: Op, details: Any) -> Allowed:
    allowed = model.append(store, key_of(op), [op["entry"]], op.get("expected_count"))
    return widened(allowed, store, op, details)


@segments.write(
    Method("truncate", *KEY, "count", **_IF), count=Count(near=_length), expected_count=EXPECTED
)
def truncate(store: Store, op: Op, count: int, details: Any) -> Allowed:
    allowed = model.truncate(store, key_of(op), count, op.get("expected_count"))
    return widened(allowed, store, op, details)


def _as_appends(op: Op) -> Iterator[Op]:
    entries = [
        *op.get("entries", ()),
        *({"kind": "assistant_item", "ts": 1, "item": i} for i in op.get("items", ())),
    ]
    return (
        append(session=op["session"], segment=op["segment"], entry=entry) for entry in entries[:5]
    )


@segments.write(
    Method("create_segment", *KEY, "entries"),
    entries=Batch(ENTRY, atomic=True),
    partial=_nothing_yet,
    simpler=_as_appends,
)
def create_segment(store: Store, op: Op, entries: list[Any]) -> Allowed:
    return model.create_segment(store, key_of(op), entries)


@segments.write(Method("delete_session", "session"), key=["session"])
def delete_session(store: Store, session: str, alongside: Any = ()) -> Allowed:
    """A first write that is under way may show before it has happened, as an empty session."""
    makers = ("append", "create_segment", "append_trace")
    is_being_made = any(op["op"] in makers and op["session"] == session for op in alongside)
    stores = [store, store.with_session(session)] if is_being_made else [store]
    return [allowed for each in stores for allowed in model.delete_session(each, session)]


@segments.read(Method("read_all", *KEY, returns=native.ENTRIES), observe=without_typed_input)
def read_all(store: Store, op: Op, details: Any) -> list[Any]:
    return _answers(widened(model.read_all(store, key_of(op)), store, op, details))


@segments.read(Method("read_entry_count", *KEY))
def read_entry_count(store: Store, op: Op, details: Any) -> list[Any]:
    return _answers(widened(model.read_entry_count(store, key_of(op)), store, op, details))


@segments.read(Method("exists", *KEY), audit="thorough")
def exists(store: Store, op: Op) -> list[Any]:
    return _answers(model.exists(store, key_of(op)))


# A listing need not be a snapshot, and a lookup is a walk through one.


@segments.read(Method("list_sessions", returns=native.IDS), key=[], overlaps="free")
def list_sessions(store: Store) -> list[Any]:
    return _answers(model.list_sessions(store))


@segments.read(
    Method("list_segments", "session", returns=native.IDS), key=["session"], overlaps="free"
)
def list_segments(store: Store, session: str) -> list[Any]:
    return _answers(model.list_segments(store, session))


@segments.read(
    Method("lookup_session_of", "segment", returns=native.IDS),
    key=["segment"],
    overlaps="free",
    audit="thorough",
)
def lookup_session_of(store: Store, segment: str) -> list[Any]:
    return _answers(model.lookup_session_of(store, segment))


# Forks, compaction and replay, which are made of those methods


@segments.write(
    _function("fork_at", *KEY, "turn", **_NEW),
    turn=Ref(
        _turns,
        otherwise=Payload(OneOf(0, 3), valid=lambda turn: type(turn) is int and 0 <= turn < 2**64),
    ),
    into=New(SEGMENT),
    **_COMPOSITE,
)
def fork_at(store: Store, op: Op, turn: int, into: str, details: Any) -> Allowed:
    allowed = operations.fork_at(store, key_of(op), turn, into, TS, dialect_of(details))
    return widened(allowed, store, op, details)


def _as_a_start(op: Op) -> Iterator[Op]:
    where = {"session": op["session"], "segment": op.get("into") or op["segment"]}
    yield create_segment(**where, entries=[turn_end(1)])
    if op["op"] != "create":
        yield create(**where, state=op["state"])


_SEEDED: Any = _COMPOSITE | {"state": STATE, "simpler": _as_a_start}


@segments.write(
    _function("create_compacted_segment", *KEY, "state", **_NEW), into=New(SEGMENT), **_SEEDED
)
def compact(store: Store, op: Op, state: Any, into: str) -> Allowed:
    return operations.compact(store, key_of(op), EMPTY | state, into, TS)


@segments.write(
    _function(
        "ensure_head_or_fork",
        Param("head", lambda session, segment, tally: [session, segment, tally]),
        "state",
        **_NEW,
    ),
    tally=Count(near=_length),
    into=New(SEGMENT),
    **_SEEDED,
)
def ensure_head_or_fork(
    store: Store, op: Op, tally: int, state: Any, into: str, details: Any
) -> Allowed:
    allowed = operations.ensure_head_or_fork(store, key_of(op), tally, EMPTY | state, into, TS)
    return widened(allowed, store, op, details)


@segments.write(_function("create", "state", **_FRESH), **_SEEDED)
def create(store: Store, op: Op, state: Any, details: Any) -> Allowed:
    return widened(operations.create(store, key_of(op), EMPTY | state, TS), store, op, details)


@segments.write(_function("fork", "state", **_FRESH), session=New(SESSION), **_SEEDED)
def fork(store: Store, op: Op, state: Any) -> Allowed:
    return operations.fork(store, key_of(op), EMPTY | state, TS)


def _some_of_the_delta(
    store: Store, op: Op, items: list[Any], expected_count: int | None = None
) -> Iterator[Store]:
    yield from _nothing_yet(store, op)
    entries = operations.delta_entries(items, TS)
    for length in range(1, len(entries)):
        yield model.append(store, key_of(op), entries[:length], expected_count)[0][1]


def _rest_of_the_delta(
    store: Store, op: Op, items: list[Any], expected_count: int | None = None
) -> Iterator[tuple[Store, Op]]:
    """Some entries may be stored, and the next one still on its way."""
    if expected_count in (None, log_of(store, op).count):
        for stored, entry in itertools.pairwise(operations.delta_entries(items, TS)):
            store = model.append(store, key_of(op), [stored])[0][1]
            yield store, append(session=op["session"], segment=op["segment"], entry=entry)


@segments.write(
    _function("save_delta", *KEY, "items", ts=_TS, **_IF),
    items=ListOf(ITEM),
    expected_count=EXPECTED,
    overlaps="composite",
    partial=_some_of_the_delta,
    in_flight=_rest_of_the_delta,
    simpler=_as_appends,
)
def save_delta(store: Store, op: Op, items: list[Any], details: Any) -> Allowed:
    entries = operations.delta_entries(items, TS)
    if not entries:
        return [(0, store)]
    appended = model.append(store, key_of(op), entries, op.get("expected_count"))
    return [
        (answer if isinstance(answer, Error) else len(entries), after)
        for answer, after in widened(appended, store, op, details)
    ]


@segments.write(
    native.save,
    entry=SAVED_ENTRY,
    expected_count=EXPECTED,
    simpler=lambda op: [op | {"op": "append"}],
    **_COMPOSITE,
)
def save(store: Store, op: Op, details: Any) -> Any:
    return append.model(store, op, details)


@segments.read(
    _function("restore", *KEY, returns=native.STATE),
    observe=without_typed_input,
    overlaps="composite",
    audit="thorough",
)
def restore(store: Store, op: Op, details: Any) -> list[Any]:
    allowed = operations.restore(store, key_of(op), dialect_of(details))
    return _answers(widened(allowed, store, op, details))


@segments.read(
    _function("restore_by_segment", "segment", returns=native.STATE),
    key=["segment"],
    observe=without_typed_input,
    overlaps="composite",
    audit="never",
)
def restore_by_segment(store: Store, op: Op, segment: str, details: Any) -> list[Any]:
    holders = [key for key in store.logs if key.segment == segment]
    allowed = [operations.restore(store, key, dialect_of(details))[0] for key in holders]
    return _answers(widened(allowed, store, op, details)) or [NOT_FOUND]


# Trace records, and the bytes in the files


@segments.write(
    Method("append_trace", *KEY, "record"),
    record=RECORD,
    partial=lambda store, op: _nothing_yet(store, op)[:2],
)
def append_trace(store: Store, op: Op, record: Any) -> Allowed:
    return model.append_trace(store, key_of(op), record)


@segments.read(files.read_trace, external=True, needs="damage", after="append_trace")
def read_trace(store: Store, op: Op) -> Iterator[Any]:
    records = store.traces.get(key_of(op), Log()).entries
    yield records
    # No store reads a trace, so only its next append shows whether it keeps an unended record.
    yield [*records, files.UNENDED]
    yield [*records[:-1], files.UNENDED]


@segments.read(files.compare_lines, external=True, needs="damage", audit="thorough")
def compare_lines(store: Store) -> Iterator[Any]:
    yield []
