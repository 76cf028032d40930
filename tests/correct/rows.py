"""Named lists of JSON rows in SQLite, under the `langchain`, `llamaindex` and `strands` stores."""

import contextlib
import json
import sqlite3


class Rows:
    """Each call has a connection and a transaction of its own."""

    def __init__(self, directory):
        self.path = directory / "rows.db"

    @contextlib.contextmanager
    def transaction(self):
        with contextlib.closing(sqlite3.connect(self.path, isolation_level=None)) as db, db:
            db.execute("PRAGMA synchronous = OFF")
            db.execute("BEGIN IMMEDIATE")
            db.execute("CREATE TABLE IF NOT EXISTS rows (id INTEGER PRIMARY KEY, name, body)")
            yield db

    def spelled(self, name):
        return json.dumps(name)

    def names(self):
        with self.transaction() as db:
            return [json.loads(name) for (name,) in db.execute("SELECT DISTINCT name FROM rows")]

    def rows(self, name):
        with self.transaction() as db:
            return [json.loads(body) for _, body in self._select(db, name)]

    def extend(self, name, rows, *, replacing=False):
        with self.transaction() as db:
            if replacing:
                db.execute("DELETE FROM rows WHERE name = ?", [self.spelled(name)])
            texts = [(self.spelled(name), json.dumps(row)) for row in rows]
            db.executemany("INSERT INTO rows (name, body) VALUES (?, ?)", texts)

    def take(self, name, index):
        with self.transaction() as db:
            for id, body in self._select(db, name)[index:][:1]:
                db.execute("DELETE FROM rows WHERE id = ?", [id])
                return json.loads(body)
        return None

    def _select(self, db, name):
        query = "SELECT id, body FROM rows WHERE name = ? ORDER BY id"
        return db.execute(query, [self.spelled(name)]).fetchall()
