"""The contracts of LangChain, LlamaIndex and Strands, on broken, correct and released stores."""

import attrs
import pytest

from sessioncheck import contracts
from sessioncheck.core import properties
from sessioncheck.plan import checks
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served
from tests.broken.catalogue import subject, subjects
from tests.correct import langchain, llamaindex, llamaindex_memory, strands
from tests.hunting import BUT_COST, at_minimums, bound, hunt, verdicts
from tests.interfaces import released
from tests.language.scripts import run_script

CONTRACTS = ("langchain", "llamaindex", "llamaindex-memory", "strands")
long = pytest.mark.long
#: CI hunts one store for each contract.
QUICK = ("ReadsNewestFirstWhenAsync", "ClampsTheIndex", "ArchivesTheNewest", "KeepsItsFirstLoop")


@pytest.mark.parametrize(
    "broken",
    [
        pytest.param(s, id=f"{name}-{s}", marks=[] if s.name in QUICK else [long])
        for name in CONTRACTS
        for s in subjects(name)
    ],
)
def test_a_broken_store_is_caught(broken):
    assert hunt(broken).violation.property.name == broken.property


@pytest.mark.parametrize("contract", CONTRACTS)
def test_each_property_of_its_own_has_a_subject(contract):
    shared = [*vars(properties).values(), *contracts.find(contract).tolerates]
    own = {listed.name for listed in contracts.find(contract).properties if listed not in shared}
    assert own <= {broken.property for broken in subjects(contract)}


@pytest.mark.parametrize(
    ("contract", "factory"),
    [
        pytest.param("strands", released.file_storage, marks=long),
        pytest.param("strands", strands.Storage, marks=long),
        pytest.param("langchain", langchain.History, marks=long),
        pytest.param("langchain", langchain.AsyncHistory, marks=long),
        pytest.param("langchain", released.sql_history, marks=long),
        pytest.param("llamaindex", llamaindex.ChatStore, marks=long),
        pytest.param("llamaindex-memory", llamaindex_memory.MemoryStore, marks=long),
        pytest.param("langchain", langchain.WholeMessages, marks=long),
    ],
)
def test_a_correct_store_passes(contract, factory):
    report = at_minimums(factory, contract, only=BUT_COST, level="implied")
    assert (report.exit_status, report.findings) == (0, []), verdicts(report)


@long
def test_the_simple_chat_store_only_gets_warnings():
    report = at_minimums(released.simple_chat_store, "llamaindex", volatile=True)
    assert report.exit_status == 0
    assert {f.violation.property.name for f in report.findings} == {
        "no-aliasing",
        "returns-the-message",
    }


@long
def test_the_sql_store_of_a_memory_has_its_known_findings():
    report = at_minimums(released.sql_memory_store, "llamaindex-memory", only=["sequential"])
    assert {f.violation.property.name for f in report.findings} == {
        "no-unexpected-error",
        "survives-clock",
        "batch-is-whole",
    }


@long
def test_the_script_shows_a_storage_that_is_tied_to_its_loop():
    broken = subject("strands", "KeepsItsFirstLoop")
    script = hunt(attrs.evolve(broken, target=load(broken.target.name))).script
    assert "Event loop is closed" in run_script(script).stderr


def test_the_redis_chat_store_reverses_a_history_and_the_script_shows_it(redis_url):
    def is_it(finding):
        return finding.violation.difference.kind == "reordered"

    with served(load(released.redis_chat_store, cleanup=released.flush), "redis") as target:
        options = Options(seed=0, seconds=0, stop_at=is_it)
        report = run_checks(bound(target, "llamaindex"), checks.select(["sequential"]), options)
    finding = next(filter(is_it, report.findings))
    assert finding.violation.property.name == "delete-message"
    assert "AssertionError" in run_script(finding.script, redis_url).stderr


def test_a_warning_about_what_a_delete_returns_does_not_hide_what_it_loses():
    def is_it(finding):
        return finding.violation.property.name == "failure-is-atomic"

    with served(load(released.redis_chat_store, cleanup=released.flush), "redis") as target:
        report = at_minimums(target, "llamaindex", only=["network"], stop_at=is_it)
    assert any(map(is_it, report.findings)), verdicts(report)
