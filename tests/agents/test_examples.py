"""The examples pass, and the frameworks as they come give their known answers."""

import functools
from pathlib import Path

import pytest

from sessioncheck import contracts
from sessioncheck.derive.conversations import RESTART, resume, send
from sessioncheck.engine.worker import Worker
from sessioncheck.plan.checks import AGENT_CHECKS, select
from sessioncheck.search.run import Options, run_checks
from sessioncheck.targets.loading import load, served

EXAMPLES = Path(__file__).parents[2] / "examples" / "agents"
PAY = [["pay"]]
CLEAN = [
    ("langgraph_agent.py:open_agent", None),
    ("langgraph_postgres.py:open_agent", "postgres"),
    ("openai_agent.py:open_agent", None),
    ("adk_agent.py:App", None),
    ("pod_agent.py:on_files", None),
    ("pod_agent.py:on_redis", "redis"),
]


def target(name):
    return load(f"{EXAMPLES}/{name}", tools="pay", is_agent=True)


def examined(loaded):
    return contracts.examine(contracts.find("agent"), loaded, 20)


@functools.cache
def subject(name):
    return examined(target(name))


def broken(result):
    return [violation.property.name for violation in result.violations]


def killed(call, nth, error):
    return send(1, PAY) | {"fault": {"call": call, "nth": nth, "error": error}}


@pytest.mark.parametrize(("name", "server"), CLEAN)
def test_an_example_goes_on_after_a_kill_in_its_store(name, server):
    call = "store.request" if server else "store.write"
    with served(target(name), server) as ready, Worker(examined(ready), 20) as worker:
        calls = worker.run([send(1, PAY) | {"dry_run": True}]).calls
        kill = killed(call, calls.count(call) * 3 // 4, "kill-before")
        result = worker.run([kill, send(2), RESTART, send(3)])
    assert result.faults_fired == 1
    assert [found for found in result.violations if found.property.level == "must"] == []


def test_langgraph_as_it_comes_is_stuck_after_a_kill_in_a_tool():
    steps = [killed("effect", 1, "kill-after"), send(2)]
    for name, found in (("as_it_comes", ["requests-are-valid"]), ("open_agent", [])):
        with Worker(subject(f"langgraph_agent.py:{name}"), 20) as worker:
            assert broken(worker.run(steps)) == found


def test_langgraph_pays_under_a_new_key_if_it_stores_only_at_the_end():
    steps = [killed("effect", 1, "kill-after"), resume(), send(1, PAY)]
    with Worker(subject("langgraph_agent.py:storing_on_exit"), 20) as worker:
        assert broken(worker.run(steps)) == ["effect-keeps-its-key"]


@pytest.mark.long
@pytest.mark.parametrize(("name", "server"), CLEAN)
def test_an_example_passes_the_minimum(name, server):
    with served(target(name), server) as ready:
        report = run_checks(examined(ready), AGENT_CHECKS, Options(seed=1, work=0, jobs=2))
    assert report.exit_status == 0


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("langgraph_agent.py:as_it_comes", "requests-are-valid"),
        ("langgraph_agent.py:storing_on_exit", "effect-keeps-its-key"),
        ("adk_agent.py:AsItComes", "resume-finishes"),
    ],
)
def test_a_known_answer_comes_out_unaided(name, expected):
    def is_it(finding):
        return finding.violation.property.name == expected

    options = Options(seed=1, work=0, jobs=2, stop_at=is_it)
    report = run_checks(subject(name), select("crash", of_an_agent=True), options)
    [found] = filter(is_it, report.findings)
    assert len(found.violation.steps) <= 4
