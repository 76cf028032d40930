"""The model, with no store in between, against what the Rust store answered."""

import codecs
import json

import pytest

from sessionspec import operations
from sessionspec import store as methods
from sessionspec.replay import DIALECTS
from sessionspec.values import UNKNOWN_TURN, Bad, Blank, Entry, Error, Key, Log, Store, exactly

DIALECT_OF = {"old": DIALECTS["legacy"], "new": DIALECTS["current"]}
commits = pytest.mark.parametrize("commit", DIALECT_OF)
KINDS = {
    *("segment_start", "invoke", "user_input", "assistant_item", "tool_result", "system_item"),
    *("turn_end", "run_completed", "run_errored", "paused_turn_abandoned", "config_changed"),
    *("llm_usage", "extension"),
}
FOREIGN_TRIGGER = {"old": "worker_event", "new": "pod_event"}
WHITE_SPACE = "".join(
    c for c in map(chr, range(0x3001)) if c.isspace() and c not in "\x1c\x1d\x1e\x1f"
)


def line_of(raw, commit):
    """Enough of a reader for the corpus. The model itself knows nothing of bytes."""
    try:
        data = json.loads(text) if (text := raw.decode()).strip(WHITE_SPACE) else None
    except ValueError as error:
        return Bad(repr(raw), is_utf8=not isinstance(error, UnicodeDecodeError))
    if data is None:
        return Blank(text)
    if data.get("kind") == "user_input":
        parts = DIALECT_OF[commit].part_text
        data["segments"] = [
            p if p["kind"] in parts else {"kind": "unknown"} for p in data["segments"]
        ]
    known = data.get("kind") in KINDS and data.get("trigger") != FOREIGN_TRIGGER[commit]
    return Entry(data) if known else Bad(text)


def log_of(data, commit):
    *lines, tail = (line_of(raw, commit) for raw in data.split(b"\n"))
    return Log((*lines, tail) if isinstance(tail, Entry) else tuple(lines))


def cases(shared_data, commit, pattern="*"):
    """Each case as the Rust answers, the bytes of each log, and the model's store."""
    folders = sorted((shared_data / "logs" / commit).glob(pattern))
    assert folders
    for folder in folders:
        expected = json.loads((folder / "expected.json").read_bytes())
        keys = [Key(s["session_id"], s["segment_id"]) for s in expected["segments"]]
        files = {k: (folder / "root" / k.session / f"{k.segment}.jsonl").read_bytes() for k in keys}
        logs = {k: log_of(data, commit) for k, data in files.items()}
        yield expected, files, Store(frozenset(expected["list_sessions"]), logs)


def we_differ_on(data, commit):
    """Where the specification departs from the Rust store on purpose."""
    tail = line_of(data.rpartition(b"\n")[2], commit)
    if data.startswith(codecs.BOM_UTF8):
        return "byte order mark"
    if isinstance(tail, Entry) and commit == "new":
        return "whole last line"
    if isinstance(tail, Bad) and commit == "old":
        return "fragment"
    if data.decode(errors="ignore").encode() != data and commit == "old":
        return "invalid UTF-8"
    return None


def as_rust(allowed):
    answer = allowed[0][0]
    return [answer.kind, answer.line] if isinstance(answer, Error) else exactly(answer)


def rust(answer):
    error = answer.get("error")
    return [error["kind"], error["line"]] if error else exactly(answer["ok"])


@commits
def test_counts_and_restored_states(shared_data, commit):
    dialect = DIALECT_OF[commit]
    differences, compared = [], 0
    for expected, files, store in cases(shared_data, commit):
        for answers, (key, data) in zip(expected["segments"], files.items(), strict=True):
            if difference := we_differ_on(data, commit):
                differences.append(difference)
                continue
            assert as_rust(methods.read_entry_count(store, key)) == rust(answers["entry_count"])
            assert as_rust(operations.restore(store, key, dialect)) == rust(answers["restore"]), key
            compared += 1
    assert (compared, len(differences)) == {"old": (47, 6), "new": (51, 2)}[commit], differences


@commits
def test_listings_and_lookups(shared_data, commit):
    for expected, files, store in cases(shared_data, commit):
        assert methods.list_sessions(store)[0][0] == expected["list_sessions"]
        for session, segments in expected["list_segments"].items():
            assert methods.list_segments(store, session)[0][0] == segments
        for answers, key in zip(expected["segments"], files, strict=True):
            assert methods.exists(store, key)[0][0] is answers["exists"]
            holder = methods.lookup_session_of(store, key.segment)[0][0]
            assert holder == answers["lookup_session_of"]


@commits
def test_a_fork_at_a_turn_has_the_header_that_the_rust_store_wrote(shared_data, commit):
    dialect = DIALECT_OF[commit]
    turns, unknown = [], []
    for _, _, store in cases(shared_data, commit, "0[78]-fork*"):
        for key, log in store.logs.items():
            theirs = log.entries[0]
            if origin := theirs.get("forked_from"):
                source, turn = Key(key.session, origin["segment_id"]), origin["at_turn_index"]
                [(answer, after)] = operations.fork_at(
                    store, source, turn, key.segment, theirs["ts"], dialect
                )
                if answer == UNKNOWN_TURN:  # where the Rust store forks at the end
                    unknown.append(turn)
                    continue
                turns.append(turn)
                ours = dict(after.logs[key].entries[0])
                ours.pop("user_segments", None)  # which the Rust store loses
                assert exactly(ours) == exactly(theirs)
    assert (sorted(turns), sorted(unknown)) == ([0, 0, 1, 2, 3, 3], [1, 99])
