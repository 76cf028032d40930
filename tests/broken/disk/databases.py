"""SQLite stores that go wrong when the disk fails or the process dies."""

import contextlib
import sqlite3

from tests.broken.catalogue import broken
from tests.disk.stores import InThreads, Sqlite


@broken("errors-surface", check="faults")
class LogsAFailedCommit(Sqlite):
    """Carries on when an insert fails."""

    async def add_items(self, items):
        with contextlib.suppress(sqlite3.OperationalError):
            await super().add_items(items)


@broken("errors-surface", check="faults", tags=["faults"])
class TakesABadReadForEmpty(Sqlite):
    """Gives no items when the database cannot be read."""

    journal = "TRUNCATE"

    async def get_items(self, limit=None):
        try:
            return await super().get_items(limit)
        except sqlite3.DatabaseError:
            return []


@broken("recovers-from-fault", check="faults", tags=["faults"])
class KeepsTheLockAfterAFailure(InThreads):
    """Refuses every call once one has failed."""

    is_busy = False

    async def run(self, method, *arguments):
        if self.is_busy:
            raise RuntimeError("another call is in progress")
        self.is_busy = True
        result = await Sqlite.run(self, method, *arguments)
        self.is_busy = False
        return result


@broken("batch-is-whole", check="crash", level="implied", tags=["kill"])
class CommitsEachItem(Sqlite):
    """A crash can leave a part of a batch."""

    async def add_items(self, items):
        for item in items:
            await super().add_items([item])


@broken("survives-kill", check="crash", tags=["kill"])
class RemovesTheJournal(Sqlite):
    """Takes the journal that a crash has left for litter."""

    journal, synchronous = "DELETE", "EXTRA"

    def __init__(self, directory, session_id):
        (directory / "db-journal").unlink(missing_ok=True)
        super().__init__(directory, session_id)
