"""Stores that go wrong when calls overlap or are cancelled, or on locks."""

import asyncio
import functools

from tests.broken.catalogue import broken
from tests.broken.flaws import FailsOnOverlap, KeepsTheLockWhenCancelled
from tests.correct.claude import MemoryStore

racy = functools.partial(broken, check="concurrency")


@racy("call-order")
class LetsSmallBatchesOvertake(MemoryStore):
    """Yields once for each entry before it joins the queue."""

    async def append(self, key, entries):
        entries = [self.accept(entry) for entry in entries]
        for _ in entries:
            await asyncio.sleep(0)
        await super().append(key, entries)


@racy("call-order")
class ConnectsOnTheFirstAppend(MemoryStore):
    """The first append stops to connect, and the second does not wait for it."""

    connected = False

    async def append(self, key, entries):
        if not self.connected:
            self.connected = True
            await asyncio.sleep(0)
        await super().append(key, entries)


@racy("linearizable")
class RewritesUnderItsOwnLock(MemoryStore):
    """Reads, adds and writes back under a lock that a second handle does not share."""

    @functools.cached_property
    def lock(self):
        return asyncio.Lock()

    def queue(self):
        return self.lock

    async def perform(self, action, *args):
        if action != self.add:
            return await super().perform(action, *args)
        before = self.read(name := self.name(args[0]))
        await asyncio.sleep(0)
        self.replace(name, before)
        return action(*args)


@racy("linearizable")
class FoldsOutsideTheLock(MemoryStore):
    """Reads the previous summary in one transaction and appends in the next."""

    async def append(self, key, entries):
        if entries := [self.accept(entry) for entry in entries]:
            previous = await self.run(super().previous_summary, key)
            await self.run(self.add_onto, previous, key, entries)

    def add_onto(self, previous, key, entries):
        self.previous_summary = lambda key: previous
        self.add(key, entries)


@racy("uuid-once", level="should")
class ChecksUuidsThenAppends(MemoryStore):
    """Looks for repeats in one transaction and appends in the next."""

    async def append(self, key, entries):
        if entries := [self.accept(entry) for entry in entries]:
            fresh = await self.run(lambda: list(self.unseen(key, entries)))
            await self.run(lambda: self.extend(self.name(key), [self.batch(key, fresh)]))


@racy("batch-is-contiguous", level="implied")
class LocksForEachEntry(MemoryStore):
    """Lets go of the lock between the entries of a batch."""

    async def append(self, key, entries):
        for entry in [self.accept(entry) for entry in entries]:
            await super().append(key, [entry])


@racy("overlap-is-no-error", level="implied")
class SharesOneTransaction(FailsOnOverlap, MemoryStore):
    """Begins a transaction on a connection that may already be in one."""


@racy("no-hang", tags=["hangs"])
class StaysLockedAfterACancel(KeepsTheLockWhenCancelled, MemoryStore):
    """Releases its lock on an `Exception`, which a cancellation is not."""


@broken("no-hang", tags=["hangs"])
class LocksTwiceToCascade(MemoryStore):
    """Deletes each subkey through its own `delete`, while it holds the lock."""

    async def delete(self, key):
        async with self.queue():
            for subpath in [] if "subpath" in key else self.subkeys(key):
                await self.delete(key | {"subpath": subpath})
            self.remove(key)
