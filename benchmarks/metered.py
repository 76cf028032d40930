"""A small session store on SQLite, which counts its calls and the processor time that they take."""

import contextlib
import functools
import json
import mmap
import os
import sqlite3
import time
from collections.abc import Iterator
from pathlib import Path

#: Names the folder in which each process keeps its count of calls, and their nanoseconds.
FOLDER = "METERED_FOLDER"


@functools.cache
def _meter() -> memoryview:
    """In a file, since workers are killed."""
    with Path(os.environ[FOLDER], f"{os.getpid()}.meter").open("w+b", buffering=0) as file:
        file.write(bytes(16))
        return memoryview(mmap.mmap(file.fileno(), 16)).cast("Q")


os.register_at_fork(after_in_child=_meter.cache_clear)


def totals(folder: str) -> tuple[int, float]:
    """The calls, and their seconds."""
    meters = [memoryview(path.read_bytes()).cast("Q") for path in Path(folder).glob("*.meter")]
    return sum(meter[0] for meter in meters), sum(meter[1] for meter in meters) / 1e9


@contextlib.contextmanager
def _metered() -> Iterator[None]:
    started = time.thread_time_ns()
    try:
        yield
    finally:
        meter = _meter()
        meter[0] += 1
        meter[1] += time.thread_time_ns() - started


class Session:
    """For the contract `openai`. Each call opens the database, as a web request would."""

    session_settings = None

    def __init__(self, directory, session_id):
        self.session_id, self._path = session_id, directory / "sessions.db"

    async def add_items(self, items):
        with self._transaction() as sql:
            rows = [(self._key(), json.dumps(item)) for item in items]
            sql.executemany("INSERT INTO items (session, body) VALUES (?, ?)", rows)

    async def get_items(self, limit=None):
        with self._transaction() as sql:
            query = "SELECT body FROM items WHERE session = ? ORDER BY id DESC LIMIT ?"
            rows = sql.execute(query, (self._key(), -1 if limit is None else limit)).fetchall()
            return [json.loads(body) for (body,) in reversed(rows)]

    async def pop_item(self):
        with self._transaction() as sql:
            newest = "SELECT max(id) FROM items WHERE session = ?"
            query = f"DELETE FROM items WHERE id = ({newest}) RETURNING body"
            rows = sql.execute(query, (self._key(),)).fetchall()
            return json.loads(rows[0][0]) if rows else None

    async def clear_session(self):
        with self._transaction() as sql:
            sql.execute("DELETE FROM items WHERE session = ?", (self._key(),))

    def _key(self):
        return json.dumps(self.session_id)

    @contextlib.contextmanager
    def _transaction(self):
        with _metered(), contextlib.closing(sqlite3.connect(self._path)) as sql, sql:
            sql.execute("BEGIN IMMEDIATE")
            sql.execute("CREATE TABLE IF NOT EXISTS items (id INTEGER PRIMARY KEY, session, body)")
            yield sql
