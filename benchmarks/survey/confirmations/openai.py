import asyncio
import sqlite3
import time

import time_machine


async def a_clock_that_goes_back_hides_items_and_a_pop_drops_them(bench):
    session = await bench.open("s")
    await session.add_items([{"role": "user", "content": text} for text in "ab"])
    with time_machine.travel(time.time() - 120):
        assert await session.get_items() == []
        assert await session.pop_item() is None
    assert await session.get_items() == []


async def a_cancelled_pop_makes_the_next_add_raise(bench):
    session = await bench.open("s")
    item = {"role": "user", "content": "a"}
    await session.add_items([item, item])
    pop = asyncio.create_task(session.pop_item())
    await asyncio.sleep(0)  # the pop starts its DELETE
    time.sleep(0.2)  # the database's thread answers, though the loop has not heard of it
    await asyncio.sleep(0)
    pop.cancel()
    await asyncio.wait([pop])
    try:
        await session.add_items([item])
    except sqlite3.OperationalError as error:
        assert "statements in progress" in str(error)
    else:
        raise AssertionError("the add went through")
