"""Each finding on google-adk 2.17.1, with the framework alone. These assert the wrong behaviour."""

import pytest
from google.adk.events import Event

from tests.frameworks import adk_targets
from tests.frameworks.alone import Chat, asynchronous


async def started(factory, directory):
    chat = Chat(getattr(adk_targets, factory)(directory), Event, "app")
    await chat.create()
    return chat


@asynchronous
async def test_the_database_service_sorts_events_of_one_tick_by_id(tmp_path):
    chat = await started("database", tmp_path)
    await chat.say("b", timestamp=5)
    await chat.say("a", timestamp=5)
    assert await chat.said() == ["a", "b"]
    await chat.service.close()


@pytest.mark.parametrize("factory", ["sqlite", "database"])
@asynchronous
async def test_an_older_timestamp_jumps_the_queue(factory, tmp_path):
    chat = await started(factory, tmp_path)
    await chat.say("first", timestamp=5)
    await chat.say("second", timestamp=4)
    assert await chat.said() == ["second", "first"]
    await chat.service.close()


@asynchronous
async def test_the_sqlite_service_cuts_state_at_a_nul_and_unsigns_zero(tmp_path):
    chat = await started("sqlite", tmp_path)
    await chat.say("e", state={"k": "a\0b", "n": -0.0})
    state = (await chat.get()).state
    assert (state["k"], repr(state["n"])) == ("a", "0.0")


@asynchronous
async def test_in_memory_a_second_copy_with_temp_state_is_stored_too(tmp_path):
    chat = await started("in_memory", tmp_path)
    for _ in range(2):
        await chat.say("e", state={"temp:k": 1}, timestamp=5)
    assert await chat.said() == ["e", "e"]
