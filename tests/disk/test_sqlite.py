"""Kills, power cuts and a failing disk, for stores whose calls only a tracer sees."""

import shutil
import sys
from pathlib import Path

import attrs
import pytest

from segmentlog import SqliteStore
from sessioncheck.core import defaults, waiver_files
from sessioncheck.core.steps import concurrently
from sessioncheck.engine.worker import Worker
from sessioncheck.targets.loading import load
from tests.broken.catalogue import subject, subjects
from tests.disk import stores
from tests.hunting import at_minimums, bound, hunt, verdicts

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")
EXAMPLE = Path(__file__).resolve().parents[2] / "examples/openai_store.js"
ALL = frozenset({"faults", "kill", "power-cut"})
GET = {"op": "get_items", "session": "s1"}
LOST = {("survives-power-cut", "rolled-back")}
BROKEN = {("survives-power-cut", "damaged")}
KILLED = {("survives-kill", "damaged")}
QUICK = ("LogsAFailedCommit", "ForgetsItsIntentTooSoon", "LeavesTheSyncToAnother")
TABLE = {
    ("WAL", "FULL"): set(),
    ("DELETE", "EXTRA"): set(),
    ("TRUNCATE", "FULL"): set(),
    ("DELETE", "FULL"): LOST,
    ("WAL", "NORMAL"): LOST,
    ("DELETE", "NORMAL"): LOST | BROKEN,
    ("DELETE", "OFF"): LOST | BROKEN,
    ("WAL", "OFF"): LOST | BROKEN,
    ("MEMORY", "FULL"): KILLED | BROKEN,
    ("OFF", "FULL"): KILLED | BROKEN,
}


def promising(target, promises=ALL, **options):
    return attrs.evolve(load(target, **options), promises=frozenset(promises))


def add(text, **more):
    return {"op": "add_items", "session": "s1", "items": [{"role": "user", "content": text}]} | more


def sorts_of(violations):
    return {
        (v.property.name, "rolled-back" if v.difference.kind == "rolled-back" else "damaged")
        for v in violations
    }


def broken_by_crashes(target):
    """In a write that needs a new page."""
    with Worker(bound(promising(target), "openai"), defaults.TIMEOUT) as worker:
        traces = ([add("a" * 3000), add("b" * 3000, crash=c)] for c in ("kill", "power-cut"))
        return sorts_of(v for steps in traces for v in worker.run(steps).violations)


@pytest.mark.parametrize(
    "settings", [("WAL", "FULL"), ("DELETE", "FULL"), ("OFF", "FULL")], ids=str
)
def test_one_write_tells_falling_back_from_damage(settings):
    found = broken_by_crashes(stores.BY_SETTINGS[settings])
    assert found >= TABLE[settings] and found - LOST == TABLE[settings] - LOST
    assert bool(found) == bool(TABLE[settings])


@pytest.mark.long
@pytest.mark.parametrize("settings", TABLE, ids=str)
def test_each_of_sqlites_settings_gets_its_verdict(settings):
    report = at_minimums(promising(stores.BY_SETTINGS[settings]), "openai", only=["crash"])
    found = sorts_of(finding.violation for finding in report.findings)
    # A store that can be damaged may also be lucky, and only fall back.
    assert found - LOST == TABLE[settings] - LOST and (found >= TABLE[settings])
    assert report.exit_status == (1 if found else 0)


@pytest.mark.long
@pytest.mark.parametrize(("journal", "status"), [("DELETE", 0), ("OFF", 1)])
def test_a_waiver_for_falling_back_hides_no_damage(journal, status):
    allowed = waiver_files.parse(
        [{"difference": "rolled-back", "reason": "one turn may go"}], "test"
    )
    target = promising(stores.BY_SETTINGS[journal, "FULL"], ["power-cut"], waivers=allowed)
    report = at_minimums(target, "openai", only=["crash"], stop_at=lambda found: not found.waiver)
    assert report.exit_status == status


def test_our_sqlite_store_passes():
    report = at_minimums("sqlite", only=["faults", "crash"])
    assert verdicts(report) == {"faults": "passed", "crash": "passed"}
    faults, crash = (tally.situations for tally in report.checks)
    assert faults["sys.write fails: ENOSPC"] and faults["sys.fsync fails: EIO"]
    assert crash["crash state: power-cut"] and crash["real SIGKILL"]


def unsynced(directory):
    return SqliteStore(directory / "sessions.db", sync=False)


def test_without_syncing_it_fails_the_power_cut():
    report = at_minimums(unsynced, only=["crash"], stop_at=bool)
    assert sorts_of(finding.violation for finding in report.findings) == LOST


@pytest.mark.parametrize(
    "broken",
    [
        pytest.param(s, id=s.name, marks=[] if s.name in QUICK else [pytest.mark.long])
        for s in subjects("disk")
        if s.check != "sequential"
    ],
)
def test_a_broken_store_is_caught(broken):
    target = attrs.evolve(broken.target, promises=frozenset(broken.tags))
    assert hunt(attrs.evolve(broken, contract="openai", target=target)).repeats


@pytest.mark.long
@pytest.mark.parametrize(
    ("store", "promises"),
    [
        (stores.Sqlite, ALL),
        (stores.InThreads, ALL),
        (stores.WritesItsIntentFirst, ["kill"]),
        (stores.SyncsInThreads, ["kill", "power-cut"]),
    ],
)
def test_a_correct_store_of_another_design_passes(store, promises):
    only = ["faults", "crash"] if "faults" in promises else ["crash"]
    report = at_minimums(promising(store, promises), "openai", only=only, level="implied")
    assert (report.exit_status, report.findings) == (0, [])


@pytest.mark.skipif(not shutil.which("node"), reason="no node")
@pytest.mark.parametrize(
    "line", ["sync(draft);", pytest.param("sync(this.folder);", marks=pytest.mark.long)]
)
def test_the_javascript_example_without_a_sync_is_caught(tmp_path, line):
    (copy := tmp_path / "store.js").write_text(EXAMPLE.read_text().replace(line, ""))
    report = at_minimums(f"exec:node {copy}", "openai", only=["crash"], stop_at=bool)
    assert {finding.violation.property.name for finding in report.findings} == {
        "survives-power-cut"
    }


@pytest.mark.long
def test_a_trace_fails_in_the_same_way_every_time():
    fault = {"call": "sys.write", "nth": 2, "error": "ENOSPC"}
    for store, steps in [
        (stores.BY_SETTINGS["OFF", "FULL"], [add("a" * 5000, crash="kill")]),
        (stores.BY_SETTINGS["WAL", "NORMAL"], [add("a", crash="power-cut")]),
        (subject("disk", "LogsAFailedCommit").target, [add("a", fault=fault), GET]),
    ]:
        with Worker(bound(promising(store), "openai"), defaults.TIMEOUT) as worker:
            runs = {frozenset(sorts_of(worker.run(steps).violations)) for _ in range(100)}
        assert len(runs) == 1 and all(runs)


@pytest.mark.parametrize("first", [0, 1])
def test_losing_the_later_of_two_overlapping_writes_is_no_damage(first):
    race = concurrently([("A", [add("b")]), ("B", [add("c")])], [[0, first]])
    contract = bound(promising(stores.BY_SETTINGS["WAL", "NORMAL"]), "openai")
    with Worker(contract, defaults.TIMEOUT) as worker:
        assert sorts_of(worker.run([add("a"), race | {"crash": "power-cut"}]).violations) == LOST
