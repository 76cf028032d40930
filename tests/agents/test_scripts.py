"""An agent's script fails on it with an assertion, and passes on a correct agent."""

import pytest

from sessioncheck import contracts
from sessioncheck.calls import agent_script
from sessioncheck.core import agent_properties
from sessioncheck.core.compare import ABSENT, Difference
from sessioncheck.core.properties import Violation
from sessioncheck.derive.conversations import send
from sessioncheck.targets.loading import load
from tests.agents import little, test_examples
from tests.agents.test_oracles import AFTER_PAYING, BROKEN
from tests.language.scripts import run_script
from tests.scripts.running import assert_tells_apart, captions_in, name_of, script_for

QUICK = (little.CountsInMemory, little.WritesInPlace, little.LeavesCallsOpen, little.DrawsItsKeys)


@pytest.mark.parametrize(
    "agent",
    [pytest.param(each, marks=() if each in QUICK else pytest.mark.long) for each in BROKEN],
    ids=lambda agent: agent.__name__,
)
def test_it_tells_the_broken_agent_from_a_correct_one(agent):
    name, steps = BROKEN[agent]
    subject = contracts.examine(contracts.find("agent"), load(name_of(agent), tools="pay"), 5)
    script = script_for(subject, steps, name)
    correct = little.TellsTheTime if agent is little.CountsInMemory else little.Agent
    assert_tells_apart(script, agent, correct)
    assert captions_in(script)[0] == f"step 1: {steps[0]['op']}"


@pytest.mark.long
@pytest.mark.parametrize("name", ["langgraph_agent.py:open_agent", "openai_agent.py:open_agent"])
def test_a_real_client_takes_the_tiny_model(name):
    subject = test_examples.subject(name)
    lost = Difference("", "assistant: ans2zq", ABSENT, "lost")
    found = Violation(agent_properties.ANSWERED_IS_KEPT, [AFTER_PAYING, send(2), send(3)], lost)
    script = agent_script.write(found, subject.traits.agent, subject.target)
    counted = "    print(len(model.effects) > 0, replies, flush=True)\n    for request in"
    ran = run_script(script.replace("    for request in", counted, 1))
    assert ran.returncode == 0, ran.stderr
    assert "True ['Here is answer ans2zq.', 'Here is answer ans3zq.']" in ran.stdout
