"""Each finding on trpc-agent-py 1.2.0, with the framework alone. They assert what is wrong."""

import asyncio
import gc
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy
from redis import DataError
from sqlalchemy.exc import StatementError
from trpc_agent_sdk.events import Event
from trpc_agent_sdk.models import LlmResponse
from trpc_agent_sdk.sessions import SessionSummarizer, SummarizerSessionManager

from tests.frameworks import trpc_targets
from tests.frameworks.alone import Chat, asynchronous

ALL = ("in_memory", "sql", "redis")


def on(*factories):
    return lambda test: pytest.mark.parametrize("factory", factories)(asynchronous(test))


@pytest.fixture
def chat(factory, tmp_path):
    service, memory = getattr(trpc_targets, factory)(tmp_path)
    chat = Chat(service, Event, uuid.uuid4().hex)
    chat.memory = memory
    return chat


class Model:
    name = "scripted"

    async def generate_async(self, *request, **options):
        yield LlmResponse(content={"parts": [{"text": "so far"}]})


async def summarise(chat, keep):
    summariser = SessionSummarizer(
        Model(), check_summarizer_functions=[bool], keep_recent_count=keep
    )
    chat.service.set_summarizer_manager(SummarizerSessionManager(Model(), summariser))
    await chat.service.create_session_summary(await chat.get())


async def remember(chat, memory, *words):
    session = await chat.create()
    for word in words:
        await chat.say(word, session)
    await memory.store_session(session)


async def recalled(chat, memory, word, limit=10):
    key = "/".join(chat.user.values())
    found = await memory.search_memory(key, word, limit)
    return [entry.content.parts[0].text for entry in found.memories]


@on("sql")
async def test_the_summary_reloads_after_the_events_it_precedes(chat):
    await chat.create()
    await chat.say("a")
    await chat.say("b")
    await summarise(chat, keep=1)
    assert [event.is_summary_event() for event in (await chat.get()).events] == [False, True]


@pytest.mark.parametrize("second", [5, 4])
@on("sql")
async def test_an_equal_or_older_timestamp_jumps_the_queue(chat, second):
    await chat.create()
    await chat.say("b", timestamp=5)
    await chat.say("a", timestamp=second)
    assert await chat.said() == ["a", "b"]


@on("sql")
async def test_a_deleted_sessions_events_come_back_with_its_id(chat):
    await chat.say("a", await chat.create())
    await chat.service.delete_session(**chat.ids)
    await chat.create()
    assert await chat.said() == ["a"]


@on("sql")
async def test_an_event_over_a_second_old_is_missing_from_the_object_and_then_lost(chat):
    session = await chat.create()
    await chat.say("a", session, timestamp=session.last_update_time - 2)
    assert (session.events, await chat.said()) == ([], ["a"])
    await chat.service.update_session(session)
    assert await chat.said() == []


@pytest.mark.parametrize("part", [{"file_data": {"file_uri": "gs://b/a.pdf"}}, {"text": ""}])
@on("sql")
async def test_a_file_or_empty_part_is_dropped(chat, part):
    await chat.say("a", await chat.create(), part=part)
    assert (await chat.get()).events[0].content is None


@on("sql")
async def test_an_event_that_a_summary_replaced_can_be_stored_again(chat):
    await chat.say("a", await chat.create())
    await summarise(chat, keep=0)
    await chat.say("a")
    session = await chat.get()
    assert "a" in await chat.said() and session.historical_events[0].id == "a"


@on("sql")
async def test_a_memory_search_limits_before_it_matches(chat):
    await remember(chat, chat.memory, "tea", "kyoto")
    assert await recalled(chat, chat.memory, "tea", limit=1) == []


@on("sql")
async def test_of_two_writers_of_shared_state_one_is_lost(chat, tmp_path):
    rival = Chat(trpc_targets.sql(tmp_path)[0], Event, chat.user["app_name"], id="t")
    mine, theirs = await chat.create(), await rival.create()

    waiting = [rival.say("b", theirs, state={"user:b": 1})]

    def let_the_rival_in(connection, cursor, statement, *details):
        if waiting and statement.startswith("INSERT INTO events"):
            with ThreadPoolExecutor() as pool:
                pool.submit(asyncio.run, waiting.pop()).result()

    hook = (sqlalchemy.Engine, "before_cursor_execute", let_the_rival_in)
    sqlalchemy.event.listen(*hook)
    await chat.say("a", mine, state={"user:a": 1})
    sqlalchemy.event.remove(*hook)
    assert ((await rival.get()).state, await rival.said()) == ({"user:a": 1}, ["b"])


@pytest.mark.filterwarnings("ignore:coroutine .* was never awaited")
@asynchronous
async def test_the_async_sql_service_cannot_read_a_session(tmp_path):
    chat = Chat(trpc_targets.sql_async(tmp_path), Event, "app")
    await chat.create()
    with pytest.raises(StatementError, match="MissingGreenlet"):
        await chat.get()
    await chat.service.close()
    gc.collect()


@on("redis")
async def test_shared_state_makes_the_session_unreadable(chat):
    await chat.create({"user:n": 1})
    with pytest.raises(TypeError, match="bytes"):
        await chat.get()


@on("redis_async")
async def test_decoded_shared_state_is_text_and_cannot_be_null_or_have_two_names(chat):
    await chat.create({"user:n": 1})
    assert (await chat.get()).state == {"user:n": "1"}
    with pytest.raises(DataError):
        await chat.say("a", state={"user:n": None})
    with pytest.raises(AttributeError):
        await chat.say("b", state={"user:k": "v"})


@on("redis_async")
async def test_a_failed_append_leaves_its_shared_state(chat):
    with pytest.raises(ValueError, match="serialize"):
        await chat.say("a", await chat.create(), state={"user:k": "v", "bad": object()})
    assert ((await chat.get()).state, await chat.said()) == ({"user:k": "v"}, [])


@on("redis")
async def test_an_append_writes_back_its_stale_copy(chat):
    stale = await chat.create()
    await chat.say("a")
    await chat.say("b", stale)
    assert await chat.said() == ["b"]


@on("redis_async")
async def test_of_two_appends_at_once_one_is_lost(chat):
    await chat.create()
    first, second = await chat.get(), await chat.get()
    await asyncio.gather(chat.say("a", first), chat.say("b", second))
    assert len(await chat.said()) == 1


@on("redis")
async def test_a_colon_in_an_id_reaches_another_users_session(chat):
    await chat.other("a:b", "c").create()
    assert (await chat.other("a", "b:c").get()).user_id == "a:b"


@on("redis")
async def test_a_star_in_a_users_id_lists_and_recalls_other_users(chat):
    await remember(chat.other("ab"), chat.memory, "tea")
    listing = await chat.service.list_sessions(**chat.other("a*").user)
    assert [session.user_id for session in listing.sessions] == ["ab"]
    assert await recalled(chat.other("a*"), chat.memory, "tea") == ["tea"]


@on("in_memory", "redis")
async def test_an_event_sent_twice_is_stored_twice(chat):
    await chat.create()
    for _ in range(2):
        await chat.say("a", timestamp=5)
    assert await chat.said() == ["a", "a"]


@on("in_memory", "redis")
async def test_creating_a_taken_id_wipes_the_session(chat):
    await chat.say("a", await chat.create())
    await chat.create()
    assert await chat.said() == []


@on("in_memory")
async def test_after_an_update_each_append_is_stored_twice(chat):
    session = await chat.create()
    await chat.service.update_session(session)
    await chat.say("a", session)
    assert await chat.said() == ["a", "a"]


@on("in_memory")
async def test_the_store_keeps_the_callers_objects(chat):
    mine = [1]
    await chat.create({"k": mine})
    mine.append(2)
    assert (await chat.get()).state == {"k": [1, 2]}


@on(*ALL)
async def test_temp_state_is_stored(chat):
    await chat.service.update_session_state(await chat.create(), {"temp:k": 1})
    assert (await chat.get()).state == {"temp:k": 1}


@on(*ALL)
async def test_an_update_from_a_stale_object_loses_events(chat):
    stale = await chat.create()
    await chat.say("a")
    await chat.service.update_session(stale)
    assert await chat.said() == []


@on(*ALL)
async def test_an_object_from_before_a_delete_brings_its_events_back(chat):
    await chat.say("a", old := await chat.create())
    await chat.service.delete_session(**chat.ids)
    await chat.service.update_session(await chat.create())
    assert await chat.said() == []
    await chat.service.update_session(old)
    assert await chat.said() == ["a"]


@on(*ALL)
async def test_a_new_session_is_served_the_summary_of_a_deleted_one(chat):
    await chat.say("a", await chat.create())
    await summarise(chat, keep=0)
    await chat.service.delete_session(**chat.ids)
    assert await chat.service.get_session_summary(await chat.create()) == "so far"


@on("sql", "redis")
async def test_another_handle_is_served_no_summary(chat, factory, tmp_path):
    await chat.say("a", await chat.create())
    await summarise(chat, keep=0)
    other, _ = getattr(trpc_targets, factory)(tmp_path)
    other.set_summarizer_manager(SummarizerSessionManager(Model()))
    assert await other.get_session_summary(await other.get_session(**chat.ids)) is None


@on(*ALL)
async def test_a_slash_in_an_id_reaches_another_users_memory(chat):
    await remember(chat.other("c", app="/b"), chat.memory, "tea")
    assert await recalled(chat.other("b/c"), chat.memory, "tea") == ["tea"]
