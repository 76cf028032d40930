"""Each property fails on an agent that breaks it, and on no correct agent."""

import asyncio
import functools

import pytest

from sessioncheck import contracts
from sessioncheck.core import agent_properties
from sessioncheck.core.steps import concurrently, is_exception, on
from sessioncheck.derive.conversations import RESTART, resume, send
from sessioncheck.engine.worker import Worker
from sessioncheck.plan.checks import AGENT_CHECKS
from sessioncheck.search.headline import headline
from sessioncheck.search.run import Options, Shard, run_checks
from sessioncheck.targets.loading import load
from tests.agents import little
from tests.scripts.running import struck

PAY = [["pay"]]
CORRECT = [little.Trims, little.Summarises, little.TellsTheTime, little.Retries, little.Approves]


@functools.cache
def subject(agent):
    return contracts.examine(contracts.find("agent"), load(agent, tools="pay"), 5)


def run(agent, steps):
    with Worker(subject(agent), 5) as worker:
        return worker.run(steps)


def broken(result):
    return [violation.property.name for violation in result.violations]


AFTER_PAYING = struck(send(1, PAY), "effect", 1, "kill-after")
BEFORE_THE_ANSWER = struck(send(1, PAY), "model", 2, "kill-during")
BROKEN = {
    little.GreetsOnlyAtFirst: ("restart-changes-nothing", [send(1), RESTART, send(2)]),
    little.CountsInMemory: ("restart-changes-nothing", [send(1), RESTART, send(2)]),
    little.Caches: ("workers-agree", [send(1), on("B", send(2)), send(3)]),
    little.SavesOnClose: ("answered-is-kept", [struck(send(1), "reply", 1, "kill-after"), send(2)]),
    little.StartsAfreshOnAnError: (
        "answered-is-kept",
        [send(1), struck(send(2), "store.read", 1, "io-error")],
    ),
    little.WritesInPlace: (
        "turns-succeed",
        [send(1), struck(send(2), "store.write", 1, "kill-before"), send(3)],
    ),
    little.NeverStops: ("turns-succeed", [send(1, PAY)]),
    little.LeavesCallsOpen: ("requests-are-valid", [AFTER_PAYING, send(2)]),
    little.AnswersAgain: ("nothing-is-doubled", [send(1), resume(), send(2)]),
    little.NeverResumes: (
        "resume-finishes",
        [struck(send(1), "model", 1, "kill-during"), resume(), send(2)],
    ),
    little.SharesOneFile: ("sessions-are-apart", [send(1), send(2, session=2)]),
    little.DrawsItsKeys: ("effect-keeps-its-key", [AFTER_PAYING, resume()]),
    little.PaysBeforeTheApproval: ("effect-keeps-its-key", [send(1, PAY)]),
    little.NumbersItsKeys: ("effect-keeps-its-key", [send(1, PAY), RESTART, send(2, PAY)]),
    little.StoresWholeTurns: ("effect-keeps-its-key", [AFTER_PAYING, resume(), send(1, PAY)]),
    little.StoresWholeTurnsWithNoKey: ("effect-leaves-a-trace", [AFTER_PAYING, send(2)]),
    little.StoresResultsLate: ("effect-is-not-repeated", [BEFORE_THE_ANSWER, resume()]),
    little.TakesNoLock: (
        "turns-may-overlap",
        [concurrently([("A", [send(1)]), ("B", [send(2)])], [[0, 1]]), send(3)],
    ),
}


def test_every_property_has_an_agent_that_breaks_it():
    assert {name for name, _ in BROKEN.values()} == {each.name for each in agent_properties.ALL}


@pytest.mark.parametrize("agent", BROKEN, ids=lambda agent: agent.__name__)
def test_the_steps_break_this_agent_and_not_the_correct_one(agent):
    name, steps = BROKEN[agent]
    result = run(agent, steps)
    assert broken(result) == [name]
    assert broken(run(little.Agent, steps)) == []
    [found] = result.violations
    if "raises" in headline(found, subject(agent).model):
        assert is_exception(found.difference.actual)


def test_a_turn_that_was_stored_whole_may_be_ordered_again():
    """Its `resume` finds nothing to do, so the same message is a second order with a new key."""
    calls = run(little.MarksTheEnd, [send(1, PAY) | {"dry_run": True}]).calls
    killed = struck(send(1, PAY), "store.create", calls.count("store.create"), "kill-before")
    result = run(little.MarksTheEnd, [killed, resume(), send(1, PAY), send(2)])
    assert (result.faults_fired, broken(result)) == (1, [])


@pytest.mark.parametrize("agent", CORRECT, ids=lambda agent: agent.__name__)
@pytest.mark.parametrize(
    "shard", [Shard(1, 9), pytest.param(Shard(), marks=pytest.mark.long)], ids=["a ninth", "whole"]
)
def test_a_correct_agent_passes_at_every_level(agent, shard):
    options = Options(seed=1, work=0, level="implied", shard=shard)
    report = run_checks(subject(agent), AGENT_CHECKS, options)
    assert ([f.violation for f in report.findings], report.exit_status) == ([], 0)


@pytest.mark.long
@pytest.mark.parametrize("agent", BROKEN, ids=lambda agent: agent.__name__)
def test_the_minimum_finds_it_unaided(agent):
    def is_it(finding):
        return finding.violation.property.name == BROKEN[agent][0]

    report = run_checks(subject(agent), AGENT_CHECKS, Options(seed=1, work=0, stop_at=is_it))
    [found] = filter(is_it, report.findings)
    assert len(found.violation.steps) <= 4


def test_the_first_look_learns_what_an_agent_does():
    assert subject(little.Approves).traits.agent.approved == ["pay"]
    assert subject(little.Summarises).traits.agent.compacts_at == 2
    assert subject(little.Trims).traits.agent.compacts_at == 3
    assert subject(little.Awaits).traits.agent.is_async
    assert "lost turns" in subject(little.Forgets).traits.lacks
    plain = subject(little.Agent).traits.agent
    assert (plain.approved, plain.compacts_at, plain.is_async) == ([], None, False)


def test_a_cancelled_call_ends_and_the_agent_goes_on():
    def waiting(directory, session_id, model_url, effect):
        agent = little.Agent(directory, session_id, model_url, effect)
        return lambda text: asyncio.to_thread(agent.send, text)

    result = run(waiting, [struck(send(1, PAY), "model", 1, "caller-cancels"), send(2)])
    assert (result.faults_fired, broken(result)) == (1, [])
