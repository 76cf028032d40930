"""How much the checks explore at fixed bounds, so that a search that narrows is noticed.

The counts of schedules, faults and crash states also follow the calls that `FsStore` makes.
"""

import itertools

import pytest

from sessioncheck.contracts.segments.contract import append, delete_session
from sessioncheck.contracts.segments.values import turn_end
from sessioncheck.derive.rules import Wanted
from sessioncheck.plan import checks, crash, exhaustive, faults, races
from sessioncheck.plan.drawing import draw_traces
from sessioncheck.plan.jobs import END_OF_MINIMUM, Job
from sessioncheck.plan.schedules import Schedules
from sessioncheck.search.run import Options, run_checks
from sessioncheck.spec.contract import Race
from tests.hunting import planner_for, report_on_jobs


@pytest.fixture
def planner(fs):
    return planner_for(fs)


@pytest.fixture
def run(fs):
    def run(jobs):
        report = report_on_jobs(fs, jobs)
        assert not report.findings and not report.checks[0].undecided
        return report.checks[0]

    return run


def under_schedules(planner, race, handles, preemptions, part=(0, 1)):
    steps = races.audited(planner, races.program(race, handles))
    return Job(1, races.under_each(Schedules(steps, preemptions, part=part), "schedules"))


@pytest.mark.parametrize(
    ("depth", "states", "transitions"),
    [(2, 49, 156), pytest.param(3, 262, 1884, marks=pytest.mark.long)],
)
def test_sequences(planner, run, depth, states, transitions):
    jobs = (job for job in exhaustive.jobs(planner) if job is not END_OF_MINIMUM)
    tally = run(itertools.islice(jobs, transitions + depth))
    assert tally.completed == {"depth": depth, "states": states, "transitions": transitions}
    assert tally.cases == transitions


@pytest.mark.parametrize(
    ("handles", "counts"), [("AA", [2, 18, 114]), ("AB", [2, 30, 222]), ("AP", [2, 30])]
)
def test_schedules_of_two_appends_by_preemption_bound(fs, planner, run, handles, counts):
    race, who = fs.cases.races[0], "processes" if "P" in handles else "threads"
    tallies = [run([under_schedules(planner, race, handles, n)]) for n in range(len(counts))]
    assert [tally.cases for tally in tallies] == counts
    assert tallies[-1].situations[f"a scheduled overlap of {who}"]


def test_parts_share_the_schedules_that_preempt(fs, planner, run):
    parts = [under_schedules(planner, fs.cases.races[0], "AA", 2, (n, 4)) for n in range(4)]
    assert run(parts).cases == 114 + 3 * 2


@pytest.mark.long
def test_every_schedule_of_two_threads_with_two_operations(fs, planner, run):
    two_by_two = [race for race in fs.cases.races if list(map(len, race.tasks)) == [2, 2]]
    counts = [run([under_schedules(planner, race, "AB", 2)]).cases for race in two_by_two]
    assert len(counts) == 44 and min(counts) > 100


def test_faults_of_an_append_and_a_truncation(planner, run):
    tally = run(itertools.islice(faults.jobs(planner), 1, 3))
    assert tally.counts["faults"] == 40
    assert {name for name in tally.situations if "fails" in name} == {
        *(f"write fails: {error}" for error in ("ENOSPC", "EIO", "short", "short+ENOSPC")),
        *(f"{call} fails: EIO" for call in ("open", "read", "fsync", "rename")),
        *(f"{call} fails: ENOSPC" for call in ("create", "mkdir")),
    }


def test_crash_states_and_real_kills_of_an_append_and_a_truncation(fs, planner, run):
    scenarios = fs.cases.short_scenarios[1:3]
    simulated = [crash.simulated(planner, scenario) for scenario in scenarios]
    tally = run([*simulated, *crash.real_kills(planner, scenarios)])
    assert tally.counts == {"crash_states": 36, "kills": 11}


@pytest.mark.long
def test_ten_thousand_crash_states(fs):
    report = run_checks(fs, checks.select("crash"), Options(seed=0, work=3_000_000))
    assert report.exit_status == 0 and report.checks[0].counts["crash_states"] >= 10_000


SITUATIONS = {
    *("read of a bad line", "read of a bad line after a blank one"),
    *("append after a torn tail", "append of an equal entry", "append with a stale count"),
    *("truncate", "truncate after damage", "truncate past the end"),
    *(f"fork at {turn}" for turn in ("turn 0", "a later turn", "an unknown turn")),
    *("fork of a fork", "fork of a compaction"),
    *(f"head check on {count} count" for count in ("an equal", "a higher", "a lower")),
}


def test_the_scenarios_reach_every_situation(fs, planner, run):
    further = (
        steps
        for steps in fs.cases.further_scenarios()
        if {"ensure_head_or_fork", "compact"} & {step["op"] for step in steps}
    )
    tally = run(planner.jobs([*fs.cases.scenarios(), *fs.cases.examples("corruption"), *further]))
    sizes = {f"read_all gives over {count}" for count in ("10", "100", "1,000")}
    sizes |= {f"list_{kind} gives over 100" for kind in ("sessions", "segments")}
    assert SITUATIONS | sizes <= set(tally.situations)


def test_random_search_reaches_every_situation_and_operation(fs, planner):
    """Against the model alone, since running the traces would show nothing more."""
    missing = SITUATIONS | {name for name, op in fs.contract.operations.items() if op.generated}
    for steps in itertools.islice(
        draw_traces(planner, [Wanted(30), Wanted(20, damage=True)]), 3000
    ):
        state = fs.model.initial()
        for op in fs.model.calls_in([*steps, *fs.cases.audit(steps)]):
            missing -= {op["op"], *fs.model.situations(state, op)}
            state = fs.model.after(state, [op])
        if not missing:
            break
    assert not missing


def test_a_deletion_may_meet_the_empty_session_of_a_first_write(planner, run):
    race = Race([], [[append(entry=turn_end(1))], [delete_session()]])
    assert run([under_schedules(planner, race, "AB", 1)]).cases > 1
