import asyncio

from langgraph.store.base import PutOp


async def pages_repeat_and_miss_items(bench):
    store, keys = await bench.open(), [f"k{n}" for n in range(12)]

    def paged():
        store.batch([PutOp(("n",), key, {}) for key in keys])
        pages = (store.search(("n",), limit=2, offset=start) for start in range(0, len(keys), 2))
        return [item.key for page in pages for item in page]

    found = await asyncio.to_thread(paged)  # an async store refuses these calls on its own loop
    assert len(found) == len(keys) > len(set(found))
