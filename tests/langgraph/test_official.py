"""LangGraph's own savers and stores, and the correct ones of other designs."""

import json
import re
import sys

import pytest
from hypothesis import HealthCheck, settings
from hypothesis.stateful import run_state_machine_as_test

import sessioncheck
from sessioncheck.targets.loading import load, served
from tests.correct.langgraph.blobs import BlobSaver
from tests.correct.langgraph.files import FileSaver
from tests.correct.langgraph.memory import FullSaver
from tests.correct.langgraph.store import TableStore
from tests.correct.langgraph.whole import WholeSaver
from tests.hunting import BUT_COST, at_minimums, bound, verdicts, violated
from tests.language.scripts import run_script

long = pytest.mark.long
OFFICIAL = "tests.langgraph.official"
ON_POSTGRES = {"channel-values", "no-unexpected-error", "exact-numbers"}


def test_the_sqlite_saver_only_misses_a_key_with_a_dot():
    report = at_minimums(f"{OFFICIAL}:sqlite", "langgraph", only=["sequential"], level="implied")
    [finding] = report.findings
    assert finding.violation.property.name == "list"
    assert finding.violation.steps[-1]["filter"] == {"app.version": "v1"}
    assert set(report.skipped) == {"async", "copy_thread", "prune", "delete_for_runs"}


def test_the_sqlite_saver_writes_every_message_again_with_each_checkpoint():
    report = at_minimums(f"{OFFICIAL}:sqlite", "langgraph", only=["cost"])
    [finding] = report.findings
    assert (report.exit_status, finding.violation.difference.path) == (0, "put_messages")
    growing = {cost.operation: cost.growing[:1] for cost in report.checks[0].costs}
    assert growing == {"put": (), "get_tuple": (), "put_messages": ("bytes_written",)}


@long
@pytest.mark.parametrize(
    ("factory", "expected"),
    [
        ("memory", {"batch-is-whole"}),
        ("async_sqlite", {"no-unexpected-error", "list"}),
        ("postgres", ON_POSTGRES),
        ("async_postgres", ON_POSTGRES),
        ("memory_store", {"namespaces-were-written", "no-aliasing"}),
        ("sqlite_store", set()),
        ("postgres_store", {"filter", "paging", "exact-numbers"}),
    ],
)
def test_each_finding_is_confirmed_by_its_script(factory, expected):
    contract = "langgraph-store" if factory.endswith("store") else "langgraph"
    server, cleanup = ("postgres", f"{OFFICIAL}:drop") if "postgres" in factory else (None, None)
    target = load(f"{OFFICIAL}:{factory}", volatile="memory" in factory, cleanup=cleanup)
    with served(target, server) as target:
        options = {"only": ["sequential"], "volatile": target.volatile}
        findings = at_minimums(target, contract, **options).findings
        assert {finding.violation.property.name for finding in findings} == expected
        url = target.server and target.server.url
        for finding in findings:
            ran = run_script(f"import sys; sys.argv[1:] = [{url!r}]\n{finding.script}")
            assert re.search("AssertionError|no such table|for type json", ran.stderr), ran.stderr


@long
@pytest.mark.parametrize("store", [WholeSaver, BlobSaver, FileSaver, FullSaver, TableStore])
def test_a_correct_one_passes(store):
    contract = "langgraph-store" if store is TableStore else "langgraph"
    report = at_minimums(
        store, contract, only=BUT_COST, level="implied", volatile=store is FullSaver
    )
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
    ("saver", "expected"),
    [
        pytest.param("tests.correct.langgraph.blobs:BlobSaver", set(), marks=long),
        ("tests.broken.langgraph.blobs:CounterVersions", {"forks-are-separate"}),
    ],
)
def test_an_async_saver_over_stdio(saver, expected):
    contract = bound(f"exec:{sys.executable} -m sessioncheck serve {saver}", "langgraph")
    assert {"graph", "prune"} <= set(contract.traits.lacks)
    assert "delete_thread" not in contract.traits.lacks
    sent = json.dumps(list(contract.cases.scenarios()))
    assert not any(f'"{tag}"' in sent for tag in ("$enum", "$decimal", "$float", "$tuple"))
    assert "from_config" in contract.traits.lacks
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


def test_a_namespace_that_was_only_read_is_a_warning_whatever_lies_below_it():
    below = {"op": "put", "namespace": "users.u1.more", "key": "k1", "value": {}}
    steps = [{"op": "get", "namespace": "users.u1", "key": "k1"}, below, {"op": "list_namespaces"}]
    store = bound(f"{OFFICIAL}:memory_store", "langgraph-store", volatile=True)
    assert violated(store, steps) == ["namespaces-were-written"]
