"""Each broken migration is caught unaided under its property, and the correct ones pass."""

import itertools

import pytest

from sessioncheck.core import versions
from sessioncheck.core.steps import OLD, on, reopen
from sessioncheck.core.waivers import Waiver
from sessioncheck.plan import checks
from sessioncheck.plan.upgrade import races
from sessioncheck.plan.upgrade_traces import UpgradeTraces
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, on_server
from tests.hunting import (
    bound,
    first_failure,
    planner_for,
    report_on,
    report_on_jobs,
    result_of,
    verdicts,
    violated,
)
from tests.upgrades import on_files as files
from tests.upgrades import on_servers as servers
from tests.upgrades import on_sqlite as sqlite
from tests.upgrades.binding import chat

LONG = pytest.mark.long
BROKEN = [
    (sqlite.CopiesOnePage, "survives-upgrade", LONG),
    (sqlite.CopiesInTextOrder, "survives-upgrade", LONG),
    (sqlite.DropsRepeats, "survives-upgrade", LONG),
    (sqlite.FoldsIds, "survives-upgrade", LONG),
    (sqlite.NeverFillsItsIndex, "survives-upgrade", ()),
    (sqlite.LooksBeforeItLocks, "survives-upgrade", LONG),
    (sqlite.CommitsTheCopyFirst, "upgrade-resumes", ()),
    (sqlite.NotesTheVersionFirst, "upgrade-resumes", LONG),
    (sqlite.LeavesTheOldTable, "side-by-side", LONG),
    (sqlite.SortsByANewColumn, "side-by-side", ()),
    (sqlite.DropsInASecondTransaction, "side-by-side", LONG),
    (files.MigratesWithoutTheLock, "survives-upgrade", LONG),
    (files.RewritesInPlace, "upgrade-resumes", LONG),
    (files.RewritesAtItsFirstWrite, "upgrade-resumes", ()),
    (files.TakesAFailureForNoData, "upgrade-resumes", LONG),
    (files.TakesAnotherLock, "side-by-side", LONG),
]
GET = {"op": "get", "session": "s1"}


def add(content, session="s1"):
    return {"op": "add", "session": session, "message": {"role": "user", "content": content}}


def first_of(store):
    return next(kind for kind in reversed(store.__mro__) if kind.__name__.startswith("First"))


def upgrade(store, previous=None, server=None, **options):
    target = load(store, previous=previous or first_of(store))
    subject = bound(on_server(target, server) if server else target, chat)
    return run_checks(subject, checks.select("upgrade"), Options(seed=0, seconds=0, **options))


def properties_in(report):
    return {finding.violation.property.name for finding in report.findings}


def assert_caught(store, broken, server=None):
    def is_expected(finding):
        return finding.violation.property.name == broken

    report = upgrade(store, server=server, stop_at=is_expected)
    assert broken in properties_in(report), verdicts(report)
    found = next(filter(is_expected, report.findings))
    assert report.exit_status == 1
    assert versions.is_upgrade(found.violation.steps)
    assert len(found.violation.steps) <= 6


@pytest.mark.parametrize(
    ("store", "broken"),
    [pytest.param(store, broken, marks=marks) for store, broken, marks in BROKEN],
)
def test_a_broken_migration_is_caught(store, broken):
    assert_caught(store, broken)


@pytest.mark.parametrize(
    ("store", "warnings"),
    [
        (sqlite.MovesTheRows, {"both-versions-work"}),
        pytest.param(sqlite.AddsAColumn, set(), marks=LONG),
        pytest.param(files.Wraps, {"both-versions-work"}, marks=LONG),
    ],
)
def test_a_correct_one_passes_and_an_old_version_that_refuses_only_warns(store, warnings):
    report = upgrade(store)
    assert (verdicts(report), properties_in(report)) == ({"upgrade": "passed"}, warnings)
    explored = report.checks[0].explored
    assert all(explored[kind] for kind in ("upgrades", "interruptions", "side_by_side", "races"))


@LONG
@pytest.mark.parametrize(
    ("store", "kind"),
    [(servers.RebuildsWithoutATransaction, "postgres"), (servers.MovesEachListAsItIsUsed, "redis")],
)
def test_a_migration_on_a_server_is_interrupted(server_of, store, kind):
    assert_caught(store, "upgrade-resumes", server_of(kind))


@LONG
def test_a_correct_one_passes_on_postgres(server_of):
    report = upgrade(servers.RebuildsTheTable, server=server_of("postgres"))
    assert (verdicts(report), report.findings) == ({"upgrade": "passed"}, [])


@pytest.mark.parametrize(
    ("store", "expected"),
    [(servers.RebuildsWithoutATransaction, {"upgrade-resumes"}), (servers.RebuildsTheTable, set())],
)
def test_a_kill_after_each_request_to_postgres(server_of, store, expected):
    subject = bound(on_server(load(store, previous=servers.First), server_of("postgres")), chat)
    left = [on(OLD, add("a")), reopen(OLD)]
    requests = result_of(subject, [*left, on("P", GET) | {"dry_run": True}]).calls
    kills = [{"call": call, "nth": n, "error": "kill-after"} for n, call in enumerate(requests, 1)]
    report = report_on(subject, [[*left, on("P", GET) | {"fault": kill}, GET] for kill in kills])
    assert len(kills) > 5
    assert properties_in(report) == expected


@pytest.mark.parametrize(
    ("store", "race"), [(sqlite.LooksBeforeItLocks, 0), (files.TakesAnotherLock, 2)]
)
def test_a_race_is_steered_into_the_migration(store, race):
    subject = bound(store, chat, previous=first_of(store))
    planner = planner_for(subject)
    job = next(itertools.islice(races(planner, UpgradeTraces(planner)), race, None))
    [found] = report_on_jobs(subject, [job], stop_at=lambda finding: True).findings
    assert found.violation.property.name == ("side-by-side" if race else "survives-upgrade")
    assert any("tasks" in step for step in found.violation.steps)


def test_what_the_old_version_loses_alone_is_not_blamed_on_the_upgrade():
    subject = bound(sqlite.AddsAColumn, chat, previous=sqlite.CutsLongTexts)
    result = result_of(subject, [on(OLD, add("a" * 60)), reopen(OLD), GET])
    assert (result.violations, result.old_bugs) == ([], ["messages-unaltered"])


def test_nor_if_only_a_method_of_the_new_one_shows_it():
    subject = bound(sqlite.AddsAColumn, chat, previous=sqlite.DropsOddIds)
    assert violated(subject, [on(OLD, add("a", "A")), reopen(OLD), {"op": "sessions"}]) == []


def test_a_bug_of_the_old_version_hides_none_of_the_migration():
    subject = bound(sqlite.DropsRepeats, chat, previous=sqlite.DropsOddIds)
    old = [on(OLD, op) for op in (add("a", "A"), add("b"), add("b"))]
    [found] = result_of(subject, [*old, reopen(OLD), GET | {"session": "A"}, GET]).violations
    assert (found.property.name, found.steps[-1]) == ("survives-upgrade", GET)


def test_races_and_kills_that_both_versions_fail_alone_are_left_to_the_other_checks():
    report = upgrade(files.NeverLocks, files.NeverLocks)
    assert (verdicts(report), report.findings) == ({"upgrade": "passed"}, [])
    assert "also fail with the previous version alone" in report.checks[0].reason


def test_a_new_version_that_locks_others_out_only_warns():
    subject = bound(sqlite.KeepsOthersOut, chat, previous=sqlite.First)
    steps = [on(OLD, add("a")), reopen(OLD), on("P", GET), GET, reopen("P"), GET]
    assert violated(subject, steps) == ["both-versions-work"]


def test_a_bug_that_the_new_version_has_alone_keeps_its_own_name():
    found = first_failure(sqlite.CutsLongTexts, chat, "upgrade", previous=sqlite.First)
    assert found.violation.property.name == "messages-unaltered"
    assert not versions.has_old(found.violation.steps)


def test_a_waiver_for_side_by_side_allows_no_loss_in_a_plain_upgrade():
    waivers = (Waiver(reason="we stop the old one first", property="side-by-side"),)
    beside = [on(OLD, add("a")), GET, on(OLD, add("a")), GET]
    stopping = bound(sqlite.LeavesTheOldTable, chat, previous=sqlite.First, waivers=waivers)
    assert report_on(stopping, [beside]).exit_status == 0
    losing = bound(sqlite.DropsRepeats, chat, previous=sqlite.First, waivers=waivers)
    report = report_on(losing, [[beside[0], *beside[2:]]])
    assert (report.exit_status, properties_in(report)) == (1, {"survives-upgrade"})


@pytest.mark.parametrize(
    ("store", "expected"), [(sqlite.StampsAnew, ["survives-upgrade"]), (sqlite.SpellsTimes, [])]
)
def test_a_field_that_the_store_added_may_change_its_form_but_not_its_value(store, expected):
    subject = bound(store, chat, previous=sqlite.Stamps)
    assert violated(subject, [on(OLD, add("a")), on(OLD, GET), reopen(OLD), GET]) == expected
