"""Importing this starts a thread."""

import asyncio
import threading

from tests.verdicts.stores import Sqlite

LOOP = asyncio.new_event_loop()
threading.Thread(target=LOOP.run_forever, daemon=True).start()


class BackgroundLoop(Sqlite):
    """Correct. It reads on a thread that starts at import."""

    async def get_items(self, limit=None):
        read = asyncio.run_coroutine_threadsafe(super().get_items(limit), LOOP)
        return await asyncio.wrap_future(read)
