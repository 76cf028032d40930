"""An async saver with a blob for each version of a channel."""

import asyncio
import secrets
import sqlite3
from contextlib import closing

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)

TABLES = [
    (
        "heads (thread TEXT, ns TEXT, id TEXT, parent TEXT, kind TEXT, body BLOB,"
        " PRIMARY KEY (thread, ns, id))"
    ),
    (
        "blobs (thread TEXT, ns TEXT, channel TEXT, version TEXT, kind TEXT, body BLOB,"
        " PRIMARY KEY (thread, ns, channel, version))"
    ),
    (
        "writes (thread TEXT, ns TEXT, id TEXT, task TEXT, idx INTEGER, path TEXT, channel TEXT,"
        " kind TEXT, body BLOB, PRIMARY KEY (thread, ns, id, task, idx))"
    ),
]
NO_VALUE = ("no value", b"")


def address(config):
    values = config["configurable"]
    return str(values["thread_id"]), values.get("checkpoint_ns", ""), get_checkpoint_id(config)


def config_for(thread, ns, checkpoint_id):
    values = {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
    return {"configurable": values}


def count_of(version):
    return 0 if version is None else int(str(version).partition(".")[0])


class BlobSaver(BaseCheckpointSaver):
    """A put stores only new channel versions; a random suffix keeps forks apart."""

    thread_tables = ("heads", "blobs", "writes")

    def __init__(self, directory):
        super().__init__()
        directory.mkdir(parents=True, exist_ok=True)
        self.path = directory / "blobs.sqlite"
        self.commit([(f"CREATE TABLE IF NOT EXISTS {table}", ()) for table in TABLES])

    def connect(self):
        return closing(sqlite3.connect(self.path, timeout=60, isolation_level=None))

    def commit(self, statements):
        with self.connect() as db:
            db.execute("PRAGMA synchronous = EXTRA")
            db.execute("BEGIN IMMEDIATE")
            for statement, values in statements:
                db.execute(statement, values)
            db.execute("COMMIT")

    def get_next_version(self, current, channel=None):
        return f"{count_of(current) + 1:020}.{secrets.token_hex(8)}"

    def read_blob(self, db, thread, ns, channel, version):
        return db.execute(
            "SELECT kind, body FROM blobs"
            " WHERE thread = ? AND ns = ? AND channel = ? AND version = ?",
            (thread, ns, channel, str(version)),
        ).fetchone()

    def read_values(self, db, thread, ns, parent, head):
        values = {}
        for channel, version in head["checkpoint"]["channel_versions"].items():
            blob = self.read_blob(db, thread, ns, channel, version)
            if blob not in (None, NO_VALUE):
                values[channel] = self.serde.loads_typed(blob)
        return values

    def load(self, db, thread, ns, checkpoint_id, parent, head):
        checkpoint = head["checkpoint"]
        checkpoint["channel_values"].update(self.read_values(db, thread, ns, parent, head))
        writes = db.execute(
            "SELECT task, channel, kind, body FROM writes"
            " WHERE thread = ? AND ns = ? AND id = ? ORDER BY path, task, idx",
            (thread, ns, checkpoint_id),
        )
        return CheckpointTuple(
            config_for(thread, ns, checkpoint_id),
            checkpoint,
            head["metadata"],
            config_for(thread, ns, parent) if parent else None,
            [(task, name, self.serde.loads_typed((k, b))) for task, name, k, b in writes],
        )

    def select(self, thread, ns, checkpoint_id, before=None, wanted=None, limit=None):
        """Matching checkpoints, newest first. None leaves a condition out."""
        tests = {"thread = ?": thread, "ns = ?": ns, "id = ?": checkpoint_id, "id < ?": before}
        tests = {test: value for test, value in tests.items() if value is not None}
        query = f"SELECT * FROM heads WHERE {' AND '.join(tests) or 1} ORDER BY id DESC"
        found = []
        with self.connect() as db, closing(db.cursor()) as cursor:
            db.execute("BEGIN")
            for *place, kind, body in cursor.execute(query, [*tests.values()]):
                if limit is not None and len(found) >= limit:
                    break
                head = self.serde.loads_typed((kind, body))
                if all(head["metadata"].get(key) == v for key, v in (wanted or {}).items()):
                    found.append(self.load(db, *place, head))
        return found

    async def aget_tuple(self, config):
        thread, ns, checkpoint_id = address(config)
        found = await asyncio.to_thread(self.select, thread, ns, checkpoint_id or None, limit=1)
        return found[0] if found else None

    async def alist(self, config, *, filter=None, before=None, limit=None):
        values = (config or {}).get("configurable", {})
        for saved in await asyncio.to_thread(
            self.select,
            str(values["thread_id"]) if "thread_id" in values else None,
            values.get("checkpoint_ns"),
            values.get("checkpoint_id") or None,
            get_checkpoint_id(before) if before else None,
            filter,
            limit,
        ):
            yield saved

    def encode_blob(self, value):
        return self.serde.dumps_typed(value)

    async def store(self, head_row, blob_rows):
        await asyncio.to_thread(self.commit, [*blob_rows, head_row])

    async def aput(self, config, checkpoint, metadata, new_versions):
        thread, ns, parent = address(config)
        values = checkpoint["channel_values"]
        blob_rows = []
        for channel, version in new_versions.items():
            blob = self.encode_blob(values[channel]) if channel in values else NO_VALUE
            row = (thread, ns, channel, str(version), *blob)
            blob_rows.append(("INSERT OR IGNORE INTO blobs VALUES (?, ?, ?, ?, ?, ?)", row))
        unversioned = {k: v for k, v in values.items() if k not in checkpoint["channel_versions"]}
        head = {
            "checkpoint": {**checkpoint, "channel_values": unversioned},
            "metadata": get_checkpoint_metadata(config, metadata),
            "changed": [*new_versions],
        }
        row = (thread, ns, checkpoint["id"], parent, *self.serde.dumps_typed(head))
        await self.store(("INSERT OR REPLACE INTO heads VALUES (?, ?, ?, ?, ?, ?)", row), blob_rows)
        return config_for(thread, ns, checkpoint["id"])

    async def aput_writes(self, config, writes, task_id, task_path=""):
        statements = []
        for position, (channel, value) in enumerate(writes):
            index = WRITES_IDX_MAP.get(channel, position)
            verb = "REPLACE" if index < 0 else "INSERT OR IGNORE"
            body = self.serde.dumps_typed(value)
            row = (*address(config), task_id, index, task_path, channel, *body)
            statements.append((f"{verb} INTO writes VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", row))
        await asyncio.to_thread(self.commit, statements)

    async def adelete_thread(self, thread_id):
        statements = [
            (f"DELETE FROM {table} WHERE thread = ?", (str(thread_id),))
            for table in self.thread_tables
        ]
        await asyncio.to_thread(self.commit, statements)
