"""Trace files, as people and their editors save them."""

import json
import re

import pytest

from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import concurrently
from sessioncheck.search import traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from tests.correct.segment_stores import DictStore, legacy
from tests.engine.samples import APPEND, ENTRY, HEADER, READ, REWIND, trace_text
from tests.hunting import bound

TEXT = trace_text()


@pytest.fixture
def read(tmp_path, fs):
    def steps(content):
        path = tmp_path / "t.jsonl"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return traces.load(path).steps_for(fs.model)

    return steps


SAME = {
    "as written": TEXT,
    "byte order mark": "\ufeff" + TEXT,
    "CRLF": TEXT.replace("\n", "\r\n"),
    "lone CR": TEXT.replace("\n", "\r"),
    "no last line feed": TEXT[:-1],
    "blank lines and indents": "\n" + TEXT.replace("\n", " \n\n\t"),
    "escapes": TEXT.replace("\xe9", "\\u00e9"),
    "a note in the header": trace_text(header=HEADER | {"note": "seen on Tuesday"}),
}


@pytest.mark.parametrize("name", SAME)
def test_a_harmless_spelling_gives_the_same_steps(read, name):
    assert read(SAME[name]) == REWIND


BAD_FILES = {
    ": the file is empty": "",
    ": the trace has no steps": trace_text([]),
    ":1: the text is UTF-16": TEXT.encode("utf-16"),
    ":2: invalid UTF-8": TEXT.encode("cp1252", "replace"),
    ":1: the JSON is pretty-printed": json.dumps(HEADER, indent=2),
    ":1: not a trace": TEXT.partition("\n")[2],
    ":1: trace version 2": trace_text(header=HEADER | {"sessioncheck": 2}),
    ":4: not JSON": TEXT[:-9],
    ":3: NaN is not a JSON number": TEXT.replace('"count": 0', '"count": NaN'),
    ":5: nested too deeply": TEXT + "[" * 100_000,
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_refused_with_its_line_and_cause(read, message):
    with pytest.raises(CannotCheck, match=re.escape(f"t.jsonl{message}")):
        read(BAD_FILES[message])


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ([], '"op"'),
        ({"op": "fly"}, "unknown operation"),
        ({"op": "read_all", "session": "s01"}, "needs 'segment'"),
        (READ | {"colour": 1}, "takes no 'colour'"),
        (READ | {"session": "../up"}, "bad 'session'"),
        (READ | {"session": 1}, "bad 'session'"),
        (READ | {"handle": "Z"}, '"handle"'),
        (APPEND | {"entry": ENTRY | {"ts": 1.0}}, "bad 'entry'"),
        (APPEND | {"entry": ENTRY | {"colour": 1}}, "colour is unknown"),
        (APPEND | {"entry": None}, "bad 'entry'"),
        (APPEND | {"expected_count": -1}, "bad 'expected_count'"),
        (APPEND | {"crash": "flood"}, '"crash"'),
        (APPEND | {"fault": {"call": "write"}}, '"fault"'),
        (APPEND | {"fault": {"call": "write", "nth": 1, "error": "SIGKILL"}}, "only handles P"),
        (concurrently([], []), '"tasks"'),
        (concurrently([("A", [{"op": "fly"}])], []), "unknown operation"),
        (concurrently([("P", [READ]), ("P", [READ])], []), "one task at a time"),
        (concurrently([("A", [READ])], [[1]]), '"schedule"'),
    ],
)
def test_a_bad_step_is_refused_with_its_line_and_cause(read, step, cause):
    with pytest.raises(CannotCheck, match=f"t.jsonl:3: .*{re.escape(cause)}"):
        read(trace_text([APPEND, step]))


@pytest.mark.parametrize(
    ("store", "step", "reason"),
    [
        (legacy, APPEND | {"entry": {"kind": "paused_turn_abandoned", "ts": 1}}, "legacy dialect"),
        (DictStore, APPEND | {"crash": "kill"}, "keeps no data in the directory"),
        (DictStore, APPEND | {"handle": "P"}, "second process"),
        (DictStore, READ | {"op": "add_bom"}, ".jsonl files"),
    ],
)
def test_a_trace_that_a_store_cannot_take_is_skipped_with_the_reason(tmp_path, store, step, reason):
    (path := tmp_path / "t.jsonl").write_text(trace_text([step]))
    contract = bound(store, volatile=store is DictStore)
    tally = replay(traces.load(path), contract, Report("segments", "", None, "must"), timeout=60)
    assert tally.status == "skipped" and reason in tally.reason
