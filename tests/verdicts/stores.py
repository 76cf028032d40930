"""Model-written stores on which a verdict is easy to get wrong. Each stands for its kind."""

import asyncio
import fcntl
import hashlib
import json
import os
import sqlite3
import time
import uuid
from contextlib import closing, contextmanager
from typing import ClassVar

from segmentlog import FsStore


def newest(items, limit):
    return items if limit is None else items[max(len(items) - limit, 0) :]


# openai


class Sqlite:
    """Correct, and the base of most others."""

    session_settings = None
    ORDER = "n"
    PRAGMAS = ("synchronous = EXTRA",)

    def __init__(self, directory, session_id):
        self.session_id, self.key, self.directory = session_id, json.dumps(session_id), directory
        with self.transaction() as db:
            db.execute("CREATE TABLE IF NOT EXISTS items (n INTEGER PRIMARY KEY, key, item, at)")

    @contextmanager
    def transaction(self):
        with (self.directory / "lock").open("a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            with closing(sqlite3.connect(self.directory / "db")) as db, db:
                for pragma in self.PRAGMAS:
                    db.execute(f"PRAGMA {pragma}")
                yield db

    def rows(self, db):
        query = f"SELECT n, item FROM items WHERE key = ? ORDER BY {self.ORDER}"
        return db.execute(query, [self.key]).fetchall()

    def insert(self, db, items):
        rows = [(self.key, json.dumps(item), time.time()) for item in items]
        db.executemany("INSERT INTO items (key, item, at) VALUES (?, ?, ?)", rows)

    async def add_items(self, items):
        with self.transaction() as db:
            self.insert(db, items)

    async def get_items(self, limit=None):
        with self.transaction() as db:
            return newest([json.loads(item) for _, item in self.rows(db)], limit)

    async def pop_item(self):
        with self.transaction() as db:
            for n, item in self.rows(db)[-1:]:
                db.execute("DELETE FROM items WHERE n = ?", [n])
                return json.loads(item)

    async def clear_session(self):
        with self.transaction() as db:
            db.execute("DELETE FROM items WHERE key = ?", [self.key])


class NeverCommits(Sqlite):
    """All handles of a process share one connection, and nobody commits."""

    connections: ClassVar = {}

    @contextmanager
    def transaction(self):
        path = self.directory / "db"
        if path not in self.connections:
            if len(self.connections) > 50:
                self.connections.pop(next(iter(self.connections))).close()
            self.connections[path] = sqlite3.connect(path, check_same_thread=False)
        yield self.connections[path]


class KeepsSixteenSessions(Sqlite):
    """Writing to a seventeenth session drops the oldest."""

    def insert(self, db, items):
        super().insert(db, items)
        kept = "SELECT key FROM items GROUP BY key ORDER BY max(n) DESC LIMIT 16"
        db.execute(f"DELETE FROM items WHERE key NOT IN ({kept})")


class LeaksAConnectionOnError(Sqlite):
    """A call that raises keeps one of 15 connections."""

    free = 15

    @contextmanager
    def transaction(self):
        if not self.free:
            raise TimeoutError("no connection is free")
        self.free -= 1
        with super().transaction() as db:
            yield db
        self.free += 1


class OrdersByTheClock(Sqlite):
    """A clock that steps back reorders the history."""

    ORDER = "at, n"


class ExpiresAfterAMinute(Sqlite):
    def rows(self, db):
        db.execute("DELETE FROM items WHERE at < ?", [time.time() - 60])
        return super().rows(db)


class RewritesWithoutALock:
    """Reads, changes and writes back. It never awaits, so tasks on one loop cannot overlap."""

    session_settings = None

    def __init__(self, directory, session_id):
        self.session_id = session_id
        self.path = directory / hashlib.sha256(json.dumps(session_id).encode()).hexdigest()

    def read(self):
        return json.loads(self.path.read_text()) if self.path.exists() else []

    def write(self, items):
        text, draft = json.dumps(items), self.path.with_suffix(f".{uuid.uuid4().hex}")
        draft.write_text(text)
        draft.replace(self.path)

    async def add_items(self, items):
        self.write([*self.read(), *items])

    async def get_items(self, limit=None):
        return newest(self.read(), limit)

    async def pop_item(self):
        items = self.read()
        self.write(items[:-1])
        return items[-1] if items else None

    async def clear_session(self):
        self.write([])


class MeetsAnotherWriter(RewritesWithoutALock):
    """In a burst, no handle writes before a second has read, so the loss takes no luck."""

    def write(self, items):
        if "burst" in json.dumps(items):
            self.path.with_name(f"writer-{os.getpid()}").touch()
            while len(list(self.path.parent.glob("writer-*"))) < 2:
                os.sched_yield()
        super().write(items)


class RoundTripPerItem(Sqlite):
    """Correct. Each item takes 40 ms."""

    async def add_items(self, items):
        items = json.loads(json.dumps(items))
        await asyncio.sleep(0.04 * len(items))
        await super().add_items(items)


class Distant(Sqlite):
    """Correct. Each call waits DELAY seconds, 0.02 unless the environment says otherwise."""

    async def wait(self):
        await asyncio.sleep(float(os.environ.get("DELAY", "0.02")))

    async def add_items(self, items):
        items = json.loads(json.dumps(items))
        await self.wait()
        await super().add_items(items)

    async def get_items(self, limit=None):
        await self.wait()
        return await super().get_items(limit)

    async def pop_item(self):
        await self.wait()
        return await super().pop_item()

    async def clear_session(self):
        await self.wait()
        await super().clear_session()


class LosesAllButTheFirstItem(Sqlite):
    def insert(self, db, items):
        super().insert(db, items[:1])


# claude


class Transcripts:
    """Correct."""

    def __init__(self, directory):
        self.path = directory / "db"
        with self.connect() as db, db:
            db.execute("CREATE TABLE IF NOT EXISTS entries (key, id, entry, UNIQUE (key, id))")

    def connect(self):
        return closing(sqlite3.connect(self.path, timeout=30))

    def name(self, key):
        return json.dumps([key["project_key"], key["session_id"], key.get("subpath")])

    async def append(self, key, entries):
        ids = [json.dumps(e["uuid"]) if e.get("uuid") else None for e in entries]
        rows = [(self.name(key), id, json.dumps(e)) for id, e in zip(ids, entries, strict=True)]
        with self.connect() as db, db:
            db.executemany("INSERT OR IGNORE INTO entries VALUES (?, ?, ?)", rows)

    async def load(self, key):
        with self.connect() as db:
            rows = db.execute(
                "SELECT entry FROM entries WHERE key = ? ORDER BY rowid", [self.name(key)]
            )
            return [self.decode(entry) for (entry,) in rows] or None

    def decode(self, text):
        return json.loads(text)


class FollowsOneParentChain(Transcripts):
    """Of entries that share a parent, as the results of parallel calls do, it loads the last."""

    async def load(self, key):
        entries = await super().load(key)
        parents = [entry.get("parentUuid") for entry in entries or []]
        return entries and [
            entry
            for n, entry in enumerate(entries)
            if not parents[n] or parents[n] not in parents[n + 1 :]
        ]


# segments


class UnlockedIndex(FsStore):
    """Lists sessions from a file that it reads, changes and writes back without a lock."""

    def index(self):
        path = self.root / "index"
        return set(json.loads(path.read_text())) if path.exists() else set()

    def keep(self, names):
        self.root.mkdir(parents=True, exist_ok=True)
        draft = self.root / f"index.{uuid.uuid4().hex}"
        draft.write_text(json.dumps(sorted(names)))
        draft.replace(self.root / "index")

    def note(self, session):
        if str(session) not in (names := self.index()):
            self.keep(names | {str(session)})

    def append(self, session, *rest, **options):
        super().append(session, *rest, **options)
        self.note(session)

    def append_trace(self, session, *rest):
        super().append_trace(session, *rest)
        self.note(session)

    def create_segment(self, session, *rest):
        super().create_segment(session, *rest)
        self.note(session)

    def delete_session(self, session):
        existed = super().delete_session(session)
        self.keep(self.index() - {str(session)})
        return existed

    def list_sessions(self):
        return sorted(map(uuid.UUID, self.index()), reverse=True)
