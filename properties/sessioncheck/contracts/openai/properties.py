"""The contract's named properties, and which of them a wrong answer breaks."""

from sessioncheck.compare import Difference
from sessioncheck.contracts.lists.base import SHARED_PROPERTIES
from sessioncheck.properties import Property
from sessioncheck.steps import Trace, operations

PROPERTIES = (
    Property(
        "add-get",
        "Every added item comes back once, in the order of adding, on any handle.",
        "Session.get_items",
    ),
    Property("items-unaltered", "An item comes back exactly as it was added.", "Session.add_items"),
    Property("limit", "A limit keeps the newest items, oldest first.", "Session.get_items"),
    Property("limit-zero", "A limit of zero gives no items.", "resolve_session_limit", "should"),
    Property(
        "pop-newest",
        "Popping removes and returns the newest item, or None if there is none.",
        "Session.pop_item",
    ),
    Property(
        "clear", "Clearing empties the session, which then works on.", "Session.clear_session"
    ),
    Property(
        "sessions-are-separate",
        "No call touches another session, however alike the two ids are.",
        "Session",
    ),
    Property(
        "branches",
        "A branch starts with what came before its turn, and from then on is separate.",
        "AdvancedSQLiteSession",
    ),
    *SHARED_PROPERTIES,
)

#: The fields that each type of item must have.
ITEM_FIELDS = {
    "message": ("role", "content"),
    "function_call": ("call_id", "name", "arguments"),
    "function_call_output": ("call_id", "output"),
    "reasoning": ("id", "summary"),
    "file_search_call": ("id", "queries", "status"),
    "item_reference": ("id",),
}


def blame(steps: Trace, found: Difference) -> str:
    """Meant for a shrunk trace, in which every step that is left has a part in the failure."""
    ops = operations(steps)
    last, names = ops[-1], [op["op"] for op in ops]
    if any("scribble" in op for op in ops[:-1]) or ("scribble" in last and "items" in last):
        return "no-aliasing"
    if last.get("limit") == 0:
        return "limit-zero"
    if any("branch" in op for op in ops):
        return "branches"
    if len({op["session"] for op in ops}) > 1:
        return "sessions-are-separate"
    if "clear_session" in names:
        return "clear"
    if "pop_item" in names:
        return "pop-newest"
    if "limit" in last:
        return "limit"
    return "items-unaltered" if found.kind == "changed" else "add-get"
