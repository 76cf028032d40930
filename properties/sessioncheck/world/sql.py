"""Makes each SQLite statement outside a transaction a scheduling point.

Inside a transaction a task holds SQLite's own locks, which the scheduler cannot see.
"""

import sqlite3
from typing import Any

from sessioncheck.world import locks, whereabouts

_real_connect = sqlite3.connect


def _before(connection: sqlite3.Connection, sql: object) -> None:
    if locks.is_gated() and not connection.in_transaction:
        whereabouts.note_statement(str(sql))
        verb = "".join(str(sql).split()[:1]).upper()
        if verb not in ("PRAGMA", "CREATE"):
            locks.pause(locks.POINT, verb)


class _Cursor(sqlite3.Cursor):
    def execute(self, sql: Any, *arguments: Any) -> Any:
        _before(self.connection, sql)
        return super().execute(sql, *arguments)

    def executemany(self, sql: Any, *arguments: Any) -> Any:
        _before(self.connection, sql)
        return super().executemany(sql, *arguments)


class _Connection(sqlite3.Connection):
    def cursor(self, factory: Any = _Cursor) -> Any:
        return super().cursor(factory)

    def execute(self, sql: Any, *arguments: Any) -> Any:
        return self.cursor().execute(sql, *arguments)

    def executemany(self, sql: Any, *arguments: Any) -> Any:
        return self.cursor().executemany(sql, *arguments)


def _connect(*arguments: Any, **options: Any) -> Any:
    if len(arguments) <= 5:  # the sixth is the factory
        options.setdefault("factory", _Connection)
    connection = _real_connect(*arguments, **options)
    if whereabouts.is_active():
        connection.set_trace_callback(whereabouts.note_statement)
    return connection


REPLACEMENTS: dict[Any, Any] = {_real_connect: _connect}
