import pytest
import redis
from llama_index.core.llms import ChatMessage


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
