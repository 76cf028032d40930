"""The `openai` contract sends a session each kind of call and item that the SDK's runner does."""

import asyncio

from agents import Agent, RunConfig, Runner, function_tool
from agents.testing import ScriptedModel, assistant_message, function_call
from agents.tool import ToolOutputImage, ToolOutputText
from openai.types.responses import ResponseReasoningItem

from tests.correct import openai
from tests.interfaces.recording import kind_of, never_sent, recorded

IMAGE_URL = "data:image/png;base64,iVBORw0KGgo="


def in_items(value):
    """Each field of each type of item and part."""
    if isinstance(value, dict):
        yield from (f"{kind_of(value)}.{name}: {kind_of(each)}" for name, each in value.items())
    if isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from in_items(each)


@recorded("get_items", "add_items", "pop_item", "clear_session", items=in_items)
class Session(openai.SqliteSession):
    pass


@function_tool
def search(query: str) -> str:
    return "nothing"


@function_tool
def photograph() -> list:
    return [ToolOutputText(text="A cup."), ToolOutputImage(image_url=IMAGE_URL)]


def converse(directory):
    thought = ResponseReasoningItem(id="rs_1", type="reasoning", summary=[], encrypted_content="g")
    calls = [
        function_call("search", {"query": "tea"}, call_id="c1"),
        function_call("photograph", {}, call_id="c2"),
    ]
    steps = [[thought, *calls], [assistant_message("No tea.")], [assistant_message("Yes.")]]
    agent = Agent("shop", model=ScriptedModel(steps), tools=[search, photograph])
    given = {"session": Session(directory, "s"), "run_config": RunConfig(tracing_disabled=True)}
    image = {"type": "input_image", "detail": "auto", "image_url": IMAGE_URL}
    asked = [{"role": "user", "content": [{"type": "input_text", "text": "Tea?"}, image]}]

    async def turns():
        await Runner.run(agent, asked, **given)
        async for _ in Runner.run_streamed(agent, "Sure?", **given).stream_events():
            pass

    asyncio.run(turns())


def test_the_minimum_sends_all_that_the_runner_does(tmp_path, monkeypatch):
    assert never_sent(converse, Session, "openai", tmp_path, monkeypatch) == []
