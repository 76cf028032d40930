"""Reading case files."""

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.traits import Traits
from sessioncheck.derive.model import Model
from sessioncheck.front.differential import cases, holds_cases, replay
from sessioncheck.front.differential.foreign import Translator
from sessioncheck.targets import backends
from sessioncheck.targets.loading import load
from tests.differential import faulty

SERVICE = Model(contracts.find("service"), Traits())
CREATE = {"op": "create", "session": "s1"}


def translated(*operations, poison=True):
    translator = Translator(poison=poison)
    return [step for operation in operations for step in translator.steps(operation)]


def every_backend(redis_url):
    return [load(name) for name in ("memory", "fs", "sqlite", redis_url)]


def test_the_shipped_cases_show_no_difference(redis_url):
    result = replay([], every_backend(redis_url))
    assert result.differences == []
    assert [(t.status, t.cases) for t in result.report.checks] == [("passed", 4)] * 15


def test_the_public_cases_show_no_difference(redis_url, shared_data):
    files = sorted((shared_data / "replay-cases").glob("*.jsonl"))
    assert all(map(holds_cases, files))
    result = replay(files, every_backend(redis_url))
    assert result.differences == []
    assert [(t.status, t.cases) for t in result.report.checks] == [("passed", 4)] * 20


@pytest.mark.parametrize(
    ("store", "failing"),
    [
        (faulty.LosesMemories, {"memory_preference", "memory_fact_update"}),
        (faulty.LeaksMemories, {"memory_preference", "memory_fact_update"}),
        (faulty.LosesSummaries, {"summary_create", "summary_update", "summary_truncation"}),
    ],
)
@pytest.mark.parametrize("name", ["trpc-main.jsonl", "trpc-pr163.jsonl"])
def test_the_public_cases_do_what_their_names_say(shared_data, name, store, failing):
    result = replay([shared_data / "replay-cases" / name], [faulty.target(store)])
    assert {found["case"] for found in result.differences} == failing


def test_both_foreign_formats_mean_the_same():
    by_op = translated(
        {"op": "create_session", "app_name": None},
        {"op": "function_call", "author": "bot", "function_name": "f", "function_args": {"n": 1}},
        {"op": "update_state", "text": "set", "state_delta": {"k": None}},
        {"op": "create_summary", "summary_text": "So far."},
        {"op": "memory_search", "memory_query": "set"},
    )
    by_type = translated(
        {
            "type": "function_call",
            "author": "bot",
            "name": "f",
            "args": {"n": 1},
            "event_id": "event-2",
        },
        {"type": "state", "text": "set", "state_delta": {"k": None}, "event_id": "event-3"},
        {"type": "summary", "text": "So far.", "keep_recent": 1},
        {"type": "memory_search", "query": "set"},
    )
    assert by_op == by_type
    assert by_op[1]["event"]["parts"] == [{"call": {"id": "call-f", "name": "f", "args": {"n": 1}}}]


def test_a_retry_has_the_id_of_what_it_repeats():
    kinds = ("fail_before_commit", "retry_event", "retry_event", "event")
    _, failed, retried, repeated, another = translated(*({"type": k, "text": "x"} for k in kinds))
    assert failed["event"] == retried["event"] == repeated["event"] != another["event"]
    assert [sorted(step.keys() & {"poison", "retry"}) for step in (failed, retried, repeated)] == [
        ["poison"],
        [],
        ["retry"],
    ]
    assert translated({"type": "fail_before_commit"}, poison=False)[1]["event"]["partial"]


def test_operations_go_to_the_first_session_unless_they_name_another():
    steps = translated(
        {"op": "create_session", "session_id": "a", "user_id": "ann", "state_delta": {"k": 1}},
        {"op": "create_session", "session_id": "b"},
        {"op": "append_event", "timestamp": 1700000002.5},
        {"op": "append_event", "timestamp": 1700000000, "session_ref": "b"},
    )
    assert steps[0] == {"op": "create", "user": "ann", "session": "a", "state": {"k": 1}}
    assert [(step.get("user"), step["session"]) for step in steps[2:]] == [
        ("ann", "a"),
        (None, "b"),
    ]
    assert steps[2]["event"]["at"] - steps[3]["event"]["at"] == 2.5


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"case_id": 7}, 'needs a "case_id"'),
        ({"operations": []}, 'list of "operations"'),
        ({"case_id": "first"}, "an earlier case is also named 'first'"),
        ({"version": 2}, "the version must be the number 1"),
        ({"allowed_dif": []}, "no field 'allowed_dif'"),
        ({"allowed_diff": [{"path": "state"}]}, 'needs a "reason"'),
        ({"allowed_diff": [{"property": "listing", "reason": "r"}]}, 'needs a "path"'),
        ({"operations": ["event"]}, "operation 1: an operation is an object"),
        ({"operations": [{"type": "evnt"}]}, "'evnt' is unknown"),
        ({"operations": [{"type": "state", "state_detla": {}}]}, "'state_detla' is unknown"),
        ({"operations": [{"type": "summary", "keep_recent": "1"}]}, "must be a whole number"),
        ({"operations": [{"type": "memory_search"}]}, "needs 'query' or 'memory_query'"),
        ({"operations": [{"type": "event", "op": "state"}]}, "contradicts"),
        (
            {"operations": [{"type": "event"}, {"type": "event", "session_id": "x"}]},
            "2: .* not been",
        ),
        ({"operations": [CREATE]}, 'needs "version": 1'),
        ({"version": 1, "operations": [{"op": "append"}]}, "append needs 'session'"),
        ({"version": 1, "operations": [CREATE | {"crash": "kill"}]}, "a case has no .* crashes"),
    ],
)
def test_a_bad_case_is_refused_with_its_line(case_file, fields, message):
    good = {"case_id": "first", "operations": [{"type": "event"}]}
    path = case_file(good, good | {"case_id": "second"} | fields)
    with pytest.raises(CannotCheck, match=rf"cases\.jsonl:2: .*{message}"):
        cases.load(path, SERVICE)


def test_a_trace_is_not_taken_for_cases(case_file):
    assert not holds_cases(case_file({"sessioncheck": 1, "contract": "service"}, CREATE))


def test_other_contracts_are_refused():
    with pytest.raises(CannotCheck, match="service, trpc, adk, not segments"):
        replay([], [backends.memory()], contract="segments")
