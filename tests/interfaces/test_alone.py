"""Findings on the SQL store of LlamaIndex's `Memory`, shown without the checker."""

import asyncio
import itertools
import time

import pytest
from llama_index.core.llms import ChatMessage
from llama_index.core.memory import Memory
from sqlalchemy.exc import IntegrityError, OperationalError

from tests.interfaces.released import sql_memory_store


def with_a_memory(use, directory):
    async def run():
        async with sql_memory_store(directory) as store:
            return await use(Memory.from_defaults(chat_store=store, tokenizer_fn=str.split))

    return asyncio.run(run())


def test_an_empty_batch_raises(tmp_path):
    with pytest.raises(IntegrityError):
        with_a_memory(lambda memory: memory.aput_messages([]), tmp_path)


@pytest.mark.parametrize("step", [0, -1000], ids=["stops", "goes back"])
def test_messages_are_reordered_if_the_clock(step, tmp_path, monkeypatch):
    async def use(memory):
        await memory.aput_messages([ChatMessage("a"), ChatMessage("b")])
        await memory.aput(ChatMessage("c"))
        return [message.content for message in await memory.aget_all()]

    monkeypatch.setattr(time, "time_ns", itertools.count(time.time_ns(), step).__next__)
    assert with_a_memory(use, tmp_path) != ["a", "b", "c"]


def test_a_first_call_that_is_cancelled_leaves_it_with_no_table(tmp_path):
    async def use(memory):
        first = asyncio.create_task(memory.aput(ChatMessage("a")))
        await asyncio.sleep(0)
        first.cancel()
        await asyncio.wait([first])
        await memory.aput(ChatMessage("b"))

    with pytest.raises(OperationalError, match="no such table"):
        with_a_memory(use, tmp_path)
