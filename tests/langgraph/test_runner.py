"""The contract sends a saver each kind of call, argument and value that LangGraph does."""

import asyncio
import contextlib
import dataclasses
import datetime
import decimal
import enum
import uuid
from typing import Annotated, Any

import pydantic
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.types import Command, Send, interrupt

from sessioncheck.contracts.langgraph.chatting import put_messages
from tests.correct.langgraph.memory import FullSaver
from tests.interfaces.recording import kind_of, kinds_in, never_sent, recorded


def in_a_config(config):
    """LangGraph's own fields by name, and the application's by their kind."""
    for part in ("configurable", "metadata"):
        for name, value in (config or {}).get(part, {}).items():
            is_own = name.startswith(("thread_", "checkpoint_", "langgraph_"))
            if not name.startswith("__"):
                yield f"{part}.{name if is_own else '*'}: {kind_of(value)}"
    if config:
        yield f"with {sorted(config['configurable'].keys() & {'thread_id', 'checkpoint_ns'})}"


def in_metadata(metadata):
    yield from metadata
    yield f"source {metadata.get('source')}, parents {bool(metadata.get('parents'))}"


def in_a_checkpoint(checkpoint):
    yield from (f"{name}: {kind_of(value)}" for name, value in checkpoint.items())
    yield from kinds_in(checkpoint["channel_values"])


def in_writes(writes):
    yield kind_of(writes)
    for channel, value in writes:
        yield from kinds_in(value)
        if channel.startswith("__"):
            yield f"{channel}: {kind_of(value)}"


@recorded(
    *("put", "put_writes", "get_tuple", "list", "delete_thread"),
    config=in_a_config,
    before=in_a_config,
    metadata=in_metadata,
    checkpoint=in_a_checkpoint,
    writes=in_writes,
)
class Saver(FullSaver):
    pass


class Mood(enum.StrEnum):
    CALM = "calm"


class Size(enum.Enum):
    SMALL = 1


@dataclasses.dataclass
class Basket:
    total: decimal.Decimal


class Customer(pydantic.BaseModel):
    name: str


class State(MessagesState):
    mood: Mood
    best: float
    facts: dict[str, Any]
    notes: Annotated[list, DeltaChannel(lambda notes, more: [*notes, *more], snapshot_frequency=3)]


FACTS = {
    "objects": [Size.SMALL, Basket(decimal.Decimal("1.10")), Customer(name="ann"), uuid.uuid4()],
    "others": (decimal.Decimal(1), {"a"}, datetime.date.today(), datetime.datetime.now(), b"\xff"),
}
IMAGE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBORw0KGgo="}}


def search(query: str) -> str:
    """Finds nothing."""
    return "nothing"


def shop(saver):
    """An agent with a tool, a fan-out, and a subgraph that asks and remembers."""

    def agent(state):
        call = {"name": "search", "args": {"query": "tea"}, "id": "c1"}
        is_asked = state["messages"][-1].type == "human"
        said = AIMessage("", tool_calls=[call]) if is_asked else AIMessage("No tea.")
        answer = GenericFakeChatModel(messages=iter([said])).invoke(state["messages"])
        known = {"mood": Mood.CALM, "best": float("inf"), "facts": FACTS, "notes": "tea"}
        return {"messages": [answer], **known}

    def ask(state):
        if (answer := interrupt({"question": "Sure?"})) == "fail":
            raise LookupError
        return {"messages": [HumanMessage(answer)]}

    def route(state):
        return "tools" if tools_condition(state) == "tools" else ["confirm", Send("log", {"n": 1})]

    confirm = StateGraph(MessagesState).add_node(ask).add_edge(START, "ask")
    graph = StateGraph(State).add_node(agent).add_node("tools", ToolNode([search]))
    graph.add_node("confirm", confirm.compile(checkpointer=True)).add_node("log", lambda job: None)
    graph.add_edge(START, "agent").add_edge("tools", "agent").add_conditional_edges("agent", route)
    return graph.compile(checkpointer=saver)


def converse(directory):
    saver = Saver(directory)
    app = shop(saver)
    asked = {"messages": [HumanMessage([{"type": "text", "text": "Tea?"}, IMAGE])]}
    for thread, durability in ((7, "sync"), (uuid.uuid4(), "async"), ("t", "exit")):
        config = {"configurable": {"thread_id": thread, "user_id": "ann"}}
        config["metadata"] = {"app.version": "2"}
        app.invoke(asked, config, durability=durability)
        [inside] = [t.state.config for t in app.get_state(config, subgraphs=True).tasks if t.state]
        done = asyncio.run(app.ainvoke(Command(resume="yes"), config, durability=durability))
        past = list(app.get_state_history(config))
        list(app.get_state_history(config, before=past[0].config, limit=1, filter={"step": 1}))
        list(app.stream(None, past[1].config, stream_mode="messages"))
        app.invoke(None, inside)
        with contextlib.suppress(LookupError):
            app.invoke(Command(resume="fail"), config)
        gone = RemoveMessage(done["messages"][0].id)
        app.update_state(config, {"messages": [gone]}, as_node="tools")
    saver.delete_thread("t")


def test_the_minimum_sends_all_that_graphs_do(tmp_path, monkeypatch):
    assert never_sent(converse, Saver, "langgraph", tmp_path, monkeypatch, volatile=True) == []


def test_the_append_that_cost_measures_is_a_runs(tmp_path):
    """It reads once, and each checkpoint that it puts has all the messages so far."""

    class Noting(FullSaver):
        def __init__(self, directory):
            super().__init__(directory)
            self.calls = []

        def get_tuple(self, config):
            self.calls.append("get_tuple")
            return super().get_tuple(config)

        def put(self, config, checkpoint, metadata, new_versions):
            if "messages" in new_versions:
                self.calls.append(len(checkpoint["channel_values"]["messages"]))
            return super().put(config, checkpoint, metadata, new_versions)

    theirs, ours, kept = Noting(tmp_path), Noting(tmp_path), {}
    nodes = [(name, lambda state: {"messages": ["hi"]}) for name in "abc"]
    graph = StateGraph(MessagesState).add_sequence(nodes).add_edge(START, "a")
    graph.compile(checkpointer=theirs).invoke(
        {"messages": ["hi"]}, {"configurable": {"thread_id": "t"}}, durability="sync"
    )
    for number in range(4):
        put_messages(ours, kept, "t1", f"c{number}", ["hi"])
    assert ours.calls == theirs.calls == ["get_tuple", 1, 2, 3, 4]
