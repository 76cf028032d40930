import asyncio
import time

import pytest
import redis
import time_machine
from llama_index.core.llms import ChatMessage
from sqlalchemy.exc import OperationalError


def _add(store, *texts):
    for text in texts:
        store.add_message("k", ChatMessage(content=text))


def _texts(store):
    return [message.content for message in store.get_messages("k")]


async def a_delete_reverses_the_rest(bench):
    _add(store := await bench.open(), "a", "b", "c")
    store.delete_message("k", 0)
    assert _texts(store) == ["c", "b"]


async def a_delete_writes_back_a_stale_copy(bench):
    store, other = await bench.open(through=(proxy := bench.proxy())), await bench.open()
    _add(store, "a", "b")
    proxy.hold(b"\r\nDEL\r\n", lambda: _add(other, "c"))
    store.delete_message("k", 0)
    assert _texts(store) == ["b"]
    _add(store, "d")
    proxy.hold(b"\r\nDEL\r\n", lambda: other.delete_last_message("k"))
    store.delete_message("k", 0)
    assert _texts(store) == ["d"]


async def a_broken_delete_loses_the_history(bench):
    _add(store := await bench.open(through=(proxy := bench.proxy())), "a", "b")
    proxy.cut_at(b"LPUSH")
    with pytest.raises(redis.ConnectionError):
        store.delete_message("k", 0)
    assert _texts(store) == []


async def a_delete_returns_one_message_and_removes_another(bench):
    store, other = await bench.open(through=(proxy := bench.proxy())), await bench.open()
    _add(store, "a", "b")
    proxy.hold(b"UPDATE chat", lambda: _add(other, "c"))
    deleted = store.delete_last_message("k")
    assert (deleted.content, _texts(store)) == ("b", ["a", "b"])


async def a_cancelled_first_call_leaves_no_table(bench):
    store = await bench.open()
    first = asyncio.create_task(store.add_message("k", ChatMessage("a")))
    await asyncio.sleep(0)
    first.cancel()
    await asyncio.wait([first])
    with pytest.raises(OperationalError, match="no such table"):
        await store.add_message("k", ChatMessage("b"))


async def a_clock_that_stops_reorders_messages(bench):
    store = await bench.open()
    with time_machine.travel(time.time(), tick=False):
        await store.add_messages("k", [ChatMessage("a"), ChatMessage("b")])
        await store.add_messages("k", [ChatMessage("c")])
    assert [message.content for message in await store.get_messages("k")] == ["a", "c", "b"]
