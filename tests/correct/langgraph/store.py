"""A sync and async `BaseStore` in SQLite."""

import asyncio
import json
import operator
import sqlite3
from contextlib import closing, contextmanager
from datetime import UTC, datetime

from langgraph.store.base import (
    BaseStore,
    GetOp,
    Item,
    ListNamespacesOp,
    PutOp,
    SearchItem,
    SearchOp,
)

ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def place(op):
    return json.dumps(op.namespace), json.dumps(op.key)


def page(found, op):
    return found[op.offset : op.offset + op.limit]


def item_of(row, kind=Item):
    namespace, key, value, created, updated = row
    return kind(
        namespace=tuple(json.loads(namespace)),
        key=json.loads(key),
        value=json.loads(value),
        created_at=datetime.fromisoformat(created),
        updated_at=datetime.fromisoformat(updated),
    )


def fits(namespace, condition):
    size = len(condition.path)
    if len(namespace) < size:
        return False
    start = 0 if condition.match_type == "prefix" else len(namespace) - size
    labels = namespace[start : start + size]
    return all(want in ("*", label) for want, label in zip(condition.path, labels, strict=True))


class TableStore(BaseStore):
    """A batch runs in order in one transaction. It has no vector index and no TTL."""

    def __init__(self, directory):
        directory.mkdir(parents=True, exist_ok=True)
        self.path = directory / "store.sqlite"
        with self.transaction() as db:
            db.execute(
                "CREATE TABLE IF NOT EXISTS items (namespace TEXT, key TEXT, value TEXT,"
                " created TEXT, updated TEXT, PRIMARY KEY (namespace, key))"
            )

    @contextmanager
    def transaction(self):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE")
            yield db
            db.execute("COMMIT")

    def batch(self, ops):
        handlers = {
            GetOp: self.run_get,
            PutOp: self.run_put,
            SearchOp: self.run_search,
            ListNamespacesOp: self.run_list,
        }
        with self.transaction() as db:
            return [handlers[type(op)](db, op) for op in ops]

    async def abatch(self, ops):
        return await asyncio.to_thread(self.batch, list(ops))

    def run_get(self, db, op):
        query = "SELECT * FROM items WHERE namespace = ? AND key = ?"
        row = db.execute(query, place(op)).fetchone()
        return None if row is None else item_of(row)

    def run_put(self, db, op):
        if op.value is None:
            db.execute("DELETE FROM items WHERE namespace = ? AND key = ?", place(op))
            return
        now = datetime.now(UTC).isoformat()
        db.execute(
            "INSERT INTO items VALUES (?, ?, ?, ?, ?) ON CONFLICT (namespace, key)"
            " DO UPDATE SET value = excluded.value, updated = max(updated, excluded.updated)",
            (*place(op), json.dumps(dict(op.value)), now, now),
        )

    def is_under(self, namespace, prefix):
        return namespace[: len(prefix)] == tuple(prefix)

    def compare(self, name, value, bound):
        if name in ("$eq", "$ne"):
            return (value == bound) == (name == "$eq")
        try:
            return ORDERINGS[name](value, bound)
        except TypeError:
            return False

    def matches(self, value, wanted):
        if not isinstance(wanted, dict):
            return value == wanted
        if any(name.startswith("$") for name in wanted):
            return all(self.compare(name, value, bound) for name, bound in wanted.items())
        return isinstance(value, dict) and all(
            self.matches(value.get(field), inner) for field, inner in wanted.items()
        )

    def run_search(self, db, op):
        rows = db.execute("SELECT * FROM items ORDER BY updated DESC, namespace, key").fetchall()
        found = [
            item
            for item in (item_of(row, SearchItem) for row in rows)
            if self.is_under(item.namespace, op.namespace_prefix)
            and self.matches(item.value, op.filter or {})
        ]
        return page(found, op)

    def namespaces(self, db, op):
        rows = db.execute("SELECT DISTINCT namespace FROM items")
        names = sorted(tuple(json.loads(text)) for (text,) in rows)
        return [name for name in names if all(fits(name, c) for c in op.match_conditions or ())]

    def run_list(self, db, op):
        return page(sorted({name[: op.max_depth] for name in self.namespaces(db, op)}), op)
