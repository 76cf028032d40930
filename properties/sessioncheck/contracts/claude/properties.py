"""The contract's named properties, and which of them a wrong answer breaks."""

import itertools

from sessioncheck.compare import Difference
from sessioncheck.contracts.claude.small import key_of
from sessioncheck.contracts.lists.base import SHARED_PROPERTIES
from sessioncheck.contracts.lists.ids import SEPARATORS
from sessioncheck.properties import Property
from sessioncheck.steps import Op, Trace, operations
from sessionspec.lists import Key

PROPERTIES = (
    Property(
        "append-load",
        "Every appended entry loads once, in the order of appending, on any handle.",
        "SessionStore.append",
    ),
    Property("entries-unaltered", "An entry loads deep-equal to itself.", "SessionStore.load"),
    Property(
        "unwritten-is-none", "A key that was never written loads as None.", "SessionStore.load"
    ),
    Property(
        "call-order",
        "Appends of one process land in the order of the calls, even if they overlap.",
        "SessionStore.append",
    ),
    Property(
        "keys-are-separate",
        "No call touches another transcript, however alike the two keys are.",
        "SessionKey",
    ),
    Property(
        "separator-clash",
        "Keys are separate even if their parts, joined, would spell the same text.",
        "SessionKey",
    ),
    Property(
        "delete",
        "Deleting a main key removes its subkeys too, and deleting a subkey only that one.",
        "SessionStore.delete",
    ),
    Property(
        "list-sessions",
        "A listing holds each main transcript of one project, once.",
        "SessionStore.list_sessions",
    ),
    Property(
        "list-subkeys",
        "The subkeys of a session are exactly those that hold entries.",
        "SessionStore.list_subkeys",
    ),
    Property(
        "summaries",
        "Each main transcript's summary is the SDK's fold of its entries, untouched.",
        "SessionStore.list_session_summaries",
    ),
    Property(
        "mtime",
        "Times are those of storing, in epoch milliseconds, on one clock for both listings.",
        "SessionSummaryEntry.mtime",
    ),
    Property(
        "mtime-follows-writes",
        "A session's time moves on when it is appended to, and only then.",
        "SessionStoreListEntry.mtime",
        "implied",
    ),
    Property(
        "uuid-once",
        "An entry whose uuid is repeated is stored once.",
        "SessionStore.append",
        "should",
    ),
    Property(
        "uuid-scope",
        "A uuid in one transcript does not keep an entry out of another.",
        "what callers commonly assume",
        "implied",
    ),
    *SHARED_PROPERTIES,
)

_BY_LISTING = {
    "list_sessions": "list-sessions",
    "list_subkeys": "list-subkeys",
    "list_session_summaries": "summaries",
}


def blame(steps: Trace, found: Difference) -> str:
    """Meant for a shrunk trace, in which every step that is left has a part in the failure."""
    ops = operations(steps)
    last, names = ops[-1], [op["op"] for op in ops]
    keys = {key_of(op) for op in ops if "session" in op}
    if last["op"] == "watch_the_clock":
        return "mtime-follows-writes" if "an_append" in found.path else "mtime"
    if any("scribble" in op for op in ops[:-1]) or ("scribble" in last and last["op"] == "append"):
        return "no-aliasing"
    if _shares_a_uuid(ops):
        return "uuid-scope"
    separated = any(mark in part for key in keys for part in key[:2] for mark in "/:|")
    if separated or any(_clash(*pair) for pair in itertools.permutations(keys, 2)):
        return "separator-clash"
    if found.expected is None and found.actual == [] and "delete" not in names:
        return "unwritten-is-none"
    if last["op"] in _BY_LISTING:
        return _BY_LISTING[last["op"]]
    if "delete" in names and len({key[:2] for key in keys}) == 1:
        return "delete"
    if len(keys) > 1:
        return "keys-are-separate"
    if "append_together" in names and found.kind == "reordered":
        return "call-order"
    return (
        "entries-unaltered" if found.kind == "changed" and found.path != "result" else "append-load"
    )


def _shares_a_uuid(ops: list[Op]) -> bool:
    uses = {(e["uuid"], key_of(op)) for op in ops for e in op.get("entries", ()) if "uuid" in e}
    return len(uses) > len({uuid for uuid, _ in uses})


def _clash(one: Key, other: Key) -> bool:
    """Whether `other`, joined, is `one` or looks like one of its subkeys."""

    def joined(key: Key, separator: str) -> str:
        return separator.join(filter(None, key)) + separator

    return one[:2] != other[:2] and any(
        joined(other, s).startswith(joined(one, s)) if s else joined(other, s) == joined(one, s)
        for s in SEPARATORS
    )
