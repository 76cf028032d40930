import time

import time_machine


async def a_clock_that_goes_back_hides_items_and_a_pop_drops_them(bench):
    session = await bench.open("s")
    await session.add_items([{"role": "user", "content": text} for text in "ab"])
    with time_machine.travel(time.time() - 120):
        assert await session.get_items() == []
        assert await session.pop_item() is None
    assert await session.get_items() == []
