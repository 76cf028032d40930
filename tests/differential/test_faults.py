"""Each kind of fault, in a backend, is found, located and laid at that backend's door."""

import pytest

from sessioncheck.core.compare import ABSENT, same
from sessioncheck.front.differential import replay
from sessioncheck.targets.backends import memory
from tests.differential import faulty
from tests.differential.faulty import target

ANY = object()
# The store; then the case, the session, the event's index, the summary's id and the path; then
# the right value and the wrong one.
FAULTS = [
    (faulty.LosesAnEvent, ("multi_turn", "s1", 1, None, "events[1]"), (ANY, ABSENT)),
    (faulty.DoublesAnEvent, ("multi_turn", "s1", 2, None, "events[2]"), (ABSENT, ANY)),
    (faulty.SortsByTimestamp, ("clock_skew", "s1", 0, None, "events[0]"), (ANY, ANY)),
    (
        faulty.TrimsText,
        ("multi_turn", "s1", 1, None, "events[1].parts[0].text"),
        ("For how many?\n\n  (Up to 8.) ", "For how many?\n\n  (Up to 8.)"),
    ),
    (
        faulty.RenamesTheAuthor,
        ("single_turn", "s1", 1, None, "events[1].author"),
        ("assistant", "agent"),
    ),
    (
        faulty.DropsNullArguments,
        ("tool_call", "s1", 1, None, "events[1].parts[1].call.args.options.class"),
        (None, ABSENT),
    ),
    (faulty.KeepsTheFirstValue, ("state_scopes", "s2", None, None, 'state["user:visits"]'), (2, 1)),
    (
        faulty.StoresWholeFloatsAsIntegers,
        ("state_overwrite", "s1", None, None, "state.total"),
        (12.0, 12),
    ),
    (
        faulty.LosesMemories,
        ("memory_write_read", "s1", None, None, "memory.walnuts[0]"),
        ({"author": "user", "text": "I am allergic to walnuts"}, ABSENT),
    ),
    (
        faulty.LeaksMemories,
        ("memory_write_read", "s1", None, None, "memory.walnuts[0]"),
        (ABSENT, {"author": "user", "text": "I am allergic to walnuts"}),
    ),
    (faulty.LosesSummaries, ("summary_create", "s1", None, "summary-1", "summary"), (ANY, None)),
    (
        faulty.WritesTheOlderSummaryOverTheNewer,
        ("summary_update", "s1", None, "summary-2", "summary.text"),
        ("The budget is now 1200.", "The budget is 900."),
    ),
    (
        faulty.SummarisesTheLatestSession,
        ("summary_create", "s2", None, "summary-1", "summary"),
        (None, ANY),
    ),
]
each_fault = pytest.mark.parametrize(
    ("store", "location", "values"), FAULTS, ids=[store.__name__ for store, *_ in FAULTS]
)


def at(location, result):
    fields = ("case", "session_id", "event_index", "summary_id", "path")
    return [d for d in result.differences if tuple(d[field] for field in fields) == location]


@each_fault
def test_the_wrong_backend_is_named(store, location, values):
    result = replay([], [target(store), memory()])
    found = at(location, result)[0]
    assert found["backends"] == ["memory", "faulty"]
    assert all(
        due is ANY or same(due, got) for due, got in zip(values, found["values"], strict=True)
    )
    assert {(d["wrong"], d["all_wrong"]) for d in result.differences} == {("faulty", False)}
    assert result.report.exit_status == 1


@each_fault
def test_backends_that_agree_can_all_be_wrong(shipped, store, location, values):
    result = replay([shipped(location[0])], [target(store), target(store)])
    assert {(*d["backends"], d["all_wrong"]) for d in at(location, result)} == {
        ("model", "faulty", True),
        ("model", "faulty #2", True),
    }
    assert [tally.reason for tally in result.report.checks] == ["all are wrong"]


@pytest.mark.parametrize(
    ("store", "case", "kind"),
    [
        (faulty.LosesAnEvent, "multi_turn", "lost"),
        (faulty.DoublesAnEvent, "multi_turn", "extra"),
        (faulty.SortsByTimestamp, "clock_skew", "reordered"),
    ],
)
def test_one_target_is_held_against_the_model_and_one_fault_is_one_difference(
    shipped, store, case, kind
):
    [found] = replay([shipped(case)], [target(store)]).differences
    assert (found["kind"], found["backends"], found["all_wrong"]) == (
        kind,
        ["model", "faulty"],
        False,
    )


def test_each_of_two_wrong_backends_gets_its_own_blame(shipped):
    targets = [target(faulty.LosesAnEvent, "loses"), target(faulty.RenamesTheAuthor, "renames")]
    result = replay([shipped("multi_turn")], targets)
    assert {d["path"]: (*d["backends"], d["all_wrong"]) for d in result.differences} == {
        "events[1]": ("model", "loses", True),
        "events[1].author": ("model", "renames", True),
        "events[3].author": ("loses", "renames", False),
        "events[5].author": ("loses", "renames", False),
    }


@pytest.mark.parametrize(
    ("store", "broken"),
    [
        (faulty.HANGS, "no-hang"),
        (faulty.EXITS, "no-unexpected-error"),
        (faulty.RAISES, "no-unexpected-error"),
    ],
)
def test_a_backend_that_gives_no_answer_is_a_finding_and_the_run_goes_on(shipped, store, broken):
    cases = shipped("summary_create", "duplicate_write")
    result = replay([cases], [target(store)], timeout=2 if store is faulty.HANGS else 60)
    [found] = result.differences
    assert (found["property"], found["operation"]["op"]) == (broken, "summarise")
    assert [tally.status for tally in result.report.checks] == ["failed", "passed"]
