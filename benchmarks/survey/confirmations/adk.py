import time

import redis
from google.adk.events import Event

from tests.frameworks.alone import Chat


async def chat_on(bench, through=None):
    return Chat(await bench.open(through=through), Event, bench.directory.name)


async def a_lost_reply_doubles_an_event(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    session = await chat.create()
    proxy.lose_reply_to(b"EXEC")
    await chat.say("a", session)
    assert await chat.said() == ["a", "a"]


async def a_listing_repeats_a_session(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    await chat.create()
    client = redis.Redis(*proxy.upstream)
    others = {f"other:{number}": "" for number in range(100_000)}
    client.mset(others)

    def table_bytes():
        return client.memory_stats()["db.0"]["overhead.hashtable.main"]

    def shrink_the_table():
        client.delete(*others)
        while table_bytes() > len(others):  # Redis resizes it in its own time
            time.sleep(0.05)

    # The session's key is first sent when the scan has just found it.
    [key] = client.keys(f"*session*{bench.directory.name}*")
    proxy.hold(key, shrink_the_table)
    listed = await chat.service.list_sessions(**chat.user)
    assert [session.id for session in listed.sessions] == ["s", "s"]


async def a_broken_connection_hides_a_session(bench):
    chat = await chat_on(bench, proxy := bench.proxy())
    await chat.create()
    proxy.cut_at(b"user_state")  # read for each session that is found, if no user is named
    listed = await chat.service.list_sessions(app_name=chat.user["app_name"])
    assert listed.sessions == []
