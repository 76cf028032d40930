"""Faults of an async saver with a blob for each version of a channel."""

import asyncio
import secrets

from tests.broken.catalogue import broken
from tests.correct.langgraph.blobs import NO_VALUE, BlobSaver, count_of


@broken("forks-are-separate")
class CounterVersions(BlobSaver):
    """Versions are plain counters, so a fork reads the blobs of its older sibling."""

    def get_next_version(self, current, channel=None):
        return count_of(current) + 1


@broken("channel-versions")
class UnpaddedVersions(BlobSaver):
    """Version strings are not padded, so the tenth sorts below the ninth."""

    def get_next_version(self, current, channel=None):
        return f"{count_of(current) + 1}.{secrets.token_hex(8)}"


@broken("channel-values")
class EmptiedChannelReturns(BlobSaver):
    """A version without a value falls back to an older blob, so an emptied channel comes back."""

    def read_blob(self, db, thread, ns, channel, version):
        return db.execute(
            "SELECT kind, body FROM blobs WHERE thread = ? AND ns = ? AND channel = ?"
            " AND version <= ? AND kind != ? ORDER BY version DESC LIMIT 1",
            (thread, ns, channel, str(version), NO_VALUE[0]),
        ).fetchone()


@broken("channel-values")
class InheritsOneGeneration(BlobSaver):
    """Only channels changed by a checkpoint or its parent are read, so older ones vanish."""

    def read_values(self, db, thread, ns, parent, head):
        query = "SELECT kind, body FROM heads WHERE thread = ? AND ns = ? AND id = ?"
        row = db.execute(query, (thread, ns, parent)).fetchone()
        recent = head["changed"] + (self.serde.loads_typed(row)["changed"] if row else [])
        values = super().read_values(db, thread, ns, parent, head)
        return {channel: value for channel, value in values.items() if channel in recent}


@broken("linearizable", check="concurrency")
class HeadBeforeBlobs(BlobSaver):
    """A checkpoint is committed before its blobs, so a reader or crash finds it without values."""

    async def store(self, head_row, blob_rows):
        await asyncio.to_thread(self.commit, [head_row])
        await asyncio.to_thread(self.commit, blob_rows)


@broken("delete-thread")
class DeleteLeavesWrites(BlobSaver):
    """Deleting a thread leaves its pending writes, which return if a checkpoint is put again."""

    thread_tables = ("heads", "blobs")


@broken("list")
class FirstPageOnly(BlobSaver):
    """A listing without a limit stops after 100 checkpoints."""

    def alist(self, config, *, filter=None, before=None, limit=None):
        limit = 100 if limit is None else limit
        return super().alist(config, filter=filter, before=before, limit=limit)


@broken("channel-values")
class LargeValueSkipped(BlobSaver):
    """A channel value of more than 400 KB is silently stored as no value."""

    def encode_blob(self, value):
        kind, body = super().encode_blob(value)
        return (kind, body) if len(body) <= 400_000 else NO_VALUE
