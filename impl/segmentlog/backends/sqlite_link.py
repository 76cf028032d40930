"""A connection to SQLite that is never open during a fork, and that reads a read-only file."""

import contextlib
import os
import sqlite3
import threading
import weakref
from collections.abc import Callable, Iterator
from pathlib import Path

from segmentlog.errors import StoreError
from segmentlog.forks import release_if_held


class Database:
    """Threads may share it. `prepare` gets each new connection, and whether that can write."""

    def __init__(
        self, path: Path, timeout: float, prepare: Callable[[sqlite3.Connection, bool], None]
    ) -> None:
        self._path, self._timeout, self._prepare = path, timeout, prepare
        self._lock = threading.RLock()
        self._connection: sqlite3.Connection | None = None
        self._process = os.getpid()
        with _joining:
            for other in _databases:
                if other._path == path:
                    other._refuse_if_inherited()
            _databases.add(self)

    @contextlib.contextmanager
    def transaction(self, mode: str = "DEFERRED") -> Iterator[sqlite3.Connection]:
        """SQLite's errors become `OSError`s, as a failing disk's are."""
        self._refuse_if_inherited()
        with self._lock:
            try:
                with self._connected() as db, db:  # commits, or rolls back
                    db.execute(f"BEGIN {mode}")
                    yield db
            except sqlite3.DatabaseError as error:
                kind = TimeoutError if is_busy(error) else OSError
                raise kind(f"{self._path}: {error}") from error

    def close(self) -> None:
        with self._lock:
            if self._connection is not None and self._process == os.getpid():
                self._connection.close()
                self._connection = None

    # A connection is in a reference cycle, so it could otherwise stay open until a later fork.
    __del__ = close

    @contextlib.contextmanager
    def _connected(self) -> Iterator[sqlite3.Connection]:
        if self._connection is None:
            if _is_read_only(self._path):
                with self._reading() as db:
                    yield db
                return
            self._connection, self._process = self._connect("mode=rwc"), os.getpid()
        yield self._connection

    @contextlib.contextmanager
    def _reading(self) -> Iterator[sqlite3.Connection]:
        """For one transaction, since a writer with other rights may come and go."""
        has_log, has_index = (
            os.path.exists(f"{self._path.resolve()}-{end}") for end in ("wal", "shm")
        )
        if has_log and has_index:
            with contextlib.closing(self._connect("mode=ro")) as db:
                yield db
            return
        # SQLite would have to create those files to take its locks, so we read without locks.
        before = _stamp(self._path)
        unlocked = "mode=ro&vfs=unix-none" if has_log else "mode=ro&immutable=1"
        with contextlib.closing(self._connect(unlocked)) as db:
            yield db
        if _stamp(self._path) != before:
            raise OSError(f"{self._path}: a writer changed it while it was read; try again")

    def _connect(self, options: str) -> sqlite3.Connection:
        db = sqlite3.connect(
            f"{self._path.as_uri()}?{options}",
            uri=True,
            timeout=self._timeout,
            isolation_level=None,
            check_same_thread=False,
        )
        try:
            if "unix-none" in options:
                db.execute("PRAGMA locking_mode = EXCLUSIVE")  # keeps the log's index in memory
            self._prepare(db, options == "mode=rwc")
        except BaseException:
            db.close()
            raise
        return db

    def _refuse_if_inherited(self) -> None:
        if self._connection is not None and self._process != os.getpid():
            raise StoreError(
                f"{self._path} was open during a fork that bypassed Python's os.fork,"
                " so this process cannot lock it: close the store before forking"
            )


def is_busy(error: sqlite3.DatabaseError) -> bool:
    return getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")


def _is_read_only(path: Path) -> bool:
    """False for a missing file. To write, SQLite needs to create files beside it as well."""
    places = (path, path.resolve().parent)
    return path.is_file() and not all(os.access(p, os.W_OK, effective_ids=True) for p in places)


def _stamp(path: Path) -> tuple[int, int, int]:
    status = path.stat()
    return status.st_ino, status.st_size, status.st_mtime_ns


# SQLite keeps one record of a file's locks for the whole process. A child inherits that record but
# not the locks, so even a connection that it opens itself would write to a log which the parent
# deletes on closing. Hence every connection is closed for a fork, and opened again on its next use.
_databases: "weakref.WeakSet[Database]" = weakref.WeakSet()
_joining = threading.RLock()
_held_for_fork = contextlib.ExitStack()


def _close_all() -> None:
    _joining.acquire()
    for database in list(_databases):
        _held_for_fork.enter_context(database._lock)
        database.close()


def _resume() -> None:
    _held_for_fork.close()
    release_if_held(_joining)


os.register_at_fork(before=_close_all, after_in_parent=_resume, after_in_child=_resume)
