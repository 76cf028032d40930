"""The contract's named properties, and which of them a wrong answer breaks."""

from typing import Any

from sessioncheck.spec import Op, Property, Trace
from sessionspec.values import Key, Store

_SENTENCES = {
    "append-read": "Every acknowledged entry reads back whole, once and in order, on any handle.",
    "create-segment": "A created segment holds exactly the entries that it was given.",
    "expected-count": "A write with an expected count happens if, and only if, the count matches.",
    "count-agrees": "The entry count is the number of lines that are not blank.",
    "missing-segment": "A segment that was never written is not found; reading creates nothing.",
    "segments-are-separate": "A write changes no segment but its own.",
    "delete-session": "Deleting removes all of one session, and says whether it existed.",
    "listing": "Listings hold every session or segment, newest first, and nothing else.",
    "lookup": "`exists` and `lookup_session_of` find exactly the segments that are there.",
    "truncate-prefix": "Truncation leaves exactly the prefix, and the count agrees.",
    "truncate-past-end": "Truncating past the end is `Corrupt`, and changes nothing.",
    "truncate-keeps-bytes": "The lines that stay keep their bytes, unknown fields included.",
    "create-header": "`create` appends one header, with the state given and no origin.",
    "fork-fresh": "A fresh fork is one header in a new session: the state given, no origin.",
    "fork-at-turn": "A fork at a turn holds the state at that turn's end, and records its origin.",
    "fork-unknown-turn": "Forking at a turn that does not exist is an error, and creates nothing.",
    "fork-keeps-source": "A fork or a compaction never changes its source.",
    "head-or-fork": "A writer stays on an equal count, and forks on a higher or a lower one.",
    "compaction": "A compacted segment keeps the session id, records `compacted_from` and no "
    "`forked_from`, and restores the prompt, config and history that it was given.",
    "new-segment-is-newest": "A fork or a compaction sorts after its session's other segments, "
    "even if the clock is behind.",
    "save-delta": "`save_delta` skips user messages, and classifies and orders the rest.",
    "save-entry": "Each other `save_` call appends one entry of its kind.",
    "replay-run-outcome": "`invoke` and a run's end, errored or not, set the interrupted flag.",
    "replay-system-item": "A system item replays as a system message with its stored body.",
    "replay-typed-input": "Typed input round-trips, and flattens to the right text.",
    "replay-effects": "Every other entry has exactly its stated effect on the restored state.",
    "equal-bytes": "Equal entries encode to equal bytes.",
    "trace-files": "Trace records are kept in order in their own file, and affect no log.",
    "bad-line-fails-closed": "A bad line fails the whole read, naming its file and physical line.",
    "harmless-spelling": "Blank lines, a BOM and other valid spellings change no count or result.",
    "damage-is-contained": "Damage to one segment leaves the others readable.",
    "torn-tail": "A torn tail is ignored, and an append after it loses nothing.",
    "fragment-set-aside": "The next append moves a torn tail to a side file.",
    "unterminated-line": "Complete JSON after the last line feed is an ordinary line.",
}
PROPERTIES = {n: Property(n, text, "docs/log-format.md") for n, text in _SENTENCES.items()}
SURVIVES_FORK = PROPERTIES["survives-fork"] = Property(
    "survives-fork",
    "No acknowledged entry is lost because the process forked while a handle was open.",
    "docs/backends.md",
    "implied",
)

_BY_READ = {
    "list_sessions": "listing",
    "list_segments": "listing",
    "exists": "lookup",
    "lookup_session_of": "lookup",
    "count_lines": "truncate-keeps-bytes",
    "find_fragment": "fragment-set-aside",
    "compare_lines": "equal-bytes",
    "read_trace": "trace-files",
    "descend_with_clock_behind": "new-segment-is-newest",
    "fork_process": "append-read",
}
_BY_WRITE = {
    "append": "append-read",
    "create_segment": "create-segment",
    "truncate": "truncate-prefix",
    "delete_session": "delete-session",
    "append_trace": "trace-files",
    "create": "create-header",
    "fork": "fork-fresh",
    "fork_at": "fork-at-turn",
    "compact": "compaction",
    "ensure_head_or_fork": "head-or-fork",
    "save_delta": "save-delta",
    "save": "save-entry",
}
_OF_A_LOG = ("read_all", "read_entry_count", "restore", "restore_by_segment")
_DAMAGE = ("insert_line", "end_with", "add_bom")


def name_failure(calls: Trace, state: Store, found: Any, derived: Property | None) -> str | None:
    """Meant for a shrunk trace, in which every step that is left has a part in the failure."""
    *earlier, op = calls
    name, store = op["op"], state
    if derived or name not in (*_BY_READ, *_BY_WRITE, *_OF_A_LOG):
        return None  # an operation that extends the contract has a part in it
    history = [step for step in earlier if step["op"] in (*_BY_WRITE, *_DAMAGE)]
    if name in _BY_READ:
        after_deleting = history and history[-1]["op"] == "delete_session"
        return "delete-session" if after_deleting else _BY_READ[name]
    key = _subject(op, store)
    if key in store.logs and store.logs[key].bad_lines:
        return "bad-line-fails-closed"
    if damage := [step for step in history if step["op"] in _DAMAGE]:
        return _after_damage([step for step in damage if _subject(step, store) == key])
    if name in _BY_WRITE:
        return _of_write(op, found)
    if name.startswith("restore") and key in store.logs and found.path:
        return _of_replay(found.path, store.logs[key].entries[-1:])
    return _of_read(op, key, history, store)


def _subject(op: Op, store: Store) -> Key:
    if "session" in op:
        return Key(op["session"], op.get("segment", ""))
    return next((key for key in store.logs if key.segment == op["segment"]), Key("", op["segment"]))


def _after_damage(own: list[Op]) -> str:
    if not own:
        return "damage-is-contained"
    if own[-1]["op"] != "end_with":
        return "harmless-spelling"
    return "torn-tail" if own[-1]["is"] == "fragment" else "unterminated-line"


def _of_write(op: Op, found: Any) -> str:
    sides = [side for side in (found.expected, found.actual) if isinstance(side, dict)]
    errors = [side.get("error") for side in sides]
    if "conflict" in errors:
        return "expected-count"
    if "unknown_turn" in errors[:1]:
        return "fork-unknown-turn"
    if "not_found" in errors[:1]:
        return "missing-segment"
    if op["op"] == "truncate" and ("corrupt" in errors[:1] or found.path == "error.line"):
        return "truncate-past-end"
    return _BY_WRITE[op["op"]]


def _of_replay(path: str, last: list[Op]) -> str:
    kind = last[0]["kind"] if last else ""
    if path.startswith("result.last_run_interrupted"):
        return "replay-run-outcome"
    if kind == "user_input" or path.startswith("result.user_segments"):
        return "replay-typed-input"
    return "replay-system-item" if kind == "system_item" else "replay-effects"


def _of_read(op: Op, key: Key, history: list[Op], store: Store) -> str:
    """A segment that reads wrong was left so by the last write."""
    if not history:
        return "missing-segment"
    last = history[-1]
    if last["op"] in ("delete_session", "append_trace"):
        return _BY_WRITE[last["op"]]
    if key not in (_subject(last, store), Key(last["session"], last.get("into", ""))):
        return "segments-are-separate"
    if "into" in last and key == _subject(last, store):
        return "fork-keeps-source"
    if last["op"] == "truncate" and key in store.logs and last["count"] > store.logs[key].count:
        return "truncate-past-end"
    if "expected_count" in last and last["op"] != "truncate":
        return "expected-count"
    if op["op"] == "read_entry_count" and last["op"] != "truncate":
        return "count-agrees"
    return _BY_WRITE.get(last["op"], "append-read")
