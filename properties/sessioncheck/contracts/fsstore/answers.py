"""What the contract's own operations answer. None of them changes the store."""

from urllib.parse import unquote

from sessioncheck.contracts.fsstore import stated
from sessioncheck.contracts.segments.contract import key_of
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op, Outcome
from sessionspec import spelling
from sessionspec.spelling import MAX_LINE_BYTES
from sessionspec.values import Entry, Line, Log, Store


def outcome(store: Store, op: Op) -> Outcome:
    return {"error": "invalid"} if op["op"] == "write_unstorable" else {"ok": _answer(store, op)}


def with_counts(allowed: Outcome, store: Store, op: Op) -> Outcome:
    if allowed.get("error") != "conflict":
        return allowed
    counts = {"expected": op["expected_count"], "actual": store.logs.get(key_of(op), Log()).count}
    return allowed | counts


def has_digest(log: Log) -> bool:
    """A header holds ids, for which the model has only symbols."""
    return all(entry["kind"] != "segment_start" for entry in log.entries)


def _answer(store: Store, op: Op) -> Json:
    match op["op"]:
        case "read_lines" if op["file"] == "trace":
            return list(map(spelling.trace_line, store.traces.get(key_of(op), Log()).entries))
        case "read_lines":
            return list(map(_text, store.logs.get(key_of(op), Log()).lines))
        case "verify":
            return _verified(store.logs[key_of(op)]) if key_of(op) in store.logs else None
        case "count_open" | "try_release":
            return 0
        case "close_files":
            return []
        case "try_file":
            return op["says"]
        case "try_repair":
            return op["holds"]
        case "try_long_line":
            return _long_line(op["width"] <= MAX_LINE_BYTES, op["ending"])
        case "try_long_entry":
            return op["width"] + 1 if op["width"] <= MAX_LINE_BYTES else 0
        case "try_access":
            return {"modes": _modes(op), "same_owner": True}
        case "try_obstacle":
            kept = {"files kept": op["what"] == "a link for the session"}
            return stated.OBSTACLES[op["what"]] | kept
        case "try_misuse":
            return stated.MISUSES[op["what"]]
        case "try_defaults":
            ids, entry = stated.DEFAULTS[op["call"]]
            return {"new ids": ids, "entry": entry | {"ts": "now"}}
    return max(op["moments"], default=None)


def _text(line: Line) -> str:
    if isinstance(line, Entry) and line.spelling is None:
        return spelling.line(line.data)
    return unquote(line.spelling or "")


def _verified(log: Log) -> Json:
    digest = {"digest": spelling.digest(log.entries)} if has_digest(log) else {}
    return {"bad_lines": list(log.bad_lines), "entries": len(log.entries)} | digest


def _long_line(fits: bool, ending: str) -> Json:
    """A tail that no writer could have begun is a bad line, and not a torn write."""
    wide = ["bad"] if not fits else [] if ending == "cut" else ["good"]
    lines = ["good", *wide, *["good", "bad"] * (ending == "line feed")]
    bad = [number for number, line in enumerate(lines, 1) if line == "bad"]
    read = f"Corrupt at line {bad[0]}" if bad else len(lines)
    counts = {"read_all": read, "read_entry_count": len(lines) if fits else read}
    return {"bad_lines": bad, "entries": lines.count("good")} | counts


def _modes(op: Op) -> list[int]:
    """A side file holds the log's text, so it is no more open than the log."""
    if "mode" not in op:
        return [0o666 & ~op["umask"]]
    is_torn = op["call"] == "append" and op.get("bytes", "}")[-1] != "}"
    others = [0o666] if op["call"] == "append_trace" else [op["mode"]] * is_torn
    return sorted({op["mode"], *(mode & ~op["umask"] for mode in others)})
