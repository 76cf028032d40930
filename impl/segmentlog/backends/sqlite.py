"""`SqliteStore`."""

import functools
import os
import sqlite3
import time
from pathlib import Path

from segmentlog.backends.lines import Key, LineStore
from segmentlog.backends.sqlite_link import Database, is_busy
from segmentlog.errors import StoreError
from segmentlog.fs import disk

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"SLOG")
_SCHEMA = (
    "CREATE TABLE sessions (session TEXT PRIMARY KEY) WITHOUT ROWID",
    """CREATE TABLE segments (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        segment TEXT NOT NULL,
        UNIQUE (session, segment))""",
    "CREATE INDEX holders ON segments (segment)",
    """CREATE TABLE entries (
        log INTEGER NOT NULL REFERENCES segments ON DELETE CASCADE,
        number INTEGER NOT NULL,
        line TEXT NOT NULL,
        PRIMARY KEY (log, number))""",
    """CREATE TABLE traces (
        id INTEGER PRIMARY KEY,
        session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
        segment TEXT NOT NULL,
        line TEXT NOT NULL)""",
    "CREATE INDEX traced ON traces (session)",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)
_ADD_SESSION = "INSERT OR IGNORE INTO sessions VALUES (?)"
_ADD_ENTRY = "INSERT INTO entries VALUES (?, ?, CAST(? AS TEXT))"
_READ = "SELECT CAST(line AS BLOB) FROM entries WHERE log = ? AND number > ? ORDER BY number"
_FIND_LOG = """
    SELECT id, (SELECT coalesce(max(number), 0) FROM entries WHERE log = id)
    FROM segments WHERE session = ? AND segment = ?"""


class SqliteStore(LineStore):
    """A `Store` in one database file, which threads, handles and processes may share.

    An acknowledged write survives a power cut; with `sync=False`, only a killed process.
    A call that has waited `timeout` seconds for another writer raises `TimeoutError`.
    """

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        sync: bool = True,
        dialect: str = "current",
        timeout: float = 30.0,
    ) -> None:
        self.path = Path(os.path.abspath(path))
        super().__init__(str(self.path), dialect)
        prepare = functools.partial(_prepare, self.path, sync, timeout)
        self.__database = Database(self.path, timeout, prepare)
        if not self.path.parent.is_dir():
            disk.make_directory(str(self.path.parent), sync=sync)
            if sync:
                disk.sync_directory(str(self.path.parent.parent))
        with self.__database.transaction():
            pass  # a file that cannot be used is reported now

    def close(self) -> None:
        self.__database.close()

    def _append(self, key: Key, line: bytes, expected: int | None) -> int:
        with self.__database.transaction("IMMEDIATE") as db:
            log, count = _find(db, key) or (None, 0)
            if expected in (None, count):
                db.execute(_ADD_ENTRY, (log or _add_log(db, key), count + 1, line))
            return count

    def _append_trace(self, key: Key, line: bytes) -> None:
        with self.__database.transaction("IMMEDIATE") as db:
            db.execute(_ADD_SESSION, (key.session,))
            db.execute("INSERT INTO traces VALUES (NULL, ?, ?, CAST(? AS TEXT))", (*key, line))

    def _replace(self, key: Key, lines: list[bytes]) -> None:
        with self.__database.transaction("IMMEDIATE") as db:
            db.execute("DELETE FROM segments WHERE session = ? AND segment = ?", key)
            log = _add_log(db, key)
            db.executemany(_ADD_ENTRY, ((log, n, line) for n, line in enumerate(lines, 1)))

    def _cut(self, key: Key, keep: int, expected: int | None) -> int | None:
        with self.__database.transaction("IMMEDIATE") as db:
            if (found := _find(db, key)) is None:
                return None
            log, count = found
            if expected in (None, count) and keep < count:
                db.execute("DELETE FROM entries WHERE log = ? AND number > ?", (log, keep))
            return count

    def _delete(self, session: str) -> bool:
        with self.__database.transaction("IMMEDIATE") as db:
            return db.execute("DELETE FROM sessions WHERE session = ?", (session,)).rowcount > 0

    def _read(self, key: Key, start: int) -> list[bytes] | None:
        with self.__database.transaction() as db:
            if (found := _find(db, key)) is None:
                return None
            return [line for (line,) in db.execute(_READ, (found[0], start))]

    def _count(self, key: Key) -> int | None:
        with self.__database.transaction() as db:
            found = _find(db, key)
            return None if found is None else found[1]

    def _sessions(self) -> list[str]:
        return self.__names("SELECT session FROM sessions")

    def _segments(self, session: str) -> list[str]:
        return self.__names("SELECT segment FROM segments WHERE session = ?", session)

    def _holders(self, segment: str) -> list[str]:
        return self.__names("SELECT session FROM segments WHERE segment = ?", segment)

    def __names(self, query: str, *parameters: str) -> list[str]:
        with self.__database.transaction() as db:
            return [name for (name,) in db.execute(query, parameters)]


def _prepare(path: Path, sync: bool, timeout: float, db: sqlite3.Connection, writes: bool) -> None:
    db.execute("PRAGMA foreign_keys = ON")
    db.execute(f"PRAGMA synchronous = {'FULL' if sync else 'NORMAL'}")
    db.execute("PRAGMA fullfsync = ON")  # on macOS, a plain fsync stops at the drive's cache
    is_new = _is_new(path, db)  # first, so that another program's file is left as it is
    if writes:
        _use_write_ahead_log(db, timeout)
    if is_new:
        with db:
            db.execute("BEGIN IMMEDIATE")
            for statement in _SCHEMA if _is_new(path, db) else ():
                db.execute(statement)


def _is_new(path: Path, db: sqlite3.Connection) -> bool:
    application, version, tables = db.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if (application, tables) == (0, 0):
        return True
    if application != APPLICATION_ID:
        raise StoreError(f"{path} is another program's database")
    if version != FORMAT_VERSION:
        raise StoreError(f"{path} has format {version}, and this release reads {FORMAT_VERSION}")
    return False


def _use_write_ahead_log(db: sqlite3.Connection, timeout: float) -> None:
    # SQLite does not wait by itself when two connections switch a new file at once.
    deadline = time.monotonic() + timeout
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not is_busy(error) or time.monotonic() > deadline:
                raise
        time.sleep(0.001)


def _find(db: sqlite3.Connection, key: Key) -> tuple[int, int] | None:
    """The segment's row id and its number of entries."""
    found: tuple[int, int] | None = db.execute(_FIND_LOG, key).fetchone()
    return found


def _add_log(db: sqlite3.Connection, key: Key) -> int | None:
    db.execute(_ADD_SESSION, (key.session,))
    return db.execute("INSERT INTO segments VALUES (NULL, ?, ?)", key).lastrowid
