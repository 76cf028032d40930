"""Sessions that go wrong when calls overlap or are cancelled, or on locks."""

import asyncio
import functools

from tests.broken.catalogue import broken
from tests.broken.flaws import FailsOnOverlap, KeepsTheLockWhenCancelled
from tests.correct.openai import MemorySession

racy = functools.partial(broken, check="concurrency")
_UNCOMMITTED = {}


@racy("linearizable")
class SelectsThenDeletes(MemorySession):
    """Two pops at once return the same item."""

    async def pop_item(self):
        if not (items := await self.get_items(1)):
            return None
        await super().pop_item()
        return items[0]


@racy("linearizable")
class RewritesUnderItsOwnLock(MemorySession):
    """Reads, adds and writes back under a lock that a second handle does not share."""

    @functools.cached_property
    def lock(self):
        return asyncio.Lock()

    def queue(self):
        return self.lock

    async def add_items(self, items):
        items = [self.accept(item) for item in items]
        async with self.lock:
            await self.perform(self.keep, self.items() + items)


@racy("linearizable")
class CountsThenReads(MemorySession):
    """Works out a limit's offset in one transaction and reads from it in the next."""

    async def get_items(self, limit=None):
        offset = 0 if limit is None else max(len(await super().get_items()) - limit, 0)
        return (await super().get_items())[offset:]


@racy("linearizable")
class PopsByClearingAndAdding(MemorySession):
    """Empties the session and then puts the rest back, so a cancelled pop loses it all."""

    async def pop_item(self):
        async with self.queue():
            items = self.items()
            await self.perform(self.clear)
            await self.perform(self.add, items[:-1])
        return items[-1] if items else None


@racy("linearizable")
class RetriesWhenCancelled(MemorySession):
    """Adds a batch again when cancelled, though it may have been stored already."""

    async def add_items(self, items):
        try:
            await super().add_items(items)
        except asyncio.CancelledError:
            await super().add_items(items)
            raise


@racy("batch-is-contiguous", level="implied")
class LocksForEachItem(MemorySession):
    """Lets go of the lock between the items of a batch."""

    async def add_items(self, items):
        for item in [self.accept(item) for item in items]:
            await super().add_items([item])


@racy("overlap-is-no-error", level="implied")
class SharesOneTransaction(FailsOnOverlap, MemorySession):
    """Begins a transaction on a connection that may already be in one."""


@racy("shows-in-order", level="implied")
class NumbersRowsBeforeTheCommit(MemorySession):
    """An item has its place before it can be seen, so a later one may be seen first."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.uncommitted = _UNCOMMITTED.setdefault((directory, session_id), [])

    async def add_items(self, items):
        items = [self.accept(item) for item in items]
        places = range(start := len(self.items()), start + len(items))
        self.add(items)
        self.uncommitted.append(places)
        try:
            for _ in range(4 if len(self.uncommitted) == 1 else 1):  # commits differ in length
                await asyncio.sleep(0)
        finally:
            self.uncommitted.remove(places)

    async def get_items(self, limit=None):
        await asyncio.sleep(0)
        items = [item for place, item in enumerate(self.items()) if not self.is_hidden(place)]
        return items if limit is None else self.newest(items, limit)

    def is_hidden(self, place):
        return any(place in places for places in self.uncommitted)

    async def run(self, action):
        while self.uncommitted:
            await asyncio.sleep(0)
        return action()


@racy("linearizable", tags=["core"])
class ReadsUpToTheFirstGap(NumbersRowsBeforeTheCommit):
    """Hides all that follows an uncommitted item, even what it has acknowledged."""

    def is_hidden(self, place):
        return any(place >= places.start for places in self.uncommitted)


@racy("no-hang", tags=["hangs"])
class StaysLockedAfterACancel(KeepsTheLockWhenCancelled, MemorySession):
    """Releases its lock on an `Exception`, which a cancellation is not."""


@broken("no-hang", tags=["hangs"])
class StaysLockedAfterAnEmptyPop(MemorySession):
    """Returns early from a pop that finds nothing, with the lock still held."""

    async def pop_item(self):
        self.held = self.queue()
        await self.held.acquire()
        if (item := self.pop()) is not None:
            self.held.release()
        return item
