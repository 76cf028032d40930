"""Five ways to keep named lists of JSON rows, under the `claude` and `openai` stores.

Inside an action given to `run`, each of `read`, `extend`, `replace` and `names` is atomic.
"""

import asyncio
import contextlib
import fcntl
import hashlib
import json
import os
import sqlite3
import weakref

_QUEUES = weakref.WeakValueDictionary()
_MEMORY = {}


def copied(value):
    """A copy that shares nothing. What is not JSON is refused."""
    return json.loads(json.dumps(value, allow_nan=False))


def rewritten(value, kind, change):
    """The value with `change` applied to each part of exactly that type, at any depth."""
    if isinstance(value, dict):
        value = {field: rewritten(part, kind, change) for field, part in value.items()}
    elif isinstance(value, list):
        value = [rewritten(part, kind, change) for part in value]
    return change(value) if type(value) is kind else value


class Storage:
    def __init__(self, directory):
        self.directory = directory

    def queue(self):
        """One fair lock for all of this process's handles, so calls run in the order made."""
        return _QUEUES.setdefault((asyncio.get_running_loop(), self.directory), asyncio.Lock())

    async def run(self, action, *args):
        async with self.queue():
            return await self.perform(action, *args)

    async def perform(self, action, *args):
        work = asyncio.ensure_future(asyncio.to_thread(self.transact, action, *args))
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, and the next call must not overtake it.
            while not work.done():
                with contextlib.suppress(asyncio.CancelledError):
                    await asyncio.wait([work])
            raise


class Memory(Storage):
    """Text in a dict that the process's handles share, with an await on each side of a call."""

    def __init__(self, directory):
        super().__init__(directory)
        self.lists = _MEMORY.setdefault(directory, {})

    async def perform(self, action, *args):
        await asyncio.sleep(0)
        result = action(*args)
        await asyncio.sleep(0)
        return result

    def names(self):
        return list(self.lists)

    def read(self, name):
        return [json.loads(text) for text in self.lists.get(name, [])]

    def extend(self, name, rows):
        self.lists.setdefault(name, []).extend([json.dumps(row) for row in rows])

    def replace(self, name, rows):
        self.lists[name] = [json.dumps(row) for row in rows]


class Sqlite(Storage):
    """One table, and for each call a thread, a connection and a transaction."""

    def transact(self, action, *args):
        connection = sqlite3.connect(self.directory / "rows.db", isolation_level=None)
        with contextlib.closing(connection), connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS rows (id INTEGER PRIMARY KEY, name TEXT, body TEXT)"
            )
            self.sql = connection.execute
            return action(*args)

    def names(self):
        return [name for (name,) in self.sql("SELECT DISTINCT name FROM rows")]

    def read(self, name, query="SELECT body FROM rows WHERE name = ? ORDER BY id"):
        return [json.loads(body) for (body,) in self.sql(query, [name])]

    def extend(self, name, rows):
        for row in rows:
            self.sql("INSERT INTO rows (name, body) VALUES (?, ?)", [name, json.dumps(row)])

    def replace(self, name, rows):
        self.sql("DELETE FROM rows WHERE name = ?", [name])
        self.extend(name, rows)


class Folder(Storage):
    """What the designs on plain files share: a lock between processes, and durable writes."""

    def transact(self, action, *args):
        folder = os.open(self.directory, os.O_RDONLY)
        try:
            fcntl.flock(folder, fcntl.LOCK_EX)
            result = action(*args)
            os.fsync(folder)
            return result
        finally:
            os.close(folder)

    def stem(self, name):
        return hashlib.sha256(name.encode()).hexdigest()[:32]

    def write(self, path, mode, record):
        with open(path, mode) as file:
            file.write(json.dumps(record).encode() + b"\n")
            file.flush()
            os.fsync(file.fileno())

    def publish(self, path, record):
        self.write(self.directory / "draft", "wb", record)
        os.replace(self.directory / "draft", path)


class Files(Folder):
    """A JSONL file for each name and a line for each batch, written without leaving the loop."""

    async def perform(self, action, *args):
        return self.transact(action, *args)

    def path(self, name):
        return self.directory / f"{self.stem(name)}.jsonl"

    def lines(self, path):
        """The whole lines. What follows the last line feed was never acknowledged."""
        return path.read_bytes().split(b"\n")[:-1] if path.exists() else []

    def names(self):
        files = [self.lines(path) for path in self.directory.glob("*.jsonl")]
        return [json.loads(lines[0])["name"] for lines in files if lines]

    def read(self, name):
        return [row for line in self.lines(self.path(name)) for row in json.loads(line)["rows"]]

    def cut_torn_tail(self, path):
        if path.exists():
            os.truncate(path, path.read_bytes().rfind(b"\n") + 1)

    def extend(self, name, rows):
        self.cut_torn_tail(self.path(name))
        self.write(self.path(name), "ab", {"name": name, "rows": rows})

    def replace(self, name, rows):
        self.publish(self.path(name), {"name": name, "rows": rows})


class Parts(Folder):
    """Numbered objects, each written once. One marked `restart` hides those before it."""

    def parts(self, name):
        paths = self.directory.glob(f"{self.stem(name)}.*")
        return sorted(paths, key=lambda path: int(path.suffix[1:]))

    def names(self):
        return [json.loads(path.read_bytes())["name"] for path in self.directory.glob("*.0")]

    def read(self, name):
        rows = []
        for path in reversed(self.parts(name)):
            part = json.loads(path.read_bytes())
            rows[:0] = part["rows"]
            if part["restart"]:
                break
        return rows

    def extend(self, name, rows, restart=False):
        path = self.directory / f"{self.stem(name)}.{len(self.parts(name))}"
        self.publish(path, {"name": name, "rows": rows, "restart": restart})

    def replace(self, name, rows):
        self.extend(name, rows, restart=True)


class CachedParts(Parts):
    """Each handle remembers what it read, until the number of parts shows a change."""

    def __init__(self, directory):
        super().__init__(directory)
        self.cache = {}

    def version(self, name):
        return len(self.parts(name))

    def read(self, name):
        version = self.version(name)
        if name not in self.cache or self.cache[name][0] != version:
            self.cache[name] = version, super().read(name)
        return copied(self.cache[name][1])
