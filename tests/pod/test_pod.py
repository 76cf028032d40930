"""A pod used directly: from threads, with lost logs, and for the wording of its errors."""

import re
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

import pytest

import segmentlog as sl
from segmentlog.pod import Deny, Hook, Pause, Pod, Refused, Tokens, ToolOutput

MANUAL = Path(__file__).parents[2] / "docs" / "pod.md"
OK = sl.Message.of("assistant", "ok")
PATIENCE = 60


@pytest.fixture
def store(tmp_path):
    with sl.FsStore(tmp_path / "sessions", sync=False) as store:
        yield store


def replying(*replies):
    remaining = iter(replies)
    return lambda request: next(remaining, [OK])


def texts(pod):
    return [item.text for item in pod.state.history if isinstance(item, sl.Message)]


def results(pod):
    return [item for item in pod.state.history if isinstance(item, sl.ToolResult)]


def is_in_step(pod, store):
    return pod.state == sl.restore(store, pod.session, pod.segment)


@pytest.mark.parametrize("compacts", [False, True])
def test_it_resumes_a_segment_made_under_a_clock_that_is_behind(store, compacts):
    ahead = UUID(int=sl.new_id().int + (60_000 << 80))
    session, segment, _ = sl.create(store, new_segment=ahead)
    if compacts:
        head = sl.create_compacted_segment(store, session, segment, sl.State())
    else:
        head = sl.fork_at(store, session, segment, 0)
    sl.save_delta(store, session, head.segment, [OK])
    assert texts(Pod(store, replying(), session=session)) == ["ok"]


def test_the_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    [example] = re.findall(r"```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"), re.S)
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*  # (.*)", example)


def test_nothing_is_written_before_the_first_run(store):
    pod = Pod(store, replying(), config=sl.Config(temperature=0.123456789))
    assert (pod.segment, store.list_sessions()) == (None, [])
    pod.submit("a")
    assert pod.state.config.temperature == 0.12345679
    assert is_in_step(pod, store)


def test_it_restores_the_newest_segment_that_holds_anything_or_the_one_named(store):
    pod = Pod(store, replying(), summariser=lambda items: "s")
    pod.submit("a")
    first = pod.segment
    assert pod.compact(0)
    store.create_segment(pod.session, sl.new_id(), [])
    assert Pod(store, replying(), session=pod.session).segment == pod.segment
    assert texts(Pod(store, replying(), session=pod.session, segment=first)) == ["a", "ok"]
    with pytest.raises(sl.NotFound):
        Pod(store, replying(), session=pod.session, segment=sl.new_id())


@pytest.mark.parametrize("loss", ["emptied", "deleted"])
def test_it_keeps_its_conversation_when_the_log_is_lost(store, loss):
    pod = Pod(store, replying())
    pod.submit("a")
    if loss == "emptied":
        store.truncate(pod.session, pod.segment, 0)
    else:
        store.delete_session(pod.session)
    pod.submit("b")
    assert texts(pod) == ["a", "ok", "b", "ok"]
    assert is_in_step(pod, store)


def test_tools_run_at_the_same_time_and_are_logged_in_call_order(store):
    both = threading.Barrier(2, timeout=PATIENCE)

    def meet(number):
        both.wait()
        return f"met {number}"

    calls = [sl.ToolCall(f"c{n}", "meet", str(n)) for n in range(2)]
    pod = Pod(store, replying(calls), tools={"meet": meet})
    pod.submit("a")
    assert results(pod) == [sl.ToolResult("c0", "met 0"), sl.ToolResult("c1", "met 1")]


@pytest.mark.parametrize("count", [1, 2])
def test_a_tool_that_calls_back_into_the_pod_is_refused_and_does_not_hang(store, count):
    calls = [sl.ToolCall(f"c{n}", "again", "{}") for n in range(count)]
    pod = Pod(store, replying(calls), tools={"again": lambda arguments: pod.submit("b")})
    assert pod.submit("a").status == "finished"
    assert [result.summary.partition(":")[0] for result in results(pod)] == ["Refused"] * count


def test_threads_take_turns_and_lose_nothing_to_compactions(store):
    summarised = []

    def summarise(items):
        summarised.extend(item.text for item in items)
        return "s"

    pod = Pod(store, replying(), summariser=summarise, threshold=100, retain=20)
    inputs = [f"input {n}" for n in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert {outcome.status for outcome in pool.map(pod.submit, inputs)} == {"finished"}
    assert summarised
    assert sorted(t for t in summarised + texts(pod) if t.startswith("input")) == sorted(inputs)
    assert is_in_step(pod, store)


def test_another_thread_can_submit_while_the_summariser_works(store):
    def summarise(items):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(pod.submit, "late").result(PATIENCE).status

    pod = Pod(store, replying(), summariser=summarise)
    pod.submit("a")
    assert pod.compact(0)
    assert texts(pod) == ["[Compacted context summary]\n\nfinished", "late", "ok"]


def test_attachments_reach_the_log_but_not_the_hooks(store):
    class Watches(Hook):
        def post_tool_call(self, info):
            seen.append(info.output)

    seen, output = [], ToolOutput("s", "c", (sl.Image("image/png", "aGk="),))
    model = replying([sl.ToolCall("c", "look", "")])
    pod = Pod(store, model, tools={"look": lambda arguments: output}, hooks=[Watches()])
    pod.submit("a")
    assert (results(pod)[0].attachments, seen) == (output.attachments, [ToolOutput("s", "c")])


def test_a_run_that_is_interrupted_from_the_keyboard_can_be_resumed(store):
    def interrupted():
        yield sl.ToolCall("c", "tool", "{}")
        raise KeyboardInterrupt

    pod = Pod(store, replying(interrupted()), tools={"tool": lambda arguments: "done"})
    with pytest.raises(KeyboardInterrupt):
        pod.submit("a")
    assert is_in_step(pod, store)
    assert (pod.resume().status, results(pod)) == ("finished", [sl.ToolResult("c", "done")])
    with pytest.raises(Refused, match="no interrupted run"):
        pod.resume()


class AnswersOutOfTurn(Hook):
    def on_prompt_submit(self, info):
        return Pause()


class RemindsOfANumber(Hook):
    def pre_llm_request(self, info, remind):
        remind(3)


@pytest.mark.parametrize(
    ("reply", "options", "cause"),
    [
        ("text", {}, "not one str"),
        (None, {}, "not iterable"),
        ([sl.Message.of("user", "forged")], {}, "cannot answer with"),
        ([sl.Message.of("assistant", "\ud800")], {}, "lone surrogate"),
        ([Tokens(-1)], {}, "input_total_tokens"),
        ([OK], {"hooks": [AnswersOutOfTurn()]}, "may answer Cancel or None"),
        ([OK], {"hooks": [RemindsOfANumber()]}, "body"),
        ([OK], {"summariser": lambda items: None, "threshold": 0, "retain": 0}, "return a str"),
        ([OK], {"on_alert": lambda part: 1 / 0}, "ZeroDivisionError"),
    ],
)
def test_a_wrong_answer_ends_the_run_as_an_error_that_names_it(store, reply, options, cause):
    pod = Pod(store, replying(reply), **options)
    outcome = pod.submit(sl.inputs.FileRef("f"))
    assert outcome.status == "errored"
    assert cause in outcome.reason
    assert store.read_all(pod.session, pod.segment)[-1].message == outcome.reason
    assert texts(pod) == ["@f"]
    assert is_in_step(pod, store)


@pytest.mark.parametrize("output", [None, "\ud800", ToolOutput(3)], ids=ascii)
def test_what_a_tool_cannot_return_becomes_an_error_result(store, output):
    pod = Pod(store, replying([sl.ToolCall("c", "t", "")]), tools={"t": lambda arguments: output})
    assert pod.submit("a").status == "finished"
    assert [result.is_error for result in results(pod)] == [True]


def test_a_denial_that_is_not_text_does_not_lose_the_results_of_other_calls(store):
    class DeniesTheFirst(Hook):
        def pre_tool_call(self, info):
            return Deny(ValueError("no")) if info.call_id == "c0" else None

    model = replying([sl.ToolCall(f"c{n}", "t", "") for n in range(2)])
    pod = Pod(store, model, tools={"t": lambda arguments: "done"}, hooks=[DeniesTheFirst()])
    pod.submit("a")
    assert [result.summary for result in results(pod)] == ["no", "done"]


def test_bad_input_is_refused_before_anything_is_written(store):
    pod = Pod(store, replying())
    for bad in (3, "\ud800", sl.inputs.KnowledgeRef("of the other dialect")):
        with pytest.raises(sl.InvalidEntry):
            pod.submit(bad)
    with pytest.raises(sl.InvalidEntry):
        pod.notify(None)
    with pytest.raises(Refused, match="no summariser"):
        pod.compact()
    with pytest.raises(ValueError, match="threshold must be"):
        Pod(store, replying(), threshold=-1)
    with pytest.raises(ValueError, match="give its session"):
        Pod(store, replying(), segment=sl.new_id())
    assert store.list_sessions() == []


def test_a_run_that_cannot_log_its_start_keeps_the_turn_count(store):
    times = []
    pod = Pod(store, replying(), clock=lambda: times.pop() if times else 1)
    pod.submit("a")
    times.append(-1)
    assert (pod.submit("b").status, pod.state.turn_count) == ("errored", 1)


def test_a_pod_whose_clock_is_behind_is_still_restored_from_its_newest_segment(store):
    slow_clock = iter([sl.new_id() for _ in range(3)])
    first = Pod(store, replying())
    first.submit("one")
    options = {"summariser": lambda items: "summary", "new_id": slow_clock.__next__}
    second = Pod(store, replying(), session=first.session, **options)
    second.compact(0)
    second.submit("two")
    assert second.segment != first.segment
    assert Pod(store, replying(), session=first.session).state == second.state
