"""LangGraph's own savers and stores, and the correct ones of other designs."""

import sys

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from sessioncheck import checks
from sessioncheck.checks.run import Options, run_checks
from tests.correct.langgraph.blobs import BlobSaver
from tests.correct.langgraph.files import FileSaver
from tests.correct.langgraph.memory import FullSaver
from tests.correct.langgraph.store import TableStore
from tests.correct.langgraph.whole import WholeSaver
from tests.hunting import at_minimums, bound, verdicts, violated
from tests.language.scripts import run_script

long = pytest.mark.long
OFFICIAL = "tests.langgraph.official"
ON_POSTGRES = {"server": "postgres", "cleanup": f"{OFFICIAL}:drop"}


def test_the_sqlite_saver_passes():
    report = at_minimums(f"{OFFICIAL}:sqlite", "langgraph", only=["sequential"], level="implied")
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)
    assert set(report.skipped) == {"async", "copy_thread", "prune", "delete_for_runs"}


@long
@pytest.mark.parametrize(
    ("factory", "contract", "held_to", "expected"),
    [
        ("memory", "langgraph", {"volatile": True}, {"batch-is-whole"}),
        ("async_sqlite", "langgraph", {}, {"no-unexpected-error"}),
        ("postgres", "langgraph", ON_POSTGRES, set()),
        ("async_postgres", "langgraph", ON_POSTGRES, set()),
        ("sqlite_store", "langgraph-store", {}, set()),
        (
            "memory_store",
            "langgraph-store",
            {"volatile": True},
            {"namespaces-were-written", "no-aliasing"},
        ),
        ("postgres_store", "langgraph-store", ON_POSTGRES, {"filter", "paging", "exact-numbers"}),
    ],
)
def test_each_finding_is_confirmed_by_its_script(factory, contract, held_to, expected):
    fitted = bound(f"{OFFICIAL}:{factory}", contract, **held_to)
    report = run_checks(fitted, checks.select(["sequential"]), Options(seed=0, seconds=0))
    assert {finding.violation.property.name for finding in report.findings} == expected
    url = fitted.target.server and fitted.target.server.url
    for finding in report.findings:
        ran = run_script(f"import sys; sys.argv[1:] = [{url!r}]\n{finding.script}")
        assert "AssertionError" in ran.stderr or "no such table" in ran.stderr, ran.stderr


@long
@pytest.mark.parametrize("store", [WholeSaver, BlobSaver, FileSaver, FullSaver, TableStore])
def test_a_correct_one_passes(store):
    contract = "langgraph-store" if store is TableStore else "langgraph"
    report = at_minimums(store, contract, level="implied", volatile=store is FullSaver)
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)


@pytest.mark.parametrize(
    ("store", "contract"), [(FullSaver, "langgraph"), (TableStore, "langgraph-store")]
)
def test_the_machine_passes_a_correct_one(store, contract):
    machine = sessioncheck.machine(store, contract, level="implied", volatile=store is FullSaver)
    few = settings(
        max_examples=4,
        stateful_step_count=12,
        database=None,
        deadline=None,
        derandomize=True,
        suppress_health_check=list(HealthCheck),
    )
    run_state_machine_as_test(machine, settings=few)


@pytest.mark.parametrize(
    ("served", "expected"),
    [
        ("tests.correct.langgraph.blobs:BlobSaver", set()),
        ("tests.broken.langgraph.blobs:CounterVersions", {"forks-are-separate"}),
    ],
)
def test_an_async_saver_over_stdio(served, expected):
    contract = bound(f"exec:{sys.executable} -m sessioncheck serve {served}", "langgraph")
    assert {"graph", "prune"} <= set(contract.traits.lacks)
    assert "delete_thread" not in contract.traits.lacks
    thread = {"thread": "t1"}
    steps = [
        {"op": "put", **thread, "id": "c1", "values": {"answer": {"$bytes": "00ff80"}}},
        {"op": "put", **thread, "id": "c2", "values": {"messages": ["a"]}},
        {"op": "put", **thread, "id": "c3", "values": {"messages": ["b"]}, "parent": "c1"},
        {"op": "put_writes", **thread, "id": "c1", "task": 1}
        | {"writes": [{"channel": "log", "value": ["c"]}]},
        {"op": "get_delta_channel_history", **thread, "channels": ["log"]},
        {"op": "list_all"},
    ]
    assert set(violated(contract, steps)) == expected
