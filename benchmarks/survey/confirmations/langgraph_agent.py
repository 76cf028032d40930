import multiprocessing
import os
import signal

from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage

from examples.agents.langgraph_agent import sqlite_in


async def a_kill_in_a_tool_leaves_its_call_unanswered(bench):
    requests = []

    class Model(GenericFakeChatModel):
        def bind_tools(self, tools, **options):
            return self

        def invoke(self, messages, *more, **options):
            requests.append([message.type for message in messages])
            return super().invoke(messages, *more, **options)

    def pay() -> str:
        """Dies."""
        os.kill(os.getpid(), signal.SIGKILL)

    def send(answer):
        model = Model(messages=iter([answer]))
        agent = create_agent(model, [pay], checkpointer=sqlite_in(bench.directory))
        config = {"configurable": {"thread_id": "t"}}
        # "sync" only makes sure that the call is stored by the time of the kill.
        agent.invoke({"messages": [("user", "hi")]}, config, durability="sync")

    call = AIMessage("", tool_calls=[{"name": "pay", "args": {}, "id": "c1"}])
    worker = multiprocessing.get_context("fork").Process(target=send, args=[call])
    worker.start()
    worker.join()
    send(AIMessage("hello"))
    assert (worker.exitcode, requests) == (-signal.SIGKILL, [["human", "ai", "human"]])
