"""Model-written `openai` stores. All are correct, but for SQLite's weaker settings."""

import asyncio
import hashlib
import json
import os
import sqlite3
import threading
import time


class Sqlite:
    """Correct. One connection for each handle."""

    session_settings = None
    journal, synchronous = "WAL", "FULL"
    order = "n"

    def __init__(self, directory, session_id):
        self.session_id, self.key, self.directory = session_id, json.dumps(session_id), directory
        self.db = sqlite3.connect(directory / "db", timeout=30, check_same_thread=False)
        try:
            self.db.execute(f"PRAGMA synchronous = {self.synchronous}")
            self.db.execute(f"PRAGMA journal_mode = {self.journal}")
            self.db.execute(
                "CREATE TABLE IF NOT EXISTS items"
                " (n INTEGER PRIMARY KEY, key, item, at, stamp DEFAULT CURRENT_TIMESTAMP)"
            )
            self.db.execute("CREATE INDEX IF NOT EXISTS by_key ON items (key)")
        except BaseException:
            self.db.close()
            raise

    def close(self):
        self.db.close()

    async def add_items(self, items):
        await self.run(self.insert, [json.dumps(item) for item in items])

    async def get_items(self, limit=None):
        items = [json.loads(item) for _, item in await self.run(self.rows)]
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def pop_item(self):
        return await self.run(self.pop)

    async def clear_session(self):
        await self.run(self.clear)

    async def run(self, method, *arguments):
        with self.db:
            self.db.execute("BEGIN IMMEDIATE")
            return method(*arguments)

    def rows(self):
        query = f"SELECT n, item FROM items WHERE key = ? ORDER BY {self.order}"
        return self.db.execute(query, [self.key]).fetchall()

    def insert(self, texts):
        rows = [(self.key, text, time.time()) for text in texts]
        self.db.executemany("INSERT INTO items (key, item, at) VALUES (?, ?, ?)", rows)

    def pop(self):
        for n, item in self.rows()[-1:]:
            self.db.execute("DELETE FROM items WHERE n = ?", [n])
            return json.loads(item)

    def clear(self):
        self.db.execute("DELETE FROM items WHERE key = ?", [self.key])


def with_settings(journal, synchronous):
    settings = {"journal": journal, "synchronous": synchronous, "__module__": __name__}
    name = f"{journal}_{synchronous}"
    globals()[name] = type(name, (Sqlite,), settings)  # so that a worker can import it
    return globals()[name]


BY_SETTINGS = {
    (journal, synchronous): with_settings(journal, synchronous)
    for journal in ("WAL", "DELETE", "TRUNCATE", "MEMORY", "OFF")
    for synchronous in ("EXTRA", "FULL", "NORMAL", "OFF")
}


class InThreads(Sqlite):
    """Correct. Its statements run in the loop's pool of threads."""

    journal, synchronous = "DELETE", "EXTRA"

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.lock = asyncio.Lock()

    async def run(self, method, *arguments):
        def transaction():
            with self.db:
                self.db.execute("BEGIN IMMEDIATE")
                return method(*arguments)

        async with self.lock:
            return await asyncio.to_thread(transaction)


class WaitsForTheClock(Sqlite):
    """Correct. It sorts by time, and waits until the clock has passed the last one."""

    order = "at"

    def insert(self, texts):
        for text in texts:
            [[latest]] = self.db.execute("SELECT coalesce(max(at), 0) FROM items")
            while time.time() <= latest:
                time.sleep(0.001)
            super().insert([text])


class OnFiles:
    """What the stores below share. Each has a `read` and a `change`."""

    session_settings = None

    def __init__(self, directory, session_id):
        self.session_id = session_id
        self.path = directory / hashlib.sha256(json.dumps(session_id).encode()).hexdigest()[:12]

    async def get_items(self, limit=None):
        items = self.read()
        return items if limit is None else items[max(len(items) - limit, 0) :]

    async def add_items(self, items):
        await self.change(None, json.loads(json.dumps(items)))

    async def pop_item(self):
        last = self.read()[-1:]
        await self.change(-1, [])
        return last[0] if last else None

    async def clear_session(self):
        await self.change(0, [])

    def sync(self, path):
        fd = os.open(path, os.O_RDONLY)
        try:
            os.fsync(fd)
        finally:
            os.close(fd)


class WritesItsIntentFirst(OnFiles):
    """Survives a kill. It rewrites its file in place, from a copy that outlasts a crash."""

    def read(self):
        if (intent := self.path.with_suffix(".intent")).exists():
            self.carry_out(intent)
        return json.loads(self.path.read_text()) if self.path.exists() else []

    async def change(self, keep, items):
        draft = self.path.with_suffix(".draft")
        draft.write_text(json.dumps(self.read()[:keep] + items))
        WritesItsIntentFirst.carry_out(self, draft.replace(self.path.with_suffix(".intent")))

    def carry_out(self, intent):
        self.path.write_text(intent.read_text())
        intent.unlink()


class SyncsInThreads(OnFiles):
    """Survives a power cut. Each change is a line, with a line feed on both sides."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.syncing = threading.Lock()

    def read(self):
        items = []
        for line in self.path.read_bytes().split(b"\n") if self.path.exists() else []:
            try:
                keep, added = json.loads(line)
            except ValueError:  # a crash has torn it
                continue
            items = items[:keep] + added
        return items

    async def change(self, keep, items):
        def append():
            with self.path.open("ab", buffering=0) as file:
                file.write(f"\n{json.dumps([keep, items])}\n".encode())
            self.commit()

        await asyncio.to_thread(append)

    def commit(self):
        with self.syncing:
            self.sync(self.path)
            self.sync(self.path.parent)
