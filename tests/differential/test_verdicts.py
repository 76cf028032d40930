"""Waivers, and the choices that a model leaves to a backend."""

from segmentlog import MemoryStore
from sessioncheck.core.waivers import Waiver
from sessioncheck.front.differential import replay
from sessioncheck.front.differential.observe import Answer
from sessioncheck.front.differential.verdicts import disagreements
from sessioncheck.targets.backends import memory
from sessioncheck.targets.target import Target
from tests.differential import faulty
from tests.differential.test_cases import SERVICE

WRITE, READ = {"op": "store_memory"}, {"op": "search_memory"}


class TrimsAndRenames(faulty.TrimsText):
    def rewrite(self, record):
        return faulty.RenamesTheAuthor.rewrite(self, *super().rewrite(record))


def test_an_allowed_difference_is_listed_and_hides_no_other(shipped):
    path = shipped("multi_turn", allowed_diff=[{"path": "events[*].author", "reason": "renamed"}])
    result = replay([path], [faulty.target(TrimsAndRenames)])
    assert [(d["path"], d["status"], d["waived"]) for d in result.differences][:2] == [
        ("events[1].author", "allowed", "renamed"),
        ("events[1].parts[0].text", "failed", None),
    ]
    assert result.report.exit_status == 1


def test_waivers_pass_the_run_and_idle_ones_are_reported(shipped):
    used, idle = Waiver("renamed", path="events[*].author"), Waiver("why not", path="state")
    cases = shipped("single_turn", "clock_skew")
    result = replay([cases], [faulty.target(faulty.RenamesTheAuthor)], waivers=[used, idle])
    assert [found["status"] for found in result.differences] == ["allowed"] * 2
    assert (result.unused_waivers, result.report.exit_status) == ([idle], 0)


def test_a_waiver_for_a_field_does_not_cover_a_lost_event(shipped):
    path = shipped("multi_turn", allowed_diff=[{"path": "events[*].timestamp", "reason": "clocks"}])
    assert replay([path], [faulty.target(faulty.LosesAnEvent)]).report.exit_status == 1


def test_a_store_that_lives_in_one_handle_is_recognised():
    result = replay([], [Target("bare", lambda directory: MemoryStore()), memory()])
    assert result.differences == []
    assert result.report.warnings == [
        "a second handle on bare sees none of its data, so only one is used"
    ]


def test_a_case_that_cannot_run_is_skipped_and_does_not_pass(case_file):
    path = case_file({"version": 1, "case_id": "c", "operations": [{"op": "save", "session": "s"}]})
    report = replay([path], [memory()]).report
    assert [(t.status, t.reason) for t in report.checks] == [
        ("skipped", "the service contract has no save")
    ]
    assert report.exit_status == 2


def allowed(*answers):
    return {index: Answer(said, said, [], states) for index, (said, states) in enumerate(answers)}


def compared(**answers):
    found = disagreements([WRITE, READ], answers, SERVICE)
    return [(one.property.name, one.backends, one.is_wrong) for one in found]


def test_answers_that_the_model_allows_must_still_agree():
    one, other = (allowed(({"ok": None}, "xy"), ({"ok": [state]}, state)) for state in "xy")
    assert compared(a=one, b=one, c=other) == [("backends-agree", ("a", "c"), False)] * 2


def test_a_write_that_only_one_refuses_is_one_difference():
    accepts = allowed(({"ok": None}, "x"), ({"ok": [1]}, "x"))
    refuses = allowed(({"error": "invalid"}, "y"), ({"ok": []}, "y"))
    assert compared(a=accepts, b=refuses) == [("same-writes-accepted", ("a", "b"), False)]
