"""A LangGraph agent on SQLite.

sessioncheck check examples/agents/langgraph_agent.py:open_agent --contract agent --tools pay
"""

import sqlite3

from langchain.agents import create_agent
from langchain.tools import ToolRuntime
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite import SqliteSaver


def graph_on(saver, model_url, effect):
    def pay(order: str, runtime: ToolRuntime) -> str:
        """Pay for an order."""
        effect(order, key=runtime.tool_call_id)  # in place of the payment service
        return f"paid {order}"

    return create_agent(ChatOpenAI(model="any", base_url=model_url), [pay], checkpointer=saver)


def sqlite_in(directory):
    return SqliteSaver(sqlite3.connect(directory / "db", check_same_thread=False))


class App:
    def __init__(self, graph, session_id, durability="sync"):
        self.graph, self.config = graph, {"configurable": {"thread_id": session_id}}
        self.durability = durability  # with "sync", a call's id is stored before its tool runs

    def send(self, text):
        self.resume()  # or a call that a kill left unanswered is refused in every later request
        return self.run({"messages": [("user", text)]})

    def resume(self):
        return self.run(None) if self.graph.get_state(self.config).tasks else None

    def run(self, update):
        state = self.graph.invoke(update, self.config, durability=self.durability)
        return state["messages"][-1].text


def open_agent(directory, session_id, model_url, effect):
    return App(graph_on(sqlite_in(directory), model_url, effect), session_id)


def as_it_comes(directory, session_id, model_url, effect):
    """It fails: it takes a new message without finishing a broken turn."""
    app = open_agent(directory, session_id, model_url, effect)
    return lambda text: app.run({"messages": [("user", text)]})


def storing_on_exit(directory, session_id, model_url, effect):
    """It fails: after a kill it pays again, under a new call's id."""
    return App(graph_on(sqlite_in(directory), model_url, effect), session_id, "exit")


def storing_in_the_background(directory, session_id, model_url, effect):
    """LangGraph's default. It fails likewise, if the kill overtakes the write."""
    return App(graph_on(sqlite_in(directory), model_url, effect), session_id, "async")
