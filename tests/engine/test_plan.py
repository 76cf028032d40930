"""The minimum runs whole or the check is undecided, and the pace of a store changes no case."""

import itertools

import attrs
import pytest

from sessioncheck.core.traits import Traits
from sessioncheck.engine import deadline, pace
from sessioncheck.front.report.text import summary
from sessioncheck.plan import checks
from sessioncheck.plan.jobs import END_OF_MINIMUM
from sessioncheck.plan.order import Plan
from sessioncheck.search import pacing
from sessioncheck.search.report import merge_reports
from sessioncheck.search.run import Options, Shard, run_checks
from tests.broken.catalogue import subject
from tests.correct.openai import FileSession, MemorySession
from tests.hunting import at_minimums, bound, verdicts
from tests.verdicts import stores


def first_cases(held, count=400):
    plan = Plan(held.cases, held.sources, checks.CHECKS, 1)
    jobs = itertools.islice(itertools.chain(plan.minimum(), plan.beyond_minimum()), count)
    return [(each.place, each.check.name, next(each.job.cases, None)) for each in jobs]


def test_the_plan_is_the_same_for_a_slow_store():
    quick = bound(FileSession, "openai")
    slow = attrs.evolve(quick, traits=attrs.evolve(quick.traits, pace=0.5, waiting=0.5))
    planned = first_cases(quick)
    assert first_cases(slow) == planned
    assert len({place for place, _, _ in planned}) == len(planned)


def test_a_check_has_the_same_jobs_whichever_others_run():
    held = bound(MemorySession, "openai")

    def minimum_of_concurrency(names):
        plan = Plan(held.cases, held.sources, checks.select(names), 1)
        jobs = (each for each in plan.minimum() if each.check.name == "concurrency")
        return [(each.place, next(each.job.cases, None)) for each in jobs]

    assert minimum_of_concurrency("concurrency") == minimum_of_concurrency(None)


def test_alike_ids_a_delete_by_pattern_and_a_race_come_in_the_first_few_hundred_calls():
    held, steps = bound(MemorySession, "openai"), []
    for _, _, case in first_cases(held, 30):
        if len(steps) < 300:
            steps += case.steps
    cleared = {step["session"] for step in steps if step["op"] == "clear_session"}
    assert {"a%", "a*", "a", "A"} <= cleared
    raced = [[task["ops"][0]["op"] for task in step["tasks"]] for step in steps if "tasks" in step]
    assert ["add_items", "add_items"] in raced


def test_a_minimum_that_the_deadline_cuts_off_is_undecided_and_the_last_line_says_so():
    held = bound(stores.Distant, "openai")
    with deadline.after(1):
        report = run_checks(held, checks.select("sequential"), Options(seed=1, seconds=0, jobs=2))
    assert verdicts(report) == {"sequential": "undecided: unfinished at the deadline"}
    assert report.exit_status == 2
    assert summary(report).startswith("No verdict, 1 undecided (sequential).")


@pytest.mark.parametrize("name", ["concurrency", "faults", "exhaustive"])
def test_a_check_that_did_nothing_is_undecided(name):
    [check] = checks.select(name)
    idle = check._replace(jobs=lambda planner: iter([END_OF_MINIMUM]))
    report = run_checks(bound(FileSession, "openai"), [idle], Options(seed=1, seconds=0))
    assert (report.checks[0].status, report.exit_status) == ("undecided", 2)


def test_the_work_of_a_timed_run_repeats_it():
    held, selected = bound(MemorySession, "openai"), checks.select("exhaustive")
    timed = run_checks(held, selected, Options(seed=1, seconds=1.5, jobs=2))
    again = run_checks(held, selected, Options(seed=1, work=timed.work))
    assert (again.work, again.checks[0].steps) == (timed.work, timed.checks[0].steps)
    further = run_checks(held, selected, Options(seed=1, work=timed.work + 500))
    assert further.checks[0].cases > again.checks[0].cases


def test_shards_together_have_the_cases_and_the_findings_of_one_run(tmp_path):
    def report(shard):
        target = subject("openai", "PopsTheFirstEqualItem").target
        return at_minimums(target, "openai", only=["sequential"], shard=shard)

    whole = report(Shard())
    merged = merge_reports([report(Shard(n, 3)) for n in range(3)], checks.CHECKS, tmp_path)
    assert merged.checks[0].cases == whole.checks[0].cases
    assert [f.violation for f in merged.findings] == [f.violation for f in whole.findings] != []


@pytest.mark.parametrize(
    ("seconds", "computing", "slowdown", "jobs"),
    [
        (0.2, 0.001, 1, 16),  # it waits
        (0.2, 0.001, 8, 9),  # and the machine is busy
        (0.1, 0.1, 1, 2),  # it computes
        (0.8, 0.1, 8, 2),
        (0.016, 0.001, 8, 2),  # a busy machine holds up its server
    ],
)
def test_only_a_store_that_waits_gets_more_jobs(seconds, computing, slowdown, jobs, monkeypatch):
    monkeypatch.setattr(pace, "_timed", lambda call: (seconds, computing))
    monkeypatch.setattr(pace, "_slowdown", lambda: slowdown)
    traits = Traits(waiting=pace.pace_of(lambda: None).waiting)
    assert pacing.jobs_for(traits, 2) == jobs


def test_what_a_factory_imports_is_loaded_before_the_workers_start(tmp_path, monkeypatch):
    log = tmp_path / "imported"
    (tmp_path / "heavy_library.py").write_text(f"open({str(log)!r}, 'a').write('x')")
    monkeypatch.syspath_prepend(tmp_path)

    def factory(directory, session_id):
        import heavy_library  # noqa: F401

        return FileSession(directory, session_id)

    held = bound(factory, "openai")
    after_the_first_look = log.read_text()
    run_checks(held, checks.select("exhaustive"), Options(seed=1, seconds=0, jobs=2))
    assert log.read_text() == after_the_first_look
