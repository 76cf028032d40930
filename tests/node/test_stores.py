"""Await races, kills and JavaScript's values, on model-written stores."""

import functools

import pytest

from sessioncheck.contracts.langgraph import javascript
from sessioncheck.core.steps import concurrently, on, restart
from sessioncheck.derive.fitting import skip_reason
from sessioncheck.engine.worker import Worker
from tests.hunting import (
    at_minimums,
    bound,
    first_failure,
    result_of,
    script_of,
    verdicts,
    violated,
)
from tests.node.running import EXAMPLES, HERE, fails_only_on, store
from tests.scripts.running import captions_for, captions_in

GET = {"op": "get_items", "session": "s1"}


def add(text):
    return {"op": "add_items", "session": "s1", "items": [{"role": "user", "content": text}]}


def two_adds(handles, schedule):
    return [concurrently(zip(handles, [[add("a")], [add("b")]], strict=True), schedule), GET]


@functools.cache
def saver(name):
    return bound(f"{HERE}/broken.mts:{name}", "langgraph", volatile=True)


def put(values):
    put = {"op": "put", "thread": "t1", "id": "c1", "values": values}
    return [put, {"op": "get_tuple", "thread": "t1"}]


@pytest.mark.parametrize(
    ("name", "volatile", "cured"),
    [
        ("racesAcrossAMicrotask", True, "queued"),
        ("racesAcrossATurn", True, "queued"),
        ("makesItsListTwice", True, "queued"),
        ("unlocksEarly", True, "queued"),
        ("locksEachObject", False, "locksEachProcess"),
    ],
)
def test_an_await_race_is_found_with_a_schedule_and_a_script(name, volatile, cured):
    found = first_failure(f"{HERE}/stores.mjs:{name}", "openai", "concurrency", volatile=volatile)
    assert found.violation.property.name == "linearizable"
    assert found.repeats
    assert not found.took_luck
    assert fails_only_on(found.script, name, cured)
    assert captions_in(found.script) == captions_for(found.violation.steps)


def test_an_offset_gives_the_same_interleaving_each_time():
    def sweep():
        with Worker(store("unlocksEarly"), 5) as worker:
            ticks = len(worker.run(two_adds("AA", [])).decisions)
            results = [worker.run(two_adds("AA", [[at, 1]])) for at in range(1, ticks)]
        assert all(result.exact for result in results)
        return [bool(result.violations) for result in results]

    failures = sweep()
    assert any(failures)
    assert not failures[0]
    assert not failures[-1]
    assert sweep() == failures


def test_tasks_that_take_turns_do_not_count_as_overlapping():
    assert not result_of(store("queued"), two_adds("AA", [])).situations
    assert (
        "a scheduled overlap of tasks"
        in result_of(store("queued"), two_adds("AA", [[1, 1]])).situations
    )


@pytest.mark.parametrize(("name", "contract"), [("queued", "openai"), ("onlyAppends", "claude")])
def test_a_correct_store_passes(name, contract, shard):
    report = at_minimums(f"{HERE}/stores.mjs:{name}", contract, volatile=True, shard=shard)
    assert report.exit_status == 0, verdicts(report)


@pytest.mark.long
def test_a_correct_store_on_files_passes_every_check():
    report = at_minimums(f"{HERE}/stores.mjs:linksEachChange", "openai")
    assert report.exit_status == 0, verdicts(report)


def test_a_killed_process_is_gone_before_the_next_one_opens_the_store():
    steps = [on("P", add("a")), restart("kill"), on("P", GET)]
    assert violated(store("notesItsProcess", volatile=False), steps) == []


def test_a_version_that_does_not_find_the_old_ones_data_is_caught():
    old, new = (f"{HERE}/stores.mjs:{name}" for name in ("locksEachProcess", "namesFilesAnew"))
    found = first_failure(new, "openai", "upgrade", previous=old)
    assert found.violation.difference.kind == "lost"


def test_a_driver_that_cannot_overlap_is_skipped():
    target = f"exec:node {EXAMPLES.parent}/openai_store.js"
    report = at_minimums(target, "openai", only=["concurrency"], volatile=True)
    assert verdicts(report) == {"concurrency": "skipped"}
    assert "overlap in one process" in report.skipped


def test_appends_that_are_not_awaited_must_keep_their_order():
    found = first_failure(
        f"{HERE}/stores.mjs:letsAShortBatchOvertake", "claude", "concurrency", volatile=True
    )
    assert found.violation.property.name == "call-order"
    assert fails_only_on(found.script, "letsAShortBatchOvertake", "onlyAppends")


def test_a_second_process_is_told_from_a_second_object():
    subject = store("locksEachProcess", volatile=False)
    assert subject.traits.processes
    assert subject.traits.calls_are_traced
    assert violated(subject, two_adds("AB", "free")) == []


def test_a_kill_in_the_middle_of_a_write_is_found():
    kill = {"fault": {"call": "sys.write", "nth": 1, "error": "SIGKILL"}}
    steps = [add("a"), add("b") | kill, GET]
    assert violated(store("writesInPlace", volatile=False), steps) == ["survives-kill"]
    assert violated(store("locksEachProcess", volatile=False), steps) == []


@pytest.mark.parametrize(
    ("name", "broken"), [("dropsCallIds", "items-unaltered"), ("sharesItsItems", "no-aliasing")]
)
def test_the_sdks_own_items_are_sent(name, broken):
    target = f"{HERE}/stores.mjs:{name}"
    found = first_failure(target, "openai", "sequential", level="implied", volatile=True)
    assert found.violation.property.name == broken
    assert fails_only_on(found.script, name, "queued")


def test_a_trace_with_pythons_items_is_skipped():
    item = {"type": "function_call_output", "call_id": "c1", "output": "rain"}
    reason = skip_reason(add("a") | {"items": [item]}, store("queued").model)
    assert reason == "the trace has values that the JavaScript dialect lacks"


def test_a_summary_is_held_to_the_fold_of_the_projects_sdk():
    subject = bound(f"{HERE}/broken.mts:forgetsTitles", "claude", volatile=True)
    append = {"op": "append", "project": "p1", "session": "s1"}
    listing = {"op": "list_session_summaries", "project": "p1"}
    steps = [append | {"entries": [{"type": "user", "isSidechain": True}]}, listing]
    steps += [append | {"entries": [{"type": "custom-title", "customTitle": "a"}]}, listing]
    [found] = result_of(subject, steps).violations
    assert (len(found.steps), found.difference.actual) == (4, {"folded": "a"})


def test_a_careful_saver_keeps_every_value_and_refuses_none():
    values = {"messages": javascript.CONVERSATION, "answer": javascript.OBJECTS}
    lossy = [{"op": "put_lossy", "value": v, "to": "checkpoint"} for v in javascript.LOSSY]
    with Worker(saver("careful"), 5) as worker:
        for steps in (put(values), put(javascript.OBJECTS), *([op] for op in lossy)):
            result = worker.run(steps)
            assert (result.violations, result.refused) == ([], {})


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("throughJson", {"map": javascript.OBJECTS["map"]}),
        ("throughStructuredClone", {"messages": javascript.CONVERSATION[2:3]}),
    ],
)
def test_a_saver_that_loses_a_class_is_caught(name, values):
    [found] = result_of(saver(name), put(values)).violations
    assert found.difference.path.startswith("result.channel_values")
    assert fails_only_on(script_of(found, saver(name)), name, "careful")


def test_a_saver_that_loses_parallel_writes_is_caught():
    write = {"op": "put_writes", "thread": "t1", "id": "c1"}
    writes = [{"channel": "log", "value": ["a"]}]
    tasks = [("A", [write | {"task": task, "writes": writes}]) for task in (1, 2)]
    first, read = put({})
    steps = [first, concurrently(tasks, [[1, 1]]), read]
    assert violated(saver("careful"), steps) == []
    subject = saver("losesParallelWrites")
    [found] = result_of(subject, steps).violations
    assert fails_only_on(script_of(found, subject), "losesParallelWrites", "careful")
