"""The contract's named properties, from the general to the specific."""

import itertools
import re
from typing import Any

from sessioncheck.spec import Op, Property, Trace
from sessionspec.claude import Transcripts

_ASSUMED = "what callers commonly assume"

APPEND_LOAD = Property(
    "append-load",
    "Every appended entry loads once, in the order of appending, on any handle.",
    "SessionStore.append",
)
UNALTERED = Property(
    "entries-unaltered", "An entry loads deep-equal to itself.", "SessionStore.load"
)
CALL_ORDER = Property(
    "call-order",
    "Appends of one process land in the order of the calls, even if they overlap.",
    "SessionStore.append",
)
DELETE = Property(
    "delete",
    "Deleting a main key removes its subkeys too, and deleting a subkey only that one.",
    "SessionStore.delete",
)
SEPARATE = Property(
    "keys-are-separate",
    "No call touches another transcript, however alike the two keys are.",
    "SessionKey",
)
SESSIONS = Property(
    "list-sessions",
    "A listing holds each main transcript of one project, once.",
    "SessionStore.list_sessions",
)
SUBKEYS = Property(
    "list-subkeys",
    "The subkeys of a session are exactly those that hold entries.",
    "SessionStore.list_subkeys",
)
SUMMARIES = Property(
    "summaries",
    "Each main transcript's summary is the SDK's fold of its entries, untouched.",
    "SessionStore.list_session_summaries",
)
UNWRITTEN = Property(
    "unwritten-is-none", "A key that was never written loads as None.", "SessionStore.load"
)
CLASH = Property(
    "separator-clash",
    "Projects are separate even if one's key is another's with a separator and more after it.",
    "SessionKey.project_key",
)
MTIME = Property(
    "mtime",
    "Times are those of storing, in epoch milliseconds, on one clock for both listings.",
    "SessionSummaryEntry.mtime",
)
MTIME_MOVES = Property(
    "mtime-follows-writes",
    "A session's time moves on when it is appended to, and only then.",
    "SessionStoreListEntry.mtime",
    "implied",
)
UUID_ONCE = Property(
    "uuid-once", "An entry whose uuid is repeated is stored once.", "SessionStore.append", "should"
)
UUID_SCOPE = Property(
    "uuid-scope",
    "A uuid in one transcript does not keep an entry out of another.",
    _ASSUMED,
    "implied",
)
FOREIGN_IDS = Property(
    "foreign-ids",
    "A store also copes with session ids and subpaths of kinds that the SDK never makes.",
    _ASSUMED,
    "implied",
)
PROPERTIES = [
    *(APPEND_LOAD, UNALTERED, CALL_ORDER, DELETE, SEPARATE, SESSIONS, SUBKEYS, SUMMARIES),
    *(UNWRITTEN, CLASH, MTIME, MTIME_MOVES, UUID_ONCE, UUID_SCOPE, FOREIGN_IDS),
]
SEPARATORS = ("/", ":", "-", "_", "|", ".", "#", "__", "::", "--", " ", "")
#: The SDK's session ids are UUIDs, for which plain names stand in. A caller chooses the project.
SESSION_ID = r"[\w-]{1,100}"
_SUBPATH = r"subagents/.+"
_MAX_COMPARED = 20


def has_foreign_ids(expected: Any, actual: Any, state: Transcripts, op: Op) -> bool:
    """Whether the trace has named a key that no use of the SDK leads to."""
    keys = set(state.named)
    if "session" in op:
        keys.add((op["project"], op["session"], op.get("subpath", "")))
    for _, session, subpath in keys:
        if not re.fullmatch(f"{SESSION_ID} ({_SUBPATH})?", f"{session} {subpath}", re.ASCII):
            return True
    # All UUIDs are of one length, so no two pairs with real ones can be joined into the same text.
    pairs = {key[:2] for key in keys}
    return len(pairs) <= _MAX_COMPARED and any(
        len({mark.join(pair) for pair in pairs}) < len(pairs) for mark in SEPARATORS
    )


def name_failure(calls: Trace, found: Any, derived: Property | None) -> str | None:
    """The names that depend on how the keys of a trace are spelled."""
    keys = {
        (op["project"], op["session"], op.get("subpath", "")) for op in calls if "session" in op
    }
    deletes = any(op["op"] == "delete" for op in calls)
    separated = any(mark in part for key in keys for part in key[:2] for mark in "/:|")
    # Among many keys, no two spellings are the point.
    if len(keys) <= _MAX_COMPARED and (
        separated or any(_clash(*pair) for pair in itertools.permutations(keys, 2))
    ):
        return CLASH.name
    if found.expected is None and found.actual == [] and not deletes:
        return UNWRITTEN.name
    if derived is SEPARATE and deletes and len({key[:2] for key in keys}) == 1:
        return DELETE.name
    return None


def _clash(one: tuple[str, ...], other: tuple[str, ...]) -> bool:
    """Whether `other`, joined, is `one` or looks like one of its subkeys."""

    def joined(key: tuple[str, ...], separator: str) -> str:
        return separator.join(filter(None, key)) + separator

    return one[:2] != other[:2] and any(
        joined(other, s).startswith(joined(one, s)) if s else joined(other, s) == joined(one, s)
        for s in SEPARATORS
    )
