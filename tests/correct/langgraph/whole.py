"""A sync saver that keeps whole checkpoints in SQLite."""

import sqlite3
from contextlib import closing, contextmanager

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)

TABLES = [
    (
        "checkpoints (thread TEXT, ns TEXT, id TEXT, parent TEXT, kind TEXT, body BLOB,"
        " meta_kind TEXT, meta BLOB, PRIMARY KEY (thread, ns, id))"
    ),
    (
        "writes (thread TEXT, ns TEXT, id TEXT, task TEXT, idx INTEGER, path TEXT, channel TEXT,"
        " kind TEXT, body BLOB, PRIMARY KEY (thread, ns, id, task, idx))"
    ),
]
AT_CHECKPOINT = "thread = ? AND ns = ? AND id = ?"


def address(config):
    values = config["configurable"]
    return str(values["thread_id"]), values.get("checkpoint_ns", ""), get_checkpoint_id(config)


def config_for(thread, ns, checkpoint_id):
    values = {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
    return {"configurable": values}


class WholeSaver(BaseCheckpointSaver):
    """A row holds a whole checkpoint, versions are counters, a call is a transaction."""

    def __init__(self, directory):
        super().__init__()
        directory.mkdir(parents=True, exist_ok=True)
        self.path = directory / "whole.sqlite"
        with self.transaction() as db:
            for table in TABLES:
                db.execute(f"CREATE TABLE IF NOT EXISTS {table}")

    @contextmanager
    def transaction(self, mode="IMMEDIATE"):
        with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute(f"BEGIN {mode}")
            yield db
            db.execute("COMMIT")

    def load(self, db, row):
        thread, ns, checkpoint_id, parent, kind, body, meta_kind, meta = row
        writes = db.execute(
            f"SELECT task, channel, kind, body FROM writes WHERE {AT_CHECKPOINT}"
            " ORDER BY path, task, idx",
            (thread, ns, checkpoint_id),
        )
        return CheckpointTuple(
            config_for(thread, ns, checkpoint_id),
            self.serde.loads_typed((kind, body)),
            self.serde.loads_typed((meta_kind, meta)),
            config_for(thread, ns, parent) if parent else None,
            [(task, name, self.serde.loads_typed((k, b))) for task, name, k, b in writes],
        )

    def select(self, thread, ns, checkpoint_id, before=None, wanted=None, limit=None):
        """Matching checkpoints, newest first. None leaves a condition out."""
        tests = {"thread = ?": thread, "ns = ?": ns, "id = ?": checkpoint_id, "id < ?": before}
        tests = {test: value for test, value in tests.items() if value is not None}
        query = f"SELECT * FROM checkpoints WHERE {' AND '.join(tests) or 1} ORDER BY id DESC"
        found = []
        with self.transaction("DEFERRED") as db, closing(db.cursor()) as cursor:
            for row in cursor.execute(query, [*tests.values()]):
                if limit is not None and len(found) >= limit:
                    break
                metadata = self.serde.loads_typed(row[-2:])
                if all(metadata.get(key) == value for key, value in (wanted or {}).items()):
                    found.append(self.load(db, row))
        return found

    def get_tuple(self, config):
        thread, ns, checkpoint_id = address(config)
        found = self.select(thread, ns, checkpoint_id or None, limit=1)
        return found[0] if found else None

    def list(self, config, *, filter=None, before=None, limit=None):
        values = (config or {}).get("configurable", {})
        yield from self.select(
            str(values["thread_id"]) if "thread_id" in values else None,
            values.get("checkpoint_ns"),
            values.get("checkpoint_id") or None,
            get_checkpoint_id(before) if before else None,
            filter,
            limit,
        )

    def put(self, config, checkpoint, metadata, new_versions):
        thread, ns, parent = address(config)
        body = self.serde.dumps_typed(checkpoint)
        meta = self.serde.dumps_typed(get_checkpoint_metadata(config, metadata))
        with self.transaction() as db:
            db.execute(
                "INSERT OR REPLACE INTO checkpoints VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                (thread, ns, checkpoint["id"], parent, *body, *meta),
            )
        return config_for(thread, ns, checkpoint["id"])

    def on_repeat(self, index):
        return "REPLACE" if index < 0 else "IGNORE"

    def put_writes(self, config, writes, task_id, task_path=""):
        with self.transaction() as db:
            for position, (channel, value) in enumerate(writes):
                index = WRITES_IDX_MAP.get(channel, position)
                body = self.serde.dumps_typed(value)
                db.execute(
                    f"INSERT OR {self.on_repeat(index)} INTO writes"
                    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    (*address(config), task_id, index, task_path, channel, *body),
                )

    def delete_thread(self, thread_id):
        with self.transaction() as db:
            for table in ("checkpoints", "writes"):
                db.execute(f"DELETE FROM {table} WHERE thread = ?", (str(thread_id),))
