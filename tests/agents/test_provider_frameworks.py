"""The frameworks find the scripted model through the environment, and can read its answers."""

import asyncio

import agents
import pytest
from google.adk.agents import LlmAgent
from google.adk.agents.run_config import RunConfig, StreamingMode
from google.adk.runners import InMemoryRunner
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver

from sessioncheck.provider import ScriptedModel, token, tokens_in, user_text

TEXTS = [user_text(token(n), [["pay", "pay"], ["pay"]]) for n in (1, 2)]


def on_langchain(pay, streamed, middleware=(), **options):
    model = ChatOpenAI(model="any", streaming=streamed, **options)
    graph = create_agent(model, [pay], checkpointer=InMemorySaver(), middleware=middleware)
    config = {"configurable": {"thread_id": "s"}}
    return [graph.invoke({"messages": text}, config)["messages"][-1].text for text in TEXTS]


def on_langchain_responses(pay, streamed):
    return on_langchain(pay, streamed, use_responses_api=True)


def on_langchain_with_summaries(pay, streamed):
    model = ChatOpenAI(model="any")
    summaries = SummarizationMiddleware(model, trigger=("messages", 7), keep=("messages", 4))
    return on_langchain(pay, streamed, [summaries])


def on_openai_agents(pay, streamed):
    agent = agents.Agent(name="shop", tools=[agents.function_tool(pay)])
    session = agents.SQLiteSession("s")
    # The default provider keeps its client, and with it the URL of an earlier test.
    config = agents.RunConfig(model_provider=agents.OpenAIProvider(), tracing_disabled=True)

    async def send(text):
        if not streamed:
            return await agents.Runner.run(agent, text, session=session, run_config=config)
        result = agents.Runner.run_streamed(agent, text, session=session, run_config=config)
        async for _ in result.stream_events():
            pass
        return result

    async def converse():
        return [(await send(text)).final_output for text in TEXTS]

    return asyncio.run(converse())


def on_adk(pay, streamed):
    runner = InMemoryRunner(LlmAgent(name="shop", model="gemini-2.5-flash", tools=[pay]))
    config = RunConfig(streaming_mode=StreamingMode.SSE if streamed else StreamingMode.NONE)

    async def converse():
        runs = [await runner.run_debug(text, run_config=config, quiet=True) for text in TEXTS]
        return [events[-1].content.parts[0].text for events in runs]

    return asyncio.run(converse())


@pytest.mark.parametrize("streamed", [False, True], ids=["whole", "streamed"])
@pytest.mark.parametrize(
    "converse",
    [on_langchain, on_langchain_responses, on_langchain_with_summaries, on_openai_agents, on_adk],
)
def test_two_turns_with_tools(monkeypatch, converse, streamed):
    paid = []

    def pay(order: str) -> str:
        """Pay for an order."""
        paid.append(order)
        return f"paid {order}"

    with ScriptedModel(["pay"]) as model:
        for name, value in model.environment().items():
            monkeypatch.setenv(name, value)
        answers = converse(pay, streamed)
    assert [tokens_in(answer) for answer in answers] == [["ans1zq"], ["ans2zq"]]
    assert sorted(paid) == [f"arg{n}n{place}zq" for n in (1, 2) for place in (1, 2, 3)]
    assert any(r.own for r in model.requests) == (converse is on_langchain_with_summaries)
    assert {"ask1zq", "ans1zq"} <= set(tokens_in(model.requests[-1].text))
    assert model.unserved == []
