"""Each contract sends a store each kind of call, argument and value that its framework does."""

import asyncio
import re

import pytest
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage
from langchain_core.runnables.history import RunnableWithMessageHistory
from llama_index.core.agent.workflow import FunctionAgent
from llama_index.core.base.llms.types import ImageBlock, TextBlock, ThinkingBlock, ToolCallBlock
from llama_index.core.llms import ChatMessage
from llama_index.core.llms.mock import MockFunctionCallingLLM
from llama_index.core.memory import ChatMemoryBuffer, Memory
from llama_index.core.tools import ToolSelection
from strands import Agent
from strands.models import Model
from strands.session import SnapshotSessionManager

from tests.correct import langchain, llamaindex, llamaindex_memory, strands
from tests.interfaces.recording import never_sent, recorded

PNG = "iVBORw0KGgo="


@recorded("add_messages", "aadd_messages", "aget_messages")
class History(langchain.History):
    pass


def with_langchain(directory):
    call = {"name": "search", "args": {"query": "tea"}, "id": "c1"}
    answers = [AIMessage("", tool_calls=[call]), "No tea.", "Streamed in words.", "Yes.", "And so."]
    model = GenericFakeChatModel(messages=iter(answers))
    chain = RunnableWithMessageHistory(model, lambda session_id: History(directory, session_id))
    config = {"configurable": {"session_id": "s"}}
    image = {"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}
    chain.invoke([HumanMessage([{"type": "text", "text": "Tea?"}, image])], config)
    chain.invoke([ToolMessage("nothing", tool_call_id="c1", artifact={"hits": 0})], config)
    list(chain.stream("And now?", config))

    async def later():
        await chain.ainvoke("Sure?", config)
        return [chunk async for chunk in chain.astream("Why?", config)]

    asyncio.run(later())


@recorded(
    *("add_message", "async_add_message", "get_messages", "aget_messages"),
    *("set_messages", "aset_messages", "delete_messages", "adelete_messages"),
)
class ChatStore(llamaindex.ChatStore):
    pass


@recorded(*llamaindex_memory.AsyncDBChatStore.__abstractmethods__)
class MemoryStore(llamaindex_memory.MemoryStore):
    pass


def search(query: str) -> str:
    """Finds nothing."""
    return "nothing"


def answer(messages, **options):
    """With what Gemini's and OpenAI's clients leave in `additional_kwargs`."""
    if messages[-1].role == "tool":
        return ChatMessage("No tea.", role="assistant")
    call = ToolCallBlock(tool_call_id="c1", tool_name="search", tool_kwargs={"query": "tea"})
    selection = ToolSelection(tool_id="c1", tool_name="search", tool_kwargs={"query": "tea"})
    return ChatMessage(
        role="assistant",
        blocks=[ThinkingBlock(content="Hm."), call],
        additional_kwargs={"thought_signature": b"\xff", "tool_calls": [selection]},
    )


def with_llamaindex(memory):
    llm = MockFunctionCallingLLM(response_generator=answer, is_chat_model=True)
    image = ImageBlock(image=PNG, image_mimetype="image/png")
    asked = ChatMessage(blocks=[TextBlock(text="Tea? " * 30), image])

    async def turns():
        agent = FunctionAgent(llm=llm, tools=[search])
        for _ in range(3):
            await agent.run(asked, memory=memory)
        await agent.run("Again?", chat_history=await memory.aget_all(), memory=memory)

    asyncio.run(turns())
    memory.put(asked)
    memory.set(memory.get())
    memory.reset()


def with_a_chat_memory_buffer(directory):
    store = ChatStore(directory)
    with_llamaindex(ChatMemoryBuffer.from_defaults(chat_store=store, tokenizer_fn=str.split))


def with_a_memory(directory):
    store = MemoryStore(directory)
    with_llamaindex(Memory.from_defaults(chat_store=store, tokenizer_fn=str.split, token_limit=700))


def in_a_key(key):
    yield "nested" if "/" in key.strip("/") else "flat"
    yield from set(re.findall(r"\W", key))
    if key.endswith("/"):
        yield "a folder"


class Storage(strands.Storage):
    """It notes whether its calls move from one event loop to another."""

    def __init__(self, directory):
        super().__init__(directory)
        self.loops = []

    def __getattribute__(self, name):
        method = super().__getattribute__(name)
        if name not in ("write", "read", "delete", "list"):
            return method

        async def call(*arguments):
            if any(loop.is_closed() for loop in self.loops):
                self.after_a_loop_has_closed(name)
            self.loops[:] = {*self.loops, asyncio.get_running_loop()}
            return await method(*arguments)

        return call

    def after_a_loop_has_closed(self, name):
        pass


recorded("write", "read", "delete", "list", key=in_a_key, query=in_a_key)(Storage)
recorded("after_a_loop_has_closed", name=lambda name: [name])(Storage)


class Parrot(Model):
    update_config = get_config = structured_output = lambda self, *arguments, **options: {}

    async def stream(self, *arguments, **options):
        yield {"messageStart": {"role": "assistant"}}
        yield {"contentBlockDelta": {"delta": {"text": "No tea."}}}
        yield {"contentBlockStop": {}}
        yield {"messageStop": {"stopReason": "end_turn"}}


def with_strands(directory):
    storage = Storage(directory)
    for _ in range(2):
        manager = SnapshotSessionManager("s", storage=storage, snapshot_trigger=lambda **_: True)
        agent = Agent(model=Parrot(), session_manager=manager, callback_handler=None)
        agent("Tea?")
        asyncio.run(agent.invoke_async("Sure?"))
    asyncio.run(manager.delete_session())


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("contract", "factory", "converse"),
    [
        ("langchain", History, with_langchain),
        ("llamaindex", ChatStore, with_a_chat_memory_buffer),
        ("llamaindex-memory", MemoryStore, with_a_memory),
        ("strands", Storage, with_strands),
    ],
)
def test_the_minimum_sends_all_that_a_runner_does(
    contract, factory, converse, tmp_path, monkeypatch
):
    assert never_sent(converse, factory, contract, tmp_path, monkeypatch) == []
