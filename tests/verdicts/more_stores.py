"""Model-written stores that differ in what they do to their process."""

import atexit
import fcntl
import json
import os
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.verdicts.stores import RewritesWithoutALock, Sqlite, newest

CACHE, UNSAVED, LEAKED = {}, {}, []
POOL = ThreadPoolExecutor(1)


class CachesInTheProcess(Sqlite):
    """Handles share a cache, which a write in another process does not clear."""

    async def get_items(self, limit=None):
        if (self.directory, self.key) not in CACHE:
            CACHE[self.directory, self.key] = json.dumps(await super().get_items())
        return newest(json.loads(CACHE[self.directory, self.key]), limit)

    def transaction(self):
        CACHE.pop((self.directory, self.key), None)
        return super().transaction()


class LocksByProcess(RewritesWithoutALock):
    """`lockf` keeps other processes out, and lets other threads in."""

    async def locked(self, write):
        with self.path.with_suffix(".lock").open("a") as lock:
            fcntl.lockf(lock, fcntl.LOCK_EX)
            return await write

    async def add_items(self, items):
        await self.locked(super().add_items(items))

    async def pop_item(self):
        return await self.locked(super().pop_item())

    async def clear_session(self):
        await self.locked(super().clear_session())

    async def get_items(self, limit=None):
        return await self.locked(super().get_items(limit))


class SavesAtExit(RewritesWithoutALock):
    """Correct across a clean restart: it writes its files when the process ends."""

    def read(self):
        return json.loads(UNSAVED[self.path]) if self.path in UNSAVED else super().read()

    def write(self, items):
        UNSAVED[self.path] = json.dumps(items)


@atexit.register
def save():
    for path, text in UNSAVED.items():
        if path.parent.exists():
            path.write_text(text)


class LeaksAFile(Sqlite):
    async def pop_item(self):
        LEAKED.append(os.open(self.directory, os.O_RDONLY))
        return await super().pop_item()


class LeaksAThread(Sqlite):
    async def get_items(self, limit=None):
        threading.Thread(target=threading.Event().wait, daemon=True).start()
        return await super().get_items(limit)


class FillsAPool(Sqlite):
    """Correct: it opens one more file with each call, up to 64."""

    opened = 0

    async def get_items(self, limit=None):
        if self.opened < 64:
            self.opened += 1
            LEAKED.append(os.open(self.directory, os.O_RDONLY))
        return await super().get_items(limit)


class Pooled(Sqlite):
    """Correct. It reads on a pool, whose thread starts at its first use."""

    async def get_items(self, limit=None):
        POOL.submit(int).result()
        return await super().get_items(limit)


class TwoBugs(Sqlite):
    """It makes whole floats integers, and cuts a text at 1,000 characters."""

    def insert(self, db, items):
        def cut(fields):
            return {k: v[:1000] if isinstance(v, str) else v for k, v in fields.items()}

        def number(text):
            return int(float(text)) if text == "1.0" else float(text)

        super().insert(db, json.loads(json.dumps(items), object_hook=cut, parse_float=number))
