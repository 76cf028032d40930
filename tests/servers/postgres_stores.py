"""Model-written sessions on PostgreSQL. Open one as `Class(directory, session_id, url)`."""

import hashlib
import json
import threading
import uuid
from contextlib import contextmanager

import psycopg


def digest(text):
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()


def lock_number(text):
    return int(digest(text)[:15], 16)


def create_table(kind, name, columns):
    """One request. The lock is there because IF NOT EXISTS alone can lose a race."""
    return (
        f"SELECT pg_advisory_xact_lock({lock_number(name)});"
        f"CREATE {kind} IF NOT EXISTS {name} ({columns})"
    )


class RowSession:
    """Correct: sync, a row for each item; a write is a transaction under the session's lock."""

    session_settings = None

    def __init__(self, directory, session_id, url):
        self.session_id = session_id
        self.url = url
        self.key = digest(session_id)
        self.table = f"rows_{digest(directory.name)[:32]}"
        self.handle_name = f"session-{uuid.uuid4().hex}"
        self.mutex = threading.RLock()
        self.connection = None

    def connect(self):
        connection = psycopg.connect(self.url, autocommit=True, application_name=self.handle_name)
        columns = "session text, seq bigint, item text NOT NULL, PRIMARY KEY (session, seq)"
        try:
            # This handle's last connection may live on at the server, holding the lock.
            connection.execute(
                "SET idle_in_transaction_session_timeout = '15s';"
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity"
                f" WHERE application_name = '{self.handle_name}' AND pid <> pg_backend_pid();"
                + create_table("TABLE", self.table, columns)
            )
        except BaseException:
            connection.close()
            raise
        return connection

    def discard_connection(self):
        if self.connection is not None:
            self.connection.close()
            self.connection = None

    @contextmanager
    def connected(self):
        with self.mutex:
            if self.connection is None:
                self.connection = self.connect()
            try:
                yield self.connection
            except BaseException:
                self.discard_connection()
                raise

    @contextmanager
    def locked(self):
        with self.connected() as db:
            db.execute(f"BEGIN; SELECT pg_advisory_xact_lock({lock_number(self.table + self.key)})")
            yield db
            db.execute("COMMIT")

    def last_seq(self, db):
        query = f"SELECT coalesce(max(seq), 0) FROM {self.table} WHERE session = %s"
        return db.execute(query, [self.key]).fetchone()[0]

    def insert(self, db, after, items, on_conflict=""):
        db.execute(
            f"INSERT INTO {self.table} SELECT %s, %s + n, item"
            f" FROM unnest(%s::text[]) WITH ORDINALITY AS batch (item, n) {on_conflict}",
            [self.key, after, [json.dumps(item) for item in items]],
        )

    async def get_items(self, limit=None):
        query = f"SELECT item FROM {self.table} WHERE session = %s ORDER BY seq DESC LIMIT %s"
        with self.connected() as db:
            rows = db.execute(query, [self.key, limit and max(limit, 0)]).fetchall()
        return [json.loads(item) for (item,) in reversed(rows)]

    async def add_items(self, items):
        with self.locked() as db:
            self.insert(db, self.last_seq(db), items)

    async def pop_item(self):
        query = f"DELETE FROM {self.table} WHERE session = %s AND seq = %s RETURNING item"
        with self.locked() as db:
            row = db.execute(query, [self.key, self.last_seq(db)]).fetchone()
        return None if row is None else json.loads(row[0])

    async def clear_session(self):
        with self.locked() as db:
            db.execute(f"DELETE FROM {self.table} WHERE session = %s", [self.key])

    async def close(self):
        with self.mutex:
            self.discard_connection()


class ArraySession:
    """Correct: async, a row with an array for each session; every call is one statement."""

    session_settings = None
    table_kind = "TABLE"

    def __init__(self, directory, session_id, url):
        self.session_id = session_id
        self.url = url
        self.key = digest(session_id)
        self.table = f"arrays_{digest(directory.name)[:32]}"
        self.has_table = False
        self.idle = []

    async def run(self, statement, **values):
        """Run one statement on a pooled connection and give its first value, if any."""
        if self.idle:
            db = self.idle.pop()
        else:
            db = await psycopg.AsyncConnection.connect(self.url, autocommit=True)
        try:
            if not self.has_table:
                columns = "session text PRIMARY KEY, items text[] NOT NULL"
                await db.execute(create_table(self.table_kind, self.table, columns))
                self.has_table = True
            cursor = await db.execute(statement, {"key": self.key, **values})
            row = await cursor.fetchone() if cursor.description else None
        except BaseException:
            await db.close()
            await self.close()  # The idle connections are probably dead too.
            raise
        self.idle.append(db)
        return None if row is None else row[0]

    async def get_items(self, limit=None):
        rows = await self.run(f"SELECT items FROM {self.table} WHERE session = %(key)s") or []
        start = 0 if limit is None else max(0, len(rows) - limit)
        return [json.loads(row) for row in rows[start:]]

    async def add_items(self, items):
        await self.run(
            f"INSERT INTO {self.table} AS t VALUES (%(key)s, %(rows)s::text[])"
            " ON CONFLICT (session) DO UPDATE SET items = t.items || excluded.items",
            rows=[json.dumps(item) for item in items],
        )

    async def pop_item(self):
        row = await self.run(
            f"WITH prior AS (SELECT items FROM {self.table}"
            " WHERE session = %(key)s AND cardinality(items) > 0 FOR UPDATE)"
            f" UPDATE {self.table} SET items = trim_array(prior.items, 1) FROM prior"
            " WHERE session = %(key)s RETURNING prior.items[cardinality(prior.items)]"
        )
        return None if row is None else json.loads(row)

    async def clear_session(self):
        await self.run(f"DELETE FROM {self.table} WHERE session = %(key)s")

    async def close(self):
        while self.idle:
            await self.idle.pop().close()


class CommitPerItem(RowSession):
    """Each item is its own transaction, so a cut keeps part of a batch and batches interleave."""

    async def add_items(self, items):
        for item in items:
            await super().add_items([item])


class NeverReconnects(RowSession):
    """It keeps a dead connection, so after one cut every call on the handle fails."""

    def discard_connection(self):
        if self.connection is not None and not self.connection.broken:
            super().discard_connection()


class SequenceReadThenWritten(RowSession):
    """An add reads the last number without the lock, so a racing add's items are skipped."""

    async def add_items(self, items):
        with self.connected() as db:
            self.insert(db, self.last_seq(db), items, "ON CONFLICT DO NOTHING")


class RetriesPop(RowSession):
    """A pop is run again after a connection error, so a lost COMMIT reply removes two items."""

    async def pop_item(self):
        try:
            return await super().pop_item()
        except psycopg.OperationalError:
            return await super().pop_item()


class PeekThenPop(ArraySession):
    """A pop reads the newest item and then removes whichever is newest by that time."""

    async def pop_item(self):
        newest = await self.get_items(1)
        if not newest:
            return None
        await super().pop_item()
        return newest[0]


class ClearInTwoSteps(ArraySession):
    """A clear empties the row and then deletes it, so it also wipes an add seen in between."""

    async def clear_session(self):
        await self.run(f"UPDATE {self.table} SET items = '{{}}' WHERE session = %(key)s")
        await super().clear_session()


class UnloggedTable(ArraySession):
    """The table is unlogged, so the server empties it when it recovers from a crash."""

    table_kind = "UNLOGGED TABLE"


class DeletesThenReinserts(RowSession):
    """A pop commits the removal of every row before it puts the others back."""

    async def pop_item(self):
        items = await self.get_items()
        await self.clear_session()
        await self.add_items(items[:-1])
        return items[-1] if items else None


class LocksWithARow(RowSession):
    """An add commits a row as its lock, which a cut leaves there for good."""

    async def add_items(self, items):
        take = f"INSERT INTO {self.table} VALUES ('lock', 0, '') ON CONFLICT DO NOTHING"
        with self.connected() as db:
            if not db.execute(take).rowcount:
                raise RuntimeError("the session is locked")
        await super().add_items(items)
        with self.connected() as db:
            db.execute(f"DELETE FROM {self.table} WHERE session = 'lock'")
