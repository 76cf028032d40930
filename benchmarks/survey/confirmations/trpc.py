import pytest
from trpc_agent_sdk.events import Event

from tests.frameworks.alone import Chat


async def _chat(bench, through=None):
    service, _ = await bench.open(through=through)
    return Chat(service, Event, bench.directory.name)


async def an_append_writes_back_its_stale_copy(bench):
    chat = await _chat(bench)
    stale = await chat.create()
    await chat.say("a")
    await chat.say("b", stale)
    assert await chat.said() == ["b"]


async def shared_state_makes_the_session_unreadable(bench):
    chat = await _chat(bench)
    await chat.create({"user:n": 1})
    with pytest.raises(TypeError, match="bytes"):
        await chat.get()
