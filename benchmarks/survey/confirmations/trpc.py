import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy
from trpc_agent_sdk.events import Event

from tests.frameworks.alone import Chat


async def chat_on(bench):
    service, _ = await bench.open()
    return Chat(service, Event, bench.directory.name)


async def an_append_writes_back_its_stale_copy(bench):
    chat = await chat_on(bench)
    stale = await chat.create()
    await chat.say("a")
    await chat.say("b", stale)
    assert await chat.said() == ["b"]


async def shared_state_makes_the_session_unreadable(bench):
    chat = await chat_on(bench)
    await chat.create({"user:n": 1})
    with pytest.raises(TypeError, match="bytes"):
        await chat.get()


async def of_two_writers_of_shared_state_one_is_lost(bench):
    chat, rival = await chat_on(bench), (await chat_on(bench)).other("u", "t")
    mine, theirs = await chat.create(), await rival.create()
    waiting = [rival.say("b", theirs, state={"user:b": 1})]

    @sqlalchemy.event.listens_for(sqlalchemy.Engine, "before_cursor_execute")
    def let_the_rival_in(connection, cursor, statement, *details):
        if waiting and statement.startswith(("INSERT", "UPDATE")):
            with ThreadPoolExecutor() as pool:
                pool.submit(asyncio.run, waiting.pop()).result()

    await chat.say("a", mine, state={"user:a": 1})
    assert ((await rival.get()).state, await rival.said()) == ({"user:a": 1}, ["b"])


async def an_event_that_is_sent_again_is_stored_twice(bench):
    chat = await chat_on(bench)
    await chat.create()
    await chat.say("a")
    await chat.say("a")
    assert await chat.said() == ["a", "a"]
