"""Chat stores whose answers are all right, and whose costs differ. They are model-written."""

import json
import os
import sqlite3

from segmentlog import FsStore
from sessioncheck.spec import Method, bind

CHAT = bind(
    "history", add=Method("add", "session", "message"), get=Method("get", "session", "limit")
)
#: Its one read gives the whole history.
WITHOUT_A_LIMIT = bind(
    "history", add=Method("add", "session", "message"), get=Method("get", "session")
)


def newest(messages, limit):
    return messages if limit is None else messages[max(len(messages) - limit, 0) :]


class Rows:
    """A row for each message, with an index."""

    def __init__(self, directory):
        self.db = sqlite3.connect(directory / "chat.db", isolation_level=None)
        self.db.execute("PRAGMA synchronous = OFF")
        self.db.execute("CREATE TABLE IF NOT EXISTS t (id INTEGER PRIMARY KEY, chat, body)")
        self.db.execute("CREATE INDEX IF NOT EXISTS by_chat ON t (chat, id)")

    def add(self, chat, message):
        self.db.execute("INSERT INTO t (chat, body) VALUES (?, ?)", (chat, json.dumps(message)))

    def get(self, chat, limit=None):
        query = "SELECT body FROM t WHERE chat = ? ORDER BY id DESC LIMIT ?"
        rows = self.db.execute(query, (chat, -1 if limit is None else limit)).fetchall()
        return [json.loads(body) for (body,) in reversed(rows)]

    def close(self):
        self.db.close()


class SlicesInPython(Rows):
    def get(self, chat, limit=None):
        return newest(super().get(chat), limit)


class ScansForDuplicates(Rows):
    """One handle alone would find those pages in SQLite's cache."""

    def add(self, chat, message):
        self.db.execute("SELECT count(*) FROM t WHERE body = ?", [json.dumps(message)]).fetchall()
        super().add(chat, message)


class CompactsNowAndThen(Rows):
    def add(self, chat, message):
        super().add(chat, message)
        if self.db.execute("SELECT max(id) FROM t").fetchone()[0] % 5 == 0:
            self.db.execute("VACUUM")


class RefusesAStaleWriter(Rows):
    last = None

    def add(self, chat, message):
        (last,) = self.db.execute("SELECT max(id) FROM t").fetchone()
        if self.last not in (None, last):
            raise RuntimeError("conflict: another writer came first")
        super().add(chat, message)
        self.last = (last or 0) + 1


class FailsWhenLong(Rows):
    def add(self, chat, message):
        if self.db.execute("SELECT max(id) FROM t").fetchone()[0] == 500:
            raise RuntimeError("no more")
        super().add(chat, message)


class Document:
    """One JSON file, which each append writes anew."""

    def __init__(self, directory):
        self.directory = directory

    def path(self, chat):
        return self.directory / chat.encode().hex()

    def add(self, chat, message):
        self.path(chat).write_text(json.dumps([*self.get(chat), message]))

    def get(self, chat, limit=None):
        path = self.path(chat)
        return newest(json.loads(path.read_text()) if path.exists() else [], limit)


class CappedDocument(Document):
    def add(self, chat, message):
        if len(self.get(chat)) == 500:
            raise RuntimeError("the document is too large")
        super().add(chat, message)


class Lines(Document):
    """It appends lines, and finds the newest in the last 128 kB."""

    def add(self, chat, message):
        with self.path(chat).open("a") as file:
            file.write(json.dumps(message) + "\n")

    def get(self, chat, limit=None):
        if not self.path(chat).exists():
            return []
        with self.path(chat).open("rb") as file:
            file.seek(max(os.fstat(file.fileno()).st_size - 2**17, 0) if limit == 1 else 0)
            return list(map(json.loads, newest(file.read().splitlines(), limit)))


class FileForEach(Document):
    """Each append reads every message's file."""

    def add(self, chat, message):
        self.path(chat).mkdir(exist_ok=True)
        (self.path(chat) / f"{len(self.get(chat)):05}").write_text(json.dumps(message))

    def get(self, chat, limit=None):
        files = newest(sorted(self.path(chat).glob("*")), limit)
        return [json.loads(file.read_bytes()) for file in files]


class RedisList:
    def __init__(self, directory, url):
        import redis

        self.redis, self.prefix = redis.Redis.from_url(url), directory.name

    def add(self, chat, message):
        self.redis.rpush(self.prefix + chat, json.dumps(message))

    def get(self, chat, limit=None):
        lines = self.redis.lrange(self.prefix + chat, -(limit or 0), -1)
        return newest(list(map(json.loads, lines)), limit)

    def close(self):
        self.redis.close()


class RedisSlicesInPython(RedisList):
    def get(self, chat, limit=None):
        return newest(super().get(chat), limit)


class RedisOneByOne(RedisList):
    def get(self, chat, limit=None):
        key = self.prefix + chat
        lines = [self.redis.lindex(key, at) for at in range(self.redis.llen(key))]
        return newest(list(map(json.loads, lines)), limit)


class PostgresRows:
    def __init__(self, directory, url):
        import psycopg

        self.db, self.table = psycopg.connect(url, autocommit=True), directory.name
        self.db.execute(
            f"CREATE TABLE IF NOT EXISTS {self.table} (id serial, chat text, body text)"
        )

    def add(self, chat, message):
        query = f"INSERT INTO {self.table} (chat, body) VALUES (%s, %s)"
        self.db.execute(query, (chat, json.dumps(message)))

    def get(self, chat, limit=None):
        query = f"SELECT body FROM {self.table} WHERE chat = %s ORDER BY id DESC LIMIT %s"
        return [json.loads(body) for (body,) in self.db.execute(query, (chat, limit))][::-1]

    def close(self):
        self.db.close()


class PostgresSlicesInPython(PostgresRows):
    def get(self, chat, limit=None):
        return newest(super().get(chat), limit)


class ReadsBeforeItAppends(FsStore):
    def append(self, session, segment, entry, **options):
        for path in self.root.glob(f"{session}/{segment}.jsonl"):
            path.read_bytes()
        super().append(session, segment, entry, **options)
