"""Stores on real servers: each broken one is caught unaided, and the correct ones pass."""

import json

import pytest

from sessioncheck.core.properties import DEPLOYED
from sessioncheck.core.steps import on
from sessioncheck.plan import checks
from sessioncheck.search import traces
from sessioncheck.search.replay import replay
from sessioncheck.search.report import Report
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, on_server
from tests.engine.samples import GET, POP, add
from tests.hunting import (
    BUT_COST,
    GENEROUS_WORK,
    at_minimums,
    bound,
    report_on,
    result_of,
    verdicts,
    violated,
)
from tests.servers import claude_stores as claude
from tests.servers import postgres_stores as postgres
from tests.servers import redis_stores as redis

LONG = pytest.mark.long
BROKEN = [
    (redis.FreshReceiptOnRetry, "network", "happens-once", ()),
    (redis.ReceiptCheckedByClient, "network", "happens-once", ()),
    (redis.EmptyWhenOffline, "network", "happens-once", LONG),
    (redis.BarePipeline, "network", "batch-is-whole", ()),
    (redis.RewritesToPop, "network", "failure-is-atomic", ()),
    (redis.StuckLock, "network", "not-locked-out", LONG),
    (redis.StaysDown, "network", "reconnects", LONG),
    (redis.ScriptLoadedOnce, "network", "reconnects", LONG),
    (redis.CountThenRange, "concurrency", "linearizable", LONG),
    (claude.MarksBeforeStoring, "network", "failure-is-atomic", LONG),
    (postgres.RetriesPop, "network", "happens-once", LONG),
    (postgres.CommitPerItem, "network", "batch-is-whole", LONG),
    (postgres.DeletesThenReinserts, "network", "failure-is-atomic", LONG),
    (postgres.LocksWithARow, "network", "not-locked-out", LONG),
    (postgres.NeverReconnects, "network", "reconnects", ()),
    (postgres.UnloggedTable, "network", "survives-server-restart", ()),
    (postgres.SequenceReadThenWritten, "concurrency", "linearizable", ()),
    (postgres.PeekThenPop, "concurrency", "linearizable", LONG),
    (postgres.ClearInTwoSteps, "concurrency", "linearizable", LONG),
]
CORRECT = [
    redis.ListSession,
    redis.ReceiptSession,
    claude.TranscriptStore,
    postgres.RowSession,
    postgres.ArraySession,
]


@pytest.fixture
def target(server_of):
    def of(store):
        kind = "postgres" if store.__module__ == postgres.__name__ else "redis"
        promises = ["kill"] if store is postgres.UnloggedTable else []
        return on_server(load(store, promises=promises), server_of(kind))

    return of


def contract_of(store):
    return "claude" if store.__module__ == claude.__name__ else "openai"


def hunted(target, store, check, name):
    def is_expected(finding):
        return finding.violation.property.name == name

    timeout = 0.5 if name == "not-locked-out" else 5
    options = Options(0, work=GENEROUS_WORK, level="implied", timeout=timeout, stop_at=is_expected)
    report = run_checks(bound(target(store), contract_of(store)), checks.select(check), options)
    assert any(map(is_expected, report.findings)), verdicts(report)
    return next(filter(is_expected, report.findings))


def test_every_property_of_the_wire_has_a_store_on_each_server():
    of_the_wire = {p.name for p in DEPLOYED if p.source == "docs/servers.md"} | {"reconnects"}
    for module, without in ((postgres, set()), (redis, {"survives-server-restart"})):
        named = {name for store, _, name, _ in BROKEN if store.__module__ == module.__name__}
        assert named >= of_the_wire - without


@pytest.mark.parametrize(
    ("store", "check", "name"), [pytest.param(*row, marks=marks) for *row, marks in BROKEN]
)
def test_it_is_caught_with_a_fault_or_an_order_of_requests(target, store, check, name):
    steps = hunted(target, store, check, name).violation.steps
    assert any("fault" in step or "wire" in step for step in steps)


@pytest.mark.parametrize(
    "store", [CORRECT[0], *(pytest.param(store, marks=LONG) for store in CORRECT[1:])]
)
def test_a_correct_store_passes(target, store):
    report = at_minimums(target(store), contract_of(store), only="network", level="implied")
    assert (verdicts(report), report.findings) == ({"network": "passed"}, [])
    assert {f"request fails: {fate}" for fate in ("cut", "lost-reply", "half", "late")} | {
        "server fails: restart"
    } <= set(report.checks[0].situations)


@LONG
@pytest.mark.parametrize("store", CORRECT)
def test_a_correct_store_passes_a_whole_run(target, store):
    options = Options(seed=0, jobs=2, level="implied")
    report = run_checks(bound(target(store), contract_of(store)), checks.select(BUT_COST), options)
    assert (report.exit_status, report.findings) == (0, [])


def cut(step, nth, error="cut"):
    return step | {"fault": {"call": "request", "nth": nth, "error": error}}


def test_a_lock_that_never_expires_is_a_finding_and_one_that_does_is_none(target):
    steps = [add("a"), cut(add("b"), 1, "lost-reply"), on("B", add("c")), GET]
    stuck = bound(target(redis.StuckLock), "openai")
    assert violated(stuck, steps, timeout=1) == ["not-locked-out"]
    report = report_on(bound(target(redis.ExpiringLock), "openai"), [steps], timeout=0.5)
    assert (report.findings, report.exit_status) == ([], 0)


def test_a_finding_names_the_request_and_its_fate(target):
    subject = bound(target(redis.RewritesToPop), "openai")
    [found] = result_of(subject, [add("a", "b"), cut(POP, 3), GET]).violations
    assert found.notes[0] == (
        "step 2, request 3 (RPUSH): the connection was cut before it reached the server"
    )


@LONG
@pytest.mark.parametrize(
    ("store", "check", "name"),
    [
        (redis.FreshReceiptOnRetry, "network", "happens-once"),
        (redis.ReceiptCheckedByClient, "network", "happens-once"),
        (postgres.SequenceReadThenWritten, "concurrency", "linearizable"),
    ],
)
def test_a_saved_trace_fails_a_hundred_times(target, store, check, name, tmp_path):
    saved = traces.load(traces.save(tmp_path, hunted(target, store, check, name), "openai", 0))
    contract = bound(target(store), "openai")
    for _ in range(100):
        assert replay(saved, contract, Report("", "", None, "must"), 5).status == "failed"


@pytest.mark.parametrize(
    ("store", "status"), [(redis.RewritesToPop, "failed"), (redis.ListSession, "passed")]
)
def test_a_replay_follows_a_request_that_has_moved(target, store, status, tmp_path):
    harmless = POP | {"fault": {"call": "request", "nth": 1, "error": "cut"}}
    lines = [{"sessioncheck": 1, "contract": "openai"}, add("a"), add("b"), harmless, GET]
    (path := tmp_path / "trace.jsonl").write_text("\n".join(map(json.dumps, lines)))
    subject = bound(target(store), "openai")
    assert replay(traces.load(path), subject, Report("", "", None, "must"), 5).status == status


@pytest.mark.parametrize(
    "contract", ["segments", pytest.param("pod", marks=LONG), pytest.param("service", marks=LONG)]
)
def test_our_own_store_passes(server_of, contract):
    report = at_minimums(server_of("redis").url, contract, only="network", level="implied")
    assert (verdicts(report), report.findings) == ({"network": "passed"}, [])
