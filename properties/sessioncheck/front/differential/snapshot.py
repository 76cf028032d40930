"""The reads that show all that a case has stored, and where in them a difference lies."""

import json
from collections.abc import Mapping

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Trace, on, reopen
from sessioncheck.front.differential.mismatches import Mismatch

_ROOTS = {
    "read_events": "events",
    "read_history": "historical_events",
    "read_state": "state",
    "read_summary": "summary",
}
_STRANGER = "stranger"


def snapshot(steps: Trace) -> list[Op]:
    """Through the handle that wrote, which may answer from a cache, and through a new one."""
    sessions = [_only(step, "app", "user", "session") for step in steps if "session" in step]
    reads = [{"op": name, **session} for session in sessions for name in _ROOTS]
    reads += [{"op": "list_sessions", **_only(session, "app", "user")} for session in sessions]
    for step in steps:
        if step["op"] == "search_memory":
            search = _only(step, "op", "app", "user", "query", "limit")
            reads += [search, search | {"user": _STRANGER}, search | {"app": _STRANGER}]
    distinct = list({json.dumps(read, sort_keys=True): read for read in reads}.values())
    return [*distinct, reopen("B"), *(on("B", read) for read in distinct)]


def locate(steps: Trace, mismatch: Mismatch, labels: Mapping[str, str]) -> Json:
    """Where a mismatch in the last step's outcome is, in the terms of the report."""
    op = steps[-1]
    item = mismatch.item if isinstance(mismatch.item, dict) else {}
    root, session = _ROOTS.get(op["op"]) or op["op"], op.get("session")
    if op["op"] == "search_memory":
        root = f"memory.{labels.get(op['query'], op['query'])}"
        stored = (step["session"] for step in reversed(steps) if step["op"] == "store_memory")
        session = next(stored, None)
    elif op["op"] == "list_sessions":
        root, session = "sessions", item.get("session")
    in_events = op["op"] in ("read_events", "read_history")
    is_summary = op["op"] == "read_summary" or (in_events and "summary" in item)
    return {
        "session_id": session,
        "event_index": mismatch.position if in_events else None,
        "summary_id": item.get("id") if is_summary else None,
        "path": root + mismatch.difference.path,
    }


def _only(step: Op, *names: str) -> Op:
    return {name: step[name] for name in names if name in step}
