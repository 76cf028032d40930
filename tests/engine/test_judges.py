"""The judges on records that are written down here. No store is run."""

import pytest

from sessioncheck import contracts
from sessioncheck.contracts.service.steps import said
from sessioncheck.core.between import is_between
from sessioncheck.core.compare import ABSENT
from sessioncheck.core.linearizability import Call
from sessioncheck.core.records import (
    Began,
    Called,
    Closed,
    Effect,
    Ended,
    Followed,
    Overlapped,
    Recovered,
    Strike,
)
from sessioncheck.core.steps import FREE, concurrently, on, reopen
from sessioncheck.core.traits import Traits
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.derive.model import Model
from sessioncheck.judges.case import judge
from tests.engine.samples import GET, POP, add

CLEAR = GET | {"op": "clear_session"}
DONE, FAILED = {"ok": None}, {"error": "raised", "exception": "OSError: full"}
FULL_DISK = Strike({"call": "write", "nth": 1, "error": "ENOSPC"}, Effect.DISK_FAILS)


def broken(*steps, promises=()):
    """Each step is a list of records."""
    words = Vocabulary(Model(contracts.find("openai"), Traits(), promises))
    result = judge(words, [*(record for step in steps for record in step), Ended()])
    return [violation.property.name for violation in result.violations]


def called(op, outcome=DONE, strike=None):
    return [Began(op), Called(op, outcome, strike=strike)]


def items(*texts):
    return {"ok": add(*texts)["items"]}


def test_a_wrong_read_hides_no_later_one_but_a_wrong_write_ends_the_case():
    wrong = called(GET, items("b"))
    assert len(broken(called(add("a")), wrong, wrong)) == 2
    assert broken(called(add("a")), called(POP), wrong) == ["pop-newest"]


@pytest.mark.parametrize(("start_of_b", "names"), [(1, []), (3, ["linearizable"])])
def test_two_writes_may_swap_only_if_they_overlap(start_of_b, names):
    step = concurrently([("A", [add("a")]), ("B", [add("b")])], FREE)
    calls = [[Call(add("a"), DONE, 0, 2)], [Call(add("b"), DONE, start_of_b, 4)]]
    read = [Began(GET), Followed(GET, [Call(GET, items("b", "a"), 5, 6)])]
    assert broken([Began(step), Overlapped(calls)], read) == names


@pytest.mark.parametrize(
    ("moment", "left", "names"),
    [
        (0, "a", []),
        (0, "ab", []),
        (0, "b", ["survives-kill"]),
        (float("inf"), "a", ["survives-kill"]),
    ],
)
def test_a_crash_may_undo_a_call_until_it_has_returned(moment, left, names):
    crashed = [*called(add("b") | {"crash": "kill"}), Recovered(moment, [], [(GET, items(*left))])]
    assert broken(called(add("a")), crashed, promises=["kill"]) == names


@pytest.mark.parametrize(
    ("failed", "left", "promises", "names"),
    [
        (CLEAR, "ac", [], []),
        (CLEAR, "ac", ["faults"], ["failure-is-atomic"]),
        (CLEAR, "ax", [], ["failure-is-atomic"]),
        (POP, "ab", [], []),
        (POP, "a", [], ["failure-is-atomic"]),
        (add("d"), "", [], ["failure-is-atomic"]),
        (add("d"), "abcdd", [], ["failure-is-atomic"]),
    ],
)
def test_without_a_promise_a_failed_call_may_do_a_part_of_its_work(failed, left, promises, names):
    steps = called(add(*"abc")), called(failed, FAILED, FULL_DISK), called(GET, items(*left))
    assert broken(*steps, promises=promises) == names


@pytest.mark.parametrize(
    ("at_last", "names"), [((1,), []), ((1, 2), []), ((1, 2, 2), ["failure-is-atomic"])]
)
def test_the_next_write_of_a_loop_that_was_cut_off_may_land_late(at_last, names):
    model = Model(contracts.find("adk"), Traits(details={"stores_batches": False}))
    late = Strike({"call": "request", "nth": 2, "error": "late"}, Effect.CONNECTION_BREAKS)

    def appending(*numbers):
        return {"op": "append_events", "session": "s1", "events": list(map(said, numbers))}

    def read_as(*numbers):
        state = model.after(model.initial(), [create, appending(*numbers)])
        return called(read, model.step(state, read)[0].outcome)

    create, read = ({"op": name, "session": "s1"} for name in ("create", "read_events"))
    cut = called(appending(1, 2), {"error": "unknown", "exception": "OSError: cut"}, late)
    result = judge(Vocabulary(model), [*called(create), *cut, *read_as(1), *read_as(*at_last)])
    assert [violation.property.name for violation in result.violations] == names


def test_a_handle_may_stay_broken_after_its_disk_failed_if_a_new_one_works():
    start = called(add("a"), FAILED, FULL_DISK), called(GET, FAILED)
    anew = [Began(reopen()), Closed(["A"])]
    assert broken(*start, anew, called(GET, items())) == ["reconnects"]
    assert broken(*start, anew, called(GET, FAILED)) == ["recovers-from-fault"]
    assert broken(*start, called(on("B", GET), FAILED)) == ["recovers-from-fault"]
    assert broken(*start, promises=["faults"]) == ["recovers-from-fault"]


@pytest.mark.parametrize(
    ("one", "other", "actual", "answer"),
    [
        ([1, 2], [1, 2, 3, 4], [1, 2, 4], True),
        ([1, 2], [1, 2, 3], [2, 1], False),
        ([1, 1], [1], [], False),
        ({"a": 1, "n": 5}, {"a": 1, "b": "x", "n": 9}, {"a": 1, "n": 7}, True),
        ({"a": 1}, {"a": 1, "b": "x"}, {"b": "x"}, False),
        ({"log": ["a"]}, {"log": ["a", "b"]}, {}, False),
        (None, {"a": [1, 2]}, {"a": [2]}, True),
        (ABSENT, [{"a": 1, "b": 2}], [{"a": 1}], True),
        ("old", "new", "ne", False),
        ([1], [1, 2], None, False),
    ],
)
def test_what_lies_between_two_answers(one, other, actual, answer):
    assert is_between(one, other, actual) is answer
