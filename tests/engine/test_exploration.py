"""How much the checks explore at fixed bounds, so that a search that narrows is noticed.

The counts of schedules, faults and crash states also follow the calls that `FsStore` makes.
"""

import itertools

import pytest

from sessioncheck.checks import concurrency, crash, exhaustive, faults
from sessioncheck.checks.drawing import draw_traces
from sessioncheck.contracts.segments.contract import append, delete_session
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.core.steps import operations
from sessioncheck.engine.contract import Wanted
from sessioncheck.spec.contract import Race
from tests.hunting import searching


@pytest.fixture
def search(fs):
    with searching(fs) as search:
        yield search
    assert not search.tally.findings and not search.tally.undecided


def schedules(search, race, handles, preemptions):
    exact = list(concurrency.explore(search, (race, handles), preemptions))
    assert all(exact)
    return len(exact)


@pytest.mark.parametrize(
    ("depth", "states", "transitions"),
    [(2, 49, 156), pytest.param(3, 262, 1884, marks=pytest.mark.long)],
)
def test_sequences(search, depth, states, transitions):
    exhaustive.search(search, max_depth=depth)
    assert search.tally.completed == {"depth": depth, "states": states, "transitions": transitions}
    assert search.tally.cases == transitions


@pytest.mark.parametrize(
    ("handles", "counts"), [("AA", [2, 18, 114]), ("AB", [2, 30, 222]), ("AP", [2, 30])]
)
def test_schedules_of_two_appends_by_preemption_bound(search, handles, counts):
    race = search.contract.races()[0]
    assert [schedules(search, race, handles, bound) for bound in range(len(counts))] == counts
    who = "processes" if "P" in handles else "threads"
    assert search.tally.situations[f"a scheduled overlap of {who}"]


@pytest.mark.long
def test_every_schedule_of_two_threads_with_two_operations(search):
    two_by_two = [r for r in search.contract.races() if list(map(len, r.tasks)) == [2, 2]]
    counts = [schedules(search, race, "AB", 2) for race in two_by_two]
    assert len(counts) == 44 and min(counts) > 100


def test_faults_of_an_append_and_a_truncation(search):
    for scenario in search.contract.short_scenarios()[1:3]:
        faults.try_scenario(search, scenario)
    assert search.tally.counts["faults"] == 40
    assert {name for name in search.tally.situations if "fails" in name} == {
        *(f"write fails: {error}" for error in ("ENOSPC", "EIO", "short", "short+ENOSPC")),
        *(f"{call} fails: EIO" for call in ("open", "read", "fsync", "rename")),
        *(f"{call} fails: ENOSPC" for call in ("create", "mkdir")),
    }


def test_crash_states_and_real_kills_of_an_append_and_a_truncation(search):
    for scenario in search.contract.short_scenarios()[1:3]:
        crash.try_scenario(search, scenario)
        crash.really_kill(search, scenario)
    assert search.tally.counts == {"crash_states": 36, "kills": 11}


@pytest.mark.long
def test_ten_thousand_crash_states(search):
    contract = search.contract
    traces = draw_traces(contract, search.seed, [Wanted(2), Wanted(4)], small=True)
    for steps in itertools.islice(traces, 2000):
        for end, op in enumerate(steps, 1):
            if op["op"] != "reopen" and not contract.is_read(op) and not contract.is_external(op):
                crash.try_scenario(search, steps[:end])
        if search.tally.counts["crash_states"] >= 10_000:
            break
    assert search.tally.counts["crash_states"] >= 10_000


SITUATIONS = {
    *("read of a bad line", "read of a bad line after a blank one"),
    *("append after a torn tail", "append of an equal entry", "append with a stale count"),
    *("truncate", "truncate after damage", "truncate past the end"),
    *(f"fork at {turn}" for turn in ("turn 0", "a later turn", "an unknown turn")),
    *("fork of a fork", "fork of a compaction"),
    *(f"head check on {count} count" for count in ("an equal", "a higher", "a lower")),
}


def test_the_scenarios_reach_every_situation(search):
    contract = search.contract
    for steps in (*contract.scenarios(), *contract.damage_scenarios()):
        search.run(steps)
    for steps in contract.further_scenarios():
        if {"ensure_head_or_fork", "compact"} & {step["op"] for step in steps}:
            search.run(steps)
    sizes = {f"read_all gives over {count}" for count in ("10", "100", "1,000")}
    sizes |= {f"list_{kind} gives over 100" for kind in ("sessions", "segments")}
    assert SITUATIONS | sizes <= set(search.tally.situations)


def test_random_search_reaches_every_situation_and_operation(fs):
    """Against the model alone, since running the traces would show nothing more."""
    missing = SITUATIONS | {name for name, op in fs.declared.operations.items() if op.generated}
    for steps in itertools.islice(
        draw_traces(fs, "seed", [Wanted(30), Wanted(20, damage=True)]), 3000
    ):
        state = fs.initial()
        for op in fs.calls_in([*steps, *fs.audit(operations(steps), thorough=False)]):
            missing -= {op["op"], *fs.situations(state, op)}
            state = fs.after(state, [op])
        if not missing:
            break
    assert not missing


def test_a_deletion_may_meet_the_empty_session_of_a_first_write(search):
    race = Race([], [[append(entry=turn_end(1))], [delete_session()]])
    assert schedules(search, race, "AB", 1) > 1
    assert search.tally.findings == []
