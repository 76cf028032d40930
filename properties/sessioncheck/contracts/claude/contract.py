"""The declaration, over the model in `sessionspec.claude`."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.contracts.claude import native, properties
from sessioncheck.contracts.claude.entries import ENTRY
from sessioncheck.spec import (
    BATCH_IS_WHOLE,
    FREE,
    JSONB,
    Batch,
    Binding,
    Contract,
    Id,
    ListOf,
    Method,
    Op,
    Optional,
    Param,
    Wire,
)
from sessioncheck.spec.languages import is_javascript
from sessionspec import claude as model
from sessionspec.claude import Results, Transcripts

_MAX_PREFIXES = 20
_MAX_KEYS = 1_000_000


def _spread(op: Op) -> Iterator[Op] | None:
    """`append_to_many` is an append to each of many sessions, or subkeys of the one it names."""
    if op["op"] != "append_to_many":
        return None
    if type(op["count"]) is not int or not 1 <= op["count"] <= _MAX_KEYS:
        raise ValueError(f"bad 'count' in append_to_many: {op['count']!r:.80}")
    field, prefix = ("subpath", "subagents/") if "session" in op else ("session", "")
    one = {name: value for name, value in op.items() if name != "count"} | {"op": "append"}
    return (
        one | {field: f"{prefix}many-{n}", "entries": [{"type": "user", "n": n}]}
        for n in range(op["count"])
    )


#: For each part of a key: ids that differ only around a separator must stay apart.
_APART: Any = {"separators": properties.SEPARATORS, "checks": properties.SEPARATE}
_SUBPATH = Id(
    "subagents/agent-{n}",
    many="subagents/many-{n}",
    usual=r"subagents/[\w-]{1,60}(/[\w-]{1,60})*",
    also_alike=[
        ["subagents/a/b", "subagents/c/b", "subagents/a_b", "subagents/b"],
        ["subagents/b", "subagents/b.meta", "subagents/b.jsonl"],
        ["subagents/b", "b", "b.meta"],
        ["subagents/agent-1", "subagents/agent-1/workflows/run-1", "subagents/agent-10"],
    ],
    **_APART,
)
_PROJECT = Id(
    "p{n}",
    valid=rf"(?s)(?!/|.*\.\.|{native.CLOCK_PROJECT}$).+",
    also_alike=[["a", *(f"a{mark}b" for mark in ":/|")]],
    **_APART,
)
CONTRACT = claude = Contract(
    "claude",
    key={
        "project": _PROJECT,
        "session": Id("s{n}", usual=properties.SESSION_ID, **_APART),
        "subpath": Optional(_SUBPATH),
    },
    initial=Transcripts(),
    resends=True,
    shared=True,
    properties=properties.PROPERTIES,
    name_failure=properties.name_failure,
    tolerates={**JSONB, properties.FOREIGN_IDS: properties.has_foreign_ids},
    respelled=_spread,
    binding=Binding(
        is_async=True,
        details=native.details,
        lacks=native.lacks,
        optional_imports=["claude_agent_sdk"],
        wire=Wire(),
    ),
)
KEY, PROJECT = Param("key", native.key), Param("project_key", lambda project: project)


def _key(op: Op) -> model.Key:
    return op["project"], op["session"], op.get("subpath", "")


def _part_of_a_batch(
    store: Transcripts, op: Op, entries: list[Any], refused: bool
) -> Iterator[Any]:
    """What an unfinished append has stored, the summary need not show."""
    yield store if refused else store.unsettling(_key(op))
    if not refused:
        yield from (
            after.unsettling(_key(op))
            for answer, after in model.append(store, _key(op), entries)
            if answer is None
        )
    for length in range(1, min(len(entries), _MAX_PREFIXES + 1)):
        for _, after in model.append(store, _key(op), entries[:length]):
            yield BATCH_IS_WHOLE.broken_by(after.unsettling(_key(op)))


@claude.write(
    Method("append", KEY, "entries"),
    entries=Batch(ENTRY, checks=properties.UNALTERED),
    partial=_part_of_a_batch,
)
def append(store: Transcripts, op: Op, entries: list[Any]) -> Results:
    return model.append(store, _key(op), entries)


@claude.read(Method("load", KEY))
def load(store: Transcripts, op: Op) -> Iterator[Any]:
    return model.load(store, _key(op))


@claude.write(
    Method("delete", KEY, optional=True),
    checks=properties.DELETE,
    overlaps="free",
    cancellable=False,
)
def delete(store: Transcripts, op: Op) -> Results:
    return model.delete(store, _key(op))


def _settled(store: Transcripts, listing: list[Any], project: str) -> list[Any]:
    """A listing of sessions or summaries, without what a store may show in more than one way."""
    free = model.optional_sessions(store, project)
    return [row for row in listing if str(row[0] if isinstance(row, list) else row) not in free]


def _holding_entries(
    store: Transcripts, listing: list[Any], project: str, session: str
) -> list[Any]:
    return [
        name for name in listing if not name or store.entries.get((project, session, name)) != ()
    ]


@claude.read(
    Method("list_subkeys", KEY, view=native.in_order, optional=True),
    key=["project", "session"],
    checks=properties.SUBKEYS,
    observe=_holding_entries,
    overlaps="free",
)
def list_subkeys(store: Transcripts, project: str, session: str) -> Iterator[Any]:
    yield model.subkeys(store, project, session)


@claude.read(
    Method("list_sessions", PROJECT, view=native.session_ids, optional=True),
    key=["project"],
    checks=properties.SESSIONS,
    observe=_settled,
    overlaps="free",
)
def list_sessions(store: Transcripts, project: str) -> Iterator[Any]:
    yield _settled(store, model.sessions(store, project), project)


@claude.read(
    Method("list_session_summaries", PROJECT, view=native.summaries, optional=True),
    key=["project"],
    checks=properties.SUMMARIES,
    observe=_settled,
    overlaps="free",
)
def list_session_summaries(store: Transcripts, project: str, details: Any) -> Iterator[Any]:
    """In JavaScript only the driver has the SDK's fold. It gives the fields that differ from it."""
    fold = (lambda entries: {}) if is_javascript(details) else native.fold
    yield _settled(store, model.summaries(store, project, fold), project)


@claude.read(
    native.watch_the_clock, key=[], checks=properties.MTIME, generated=False, audit="never"
)
def watch_the_clock(store: Transcripts) -> Iterator[Any]:
    """The answer names each thing that is wrong with the times in the listings."""
    yield {}
    stuck, restless = {"unchanged_by_an_append": True}, {"changed_without_an_append": True}
    yield from map(properties.MTIME_MOVES.broken_by, (stuck, restless, stuck | restless))


def _as_one_append(op: Op) -> Iterator[Op]:
    entries = [entry for batch in op["batches"] for entry in batch]
    yield append(project=op["project"], session=op["session"], entries=entries)


@claude.write(
    native.append_together,
    key=["project", "session"],
    batches=ListOf(ListOf(ENTRY)),
    schedule=FREE,
    checks=properties.CALL_ORDER,
    generated=False,
    simpler=_as_one_append,
)
def append_together(store: Transcripts, op: Op, batches: list[list[Any]]) -> Results:
    return model.append(store, _key(op), [entry for batch in batches for entry in batch])


def _together(*sizes: int, **first: str) -> None:
    batches = [
        [{"type": "user", "uuid": f"u{n}-{i}"} for i in range(size)] for n, size in enumerate(sizes)
    ]
    batches[0][0] |= first
    claude.example(append_together(batches=batches, schedule=FREE), load(), check="concurrency")


claude.example(watch_the_clock())
# The slow call comes first, so that a store which does not queue them lets it be overtaken.
_together(8, 1)
_together(*[1] * 8)
_together(1, 1, text="long " * 40_000)
_together(200, 3, 1)

# A summary that is folded outside the lock shows only if the two entries bear on different fields.
claude.race(
    [append(entries=[{"type": "user", "uuid": "a"}])],
    [append(entries=[{"type": "user", "uuid": "b", "aiTitle": "b"}])],
    [append(entries=[{"type": "user", "uuid": "c", "lastPrompt": "c"}])],
)
