"""The notable situations that a search can reach. Our tests fail if one never is."""

from collections.abc import Iterator

from sessioncheck.core.steps import Op
from sessionspec.values import Blank, Key, Log, Store


def situations(store: Store, op: Op) -> Iterator[str]:
    if "session" not in op or "segment" not in op:
        return
    name, log = op["op"], store.logs.get(Key(op["session"], op["segment"]), Log())
    if name == "read_all":
        if log.bad_lines:
            blanks = any(isinstance(line, Blank) for line in log.lines[: min(log.bad_lines)])
            yield "read of a bad line after a blank one" if blanks else "read of a bad line"
    elif name == "append":
        if log.fragment:
            yield "append after a torn tail"
        if log.lines and getattr(log.lines[-1], "data", None) == op["entry"]:
            yield "append of an equal entry"
        if op.get("expected_count", log.count) != log.count:
            yield "append with a stale count"
    elif name == "truncate" and log.lines:
        if log.bad_lines or log.fragment:
            yield "truncate after damage"
        yield "truncate past the end" if op["count"] > log.count else "truncate"
    elif name == "fork_at" and log.entries:
        turns = [entry["turn_count"] for entry in log.entries if entry["kind"] == "turn_end"]
        known = "a later turn" if op["turn"] in turns else "an unknown turn"
        yield f"fork at {known if op['turn'] else 'turn 0'}"
        if "forked_from" in log.entries[0]:
            yield "fork of a fork"
        if "compacted_from" in log.entries[0]:
            yield "fork of a compaction"
    elif name == "ensure_head_or_fork" and log.lines:
        stored = "a higher" if log.count > op["tally"] else "a lower"
        yield f"head check on {'an equal' if log.count == op['tally'] else stored} count"
