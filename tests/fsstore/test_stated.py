"""The answers that the manual gives in tables, for the calls that no model of a log covers."""

import itertools
import os
import time

import pytest

import segmentlog
from segmentlog import Conflict, Corrupt, InvalidEntry, NotFound, State, Usage
from segmentlog.entries import TurnEnd
from sessioncheck.contracts.fsstore import native, trials
from sessioncheck.contracts.fsstore.repairs import LINES, both_ways
from sessioncheck.contracts.segments.native import trace_record
from sessionspec.replay import DEFAULT_CONFIG
from sessionspec.spelling import MAX_LINE_BYTES, trace_line
from tests.store.samples import IDS, SEGMENT, SESSION

ENTRY, LINE = TurnEnd(1, 1), b'{"kind":"turn_end","ts":1,"turn_count":1}\n'
CALLS = {
    "append": lambda store: store.append(*IDS, ENTRY),
    "create_segment": lambda store: store.create_segment(*IDS, [ENTRY]),
    "truncate": lambda store: store.truncate(*IDS, 0),
    "delete_session": lambda store: store.delete_session(SESSION),
    "read_all": lambda store: len(store.read_all(*IDS)),
    "read_entry_count": lambda store: store.read_entry_count(*IDS),
    "exists": lambda store: store.exists(*IDS),
    "list_sessions": lambda store: SESSION in store.list_sessions(),
    "list_segments": lambda store: SEGMENT in store.list_segments(SESSION),
}


def answer(store, call):
    try:
        return CALLS[call](store)
    except Corrupt as error:
        return f"Corrupt at line {error.line}"
    except NotFound:
        return "NotFound"
    except OSError:
        return "OSError"


NOT_THERE = {
    **dict.fromkeys(["read_all", "read_entry_count", "truncate"], "NotFound"),
    **dict.fromkeys(["exists", "list_sessions", "list_segments", "delete_session"], False),
    **dict.fromkeys(["append", "create_segment"], "OSError"),
}
#: What each call answers, one after another, with this in the place of a log.
OBSTACLES = {
    "a file for the session": NOT_THERE,
    "a broken link for the session": NOT_THERE,
    "an unfinished deletion": {"list_sessions": False, "delete_session": False},
    "a doubled suffix": {"list_segments": True, "read_all": "NotFound"},
    "a broken link for the log": {"read_all": "NotFound", "append": "OSError"},
    "a FIFO for the log": {"read_all": "OSError"},
}


@pytest.mark.parametrize("what", OBSTACLES)
def test_something_else_where_a_session_or_a_log_belongs(store, log, what):
    folder, deleted = log.parent, store.root / f".{SESSION}.deleted"
    log.write_bytes(LINE)
    store.append(*IDS, ENTRY)
    match what:
        case "a FIFO for the log":
            log.unlink()
            os.mkfifo(log)
        case "a broken link for the log":
            log.unlink()
            log.symlink_to(store.root / "elsewhere" / "gone")
        case "a doubled suffix":
            log.rename(f"{log}.jsonl")
        case "an unfinished deletion":
            folder.rename(deleted)
        case "a file for the session":
            log.unlink()
            folder.rmdir()
            folder.touch()
        case "a broken link for the session":
            log.unlink()
            folder.rmdir()
            folder.symlink_to(store.root / "elsewhere")
    assert {call: answer(store, call) for call in OBSTACLES[what]} == OBSTACLES[what]
    assert not deleted.exists()


@pytest.mark.parametrize(
    ("misuse", "error"),
    [
        (lambda store: store.append("../a", SEGMENT, ENTRY), TypeError),
        (lambda store: store.append(SESSION, "../a", ENTRY), TypeError),
        (lambda store: store.list_segments("../a"), TypeError),
        (lambda store: store.delete_session("../a"), TypeError),
        (lambda store: segmentlog.replay(["../a"]), TypeError),
        (lambda store: store.truncate(*IDS, -1), ValueError),
        (lambda store: store.append(*IDS, "../a"), InvalidEntry),
        (lambda store: store.append_trace(*IDS, ENTRY), InvalidEntry),
        (lambda store: setattr(State(), "turn_count", 1), AttributeError),
        (lambda store: setattr(Usage(1, 1), "history_len", 2), AttributeError),
    ],
)
def test_a_misuse_raises_and_leaves_the_log_alone(store, log, misuse, error):
    log.write_bytes(LINE)
    with pytest.raises(error, match="str" if error is TypeError else None) as raised:
        misuse(store)
    assert raised.type is error
    assert log.read_bytes() == LINE


HEADER = {"kind": "segment_start", "system_prompt": None, "config": DEFAULT_CONFIG, "history": []}
USAGE = {"kind": "llm_usage", "history_len": 1, "input_total_tokens": 2}
USAGE |= dict.fromkeys(["cache_read_tokens", "cache_write_tokens", "output_tokens"], 0)
COMPLETED = {"kind": "run_completed", "interrupted": False, "result": "finished"}
ERRORED = {"kind": "run_errored", "interrupted": True, "message": "a"}


@pytest.mark.parametrize(
    ("name", "arguments", "new_ids", "written"),
    [
        ("create", [], 2, HEADER),
        ("fork", [State()], 2, HEADER),
        ("fork_at", [*IDS, 1], 1, HEADER),
        ("create_compacted_segment", [*IDS, State()], 1, HEADER),
        ("save_user_input", [*IDS, []], 0, {"kind": "user_input", "segments": []}),
        ("save_run_completed", [*IDS, "finished"], 0, COMPLETED),
        ("save_run_errored", [*IDS, "a"], 0, ERRORED),
        ("save_usage", [*IDS, Usage(1, 2)], 0, USAGE),
    ],
)
def test_the_defaults_of_an_operation(store, log, name, arguments, new_ids, written):
    log.write_bytes(LINE)
    head = getattr(segmentlog, name)(store, *arguments)
    key = head[:2] if head else IDS
    entry = segmentlog.to_json(store.read_all(*key)[-1])
    assert sum(part not in IDS and part.version == 7 for part in key) == new_ids
    assert entry.pop("ts") == pytest.approx(time.time() * 1000, abs=60_000)
    assert {k: v for k, v in entry.items() if not k.endswith(("_id", "_from"))} == written


@pytest.mark.parametrize(("actual", "expected"), [(0, 2), (1, 0), (1, 2)])
def test_a_conflict_has_both_counts(store, actual, expected):
    for _ in range(actual):
        store.append(*IDS, ENTRY)
    writes = [lambda: store.append(*IDS, ENTRY, expected_count=expected)]
    if actual:
        writes.append(lambda: store.truncate(*IDS, 0, expected_count=expected))
    for write in writes:
        with pytest.raises(Conflict) as raised:
            write()
        assert (raised.value.expected, raised.value.actual) == (expected, actual)


def test_truncating_to_nothing_leaves_an_empty_file(store, log):
    log.write_bytes(LINE)
    store.truncate(*IDS, 0)
    assert log.read_bytes() == b""


@pytest.mark.parametrize(
    "event",
    [
        {"Usage": {"total_tokens": 3, "output_tokens": 2, "input_tokens": 1}},
        {"Error": {"message": "a", "code": None}},
        {
            "BlockStart": {
                "metadata": {"ToolUse": {"name": "a", "id": "b"}},
                "block_type": "ToolUse",
                "index": 0,
            }
        },
        {
            "BlockStop": {
                "reasoning": {"summary": ["a"], "text": "a"},
                "stop_reason": "EndTurn",
                "index": 0,
            }
        },
        {"FromTheFuture": {"b": 1e-7, "a": [1e16], "index": 0}},
    ],
)
def test_the_bytes_of_a_trace_record(store, log, event):
    stamp = {"llm_call": 2, "turn": 1, "ts": 0}
    records = [
        stamp | {"kind": "stream_event", "event": event},
        stamp | {"data": event, "label": "a", "kind": "lifecycle"},
    ]
    for record in records:
        store.append_trace(*IDS, trace_record(record))
    written = log.with_suffix(".trace.jsonl").read_text()
    assert written.splitlines() == list(map(trace_line, records))


#: With this the line feed is the first byte of a block, whatever power of two a block is.
ALIGNED = MAX_LINE_BYTES - len(LINE)


@pytest.mark.parametrize("store", ["current"], indirect=True)
@pytest.mark.parametrize(
    ("width", "ending", "bad_lines", "entries", "read", "counted"),
    [
        (MAX_LINE_BYTES + 1, "line feed", [2, 4], 2, "Corrupt at line 2", "Corrupt at line 2"),
        (MAX_LINE_BYTES + 1, "none", [2], 1, "Corrupt at line 2", "Corrupt at line 2"),
        # A tail that no writer could have begun is a bad line, and not a torn write.
        (MAX_LINE_BYTES + 1, "cut", [2], 1, "Corrupt at line 2", "Corrupt at line 2"),
        (ALIGNED + 2**20, "line feed", [2, 4], 2, "Corrupt at line 2", "Corrupt at line 2"),
        (ALIGNED, "line feed", [4], 3, "Corrupt at line 4", 4),
        (MAX_LINE_BYTES, "line feed", [4], 3, "Corrupt at line 4", 4),
        (MAX_LINE_BYTES, "cut", [], 1, 1, 1),
    ],
)
def test_a_second_line_at_the_limit(store, log, width, ending, bad_lines, entries, read, counted):
    wide = LINE[:-2].ljust(width - 1) + (b" " if ending == "cut" else b"}")
    good = LINE[:-2].ljust(2**20) + b"}\n"  # long, so that it ends in a later block
    rest = b"\n" + good + b"garbage\n" if ending == "line feed" else b""
    log.write_bytes(b"".join([LINE, wide, rest]))
    found = native.verify(store, {"session": str(SESSION), "segment": str(SEGMENT)}, parts={})
    assert (found["bad_lines"], found["entries"]) == (bad_lines, entries)
    assert (answer(store, "read_all"), answer(store, "read_entry_count")) == (read, counted)
    log.unlink()  # pytest keeps its folders


def test_repair_finds_an_entry_behind_a_torn_one(store):
    for op in both_ways(f"{LINES[0]}\n{LINES[1]}\n{LINES[0][:20]}{LINES[2]}".encode()):
        assert trials.try_repair(store, op) == op["holds"]


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "utf-32"])
def test_repair_keeps_a_line_in_another_encoding(store, encoding):
    for place, ending in itertools.product(range(len(LINES)), ("\n", "", ",\n", ",")):
        texts = [f"{line}\n" for line in LINES[:-1]] + [LINES[-1] + ending]
        parts = (text.encode(encoding if n == place else "utf-8") for n, text in enumerate(texts))
        for op in both_ways(b"".join(parts)):
            assert trials.try_repair(store, op | {"encoding": encoding}) == op["holds"], op
