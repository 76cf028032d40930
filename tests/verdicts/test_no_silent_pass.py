"""Stores that look right in one process, on one loop, for a few calls."""

import json
import sys

import pytest

from segmentlog import FsStore
from sessioncheck.core.steps import GROWTH_CALLS
from sessioncheck.plan import concurrency, processes
from sessioncheck.search import traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from tests.engine.samples import APPEND, GET, POP, READ, add, trace_text
from tests.hunting import (
    at_minimums,
    bound,
    first_failure,
    planner_for,
    report_on,
    violated,
)
from tests.manual.pages import ROOT
from tests.verdicts import more_stores, stores


def test_a_restart_shows_that_nothing_was_saved():
    broken = first_failure(stores.NeverCommits, "openai", "sequential").violation.property
    assert (broken.name, broken.level) == ("survives-restart", "must")
    assert "--volatile" in broken.sentence


@pytest.mark.parametrize(
    ("store", "promises", "name"),
    [
        (stores.RewritesWithoutALock, [], "across-processes"),
        (stores.RewritesWithoutALock, ["processes"], "linearizable"),
        (more_stores.LocksByProcess, ["processes"], "across-threads"),
    ],
)
def test_coroutines_that_never_await_are_raced_in_processes_and_threads(store, promises, name):
    found = first_failure(store, "openai", "concurrency", level="implied", promises=promises)
    assert (found.violation.property.name, found.repeats) == (name, True)


@pytest.mark.parametrize("promises", [[], ["processes"]])
def test_processes_that_take_turns_show_a_cache(promises):
    subject = bound(more_stores.CachesInTheProcess, "openai", promises=promises)
    report = report_on(subject, processes.scenarios(planner_for(subject)), stop_at=bool)
    assert [finding.violation.property.level for finding in report.findings] == ["must"]


@pytest.mark.parametrize(
    ("store", "broken"), [("MeetsAnotherWriter", ["linearizable"]), ("Sqlite", [])]
)
def test_a_burst_shows_what_two_drivers_lose(store, broken, monkeypatch):
    monkeypatch.chdir(ROOT)
    driver = f"exec:{sys.executable} -m sessioncheck serve tests.verdicts.stores:{store}"
    contract = bound(driver, "openai")
    [job] = concurrency.bursts(planner_for(contract), concurrency.BURSTS[0])
    assert violated(contract, next(job.cases).steps) == broken


@pytest.mark.parametrize(
    ("store", "call", "broken"),
    [
        (more_stores.LeaksAFile, POP, ["no-growth"]),
        (more_stores.LeaksAThread, GET, ["no-growth"]),
        (more_stores.FillsAPool, GET, []),
    ],
)
def test_growth_is_a_finding_unless_it_ends(store, call, broken):
    steps = [add("a"), call | {"repeat": GROWTH_CALLS, "growth": True}]
    assert violated(bound(store, "openai"), steps) == broken


def test_every_kind_of_call_is_watched_for_growth():
    scenarios = processes.scenarios(planner_for(bound(stores.Sqlite, "openai")))
    watched = {s[-1]["op"] for s in scenarios if "growth" in s[-1]}
    assert watched == {"add_items", "get_items", "pop_item", "clear_session"}


class SwallowsErrors(FsStore):
    def append(self, *arguments, **options):
        try:
            super().append(*arguments, **options)
        except OSError:
            return


@pytest.mark.parametrize(
    ("store", "call", "status"),
    [
        (SwallowsErrors, "link", "failed"),
        (FsStore, "link", "passed"),
        (FsStore, "await", "skipped"),
    ],
)
def test_a_saved_fault_whose_call_is_gone_strikes_the_other_calls(store, call, status, tmp_path):
    fault = {"call": call, "nth": 1, "error": "cancel" if call == "await" else "ENOSPC"}
    (tmp_path / "t.jsonl").write_text(trace_text([APPEND, APPEND | {"fault": fault}, READ]))
    report = Report("segments", "", None, "must")
    assert replay(traces.load(tmp_path / "t.jsonl"), bound(store), report, 5).status == status


def test_a_saved_fault_that_can_strike_nowhere_is_undecided(tmp_path):
    class Remembers(FsStore):
        def list_sessions(self):
            return []

    fault = {"call": "list", "nth": 1, "error": "EIO"}
    (tmp_path / "t.jsonl").write_text(trace_text([{"op": "list_sessions", "fault": fault}]))
    tally = replay(
        traces.load(tmp_path / "t.jsonl"), bound(Remembers), Report("", "", 0, "must"), 5
    )
    assert tally.status == "undecided" and "never fired" in tally.reason


def test_a_pass_says_what_was_refused_and_what_was_left_out():
    class RefusesNul(stores.RewritesWithoutALock):
        def write(self, items):
            if "\\u0000" in json.dumps(items):
                raise ValueError("no NUL")
            super().write(items)

    report = at_minimums(RefusesNul, "openai", only=["sequential", "crash", "network"])
    sequential, crash, network = (tally.reason for tally in report.checks)
    assert report.exit_status == 0 and report.refused()["a NUL in a text"]
    assert "the minimum" in sequential and "--promises" in crash and "--server" in network
