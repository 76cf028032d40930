"""Each has one bug."""

import asyncio
import fnmatch
import functools

from tests.broken.catalogue import broken
from tests.correct.strands import Storage

minimum = functools.partial(broken, tags=["minimum"])
#: By directory, the writes that are under way.
PENDING = {}


@minimum("write-read")
class KeepsBytesAsText(Storage):
    """Replaces what is not UTF-8."""

    async def write(self, key, data):
        await super().write(key, data.decode(errors="replace").encode())


@minimum("write-read")
class TakesEmptyForMissing(Storage):
    """Reads no bytes as None."""

    async def read(self, key):
        return await super().read(key) or None


@minimum("write-read")
class NeverOverwrites(Storage):
    """Inserts, and ignores a conflict."""

    async def write(self, key, data):
        self.table.extend(key, [data.hex()])


@minimum("delete")
class DeletesByEmptying(Storage):
    """Leaves an empty value behind."""

    async def delete(self, key):
        await self.write(key, b"")


@minimum("keys-are-separate")
class DeletesWhatIsBelow(Storage):
    """Deletes a key as if it were a folder."""

    async def delete(self, key):
        for doomed in [key, *await self.list(f"{key}/")]:
            await super().delete(doomed)


@minimum("list")
class ListsByPattern(Storage):
    """Takes the prefix for a pattern."""

    async def list(self, query):
        return fnmatch.filter(await super().list(""), f"{query}*")


@minimum("list")
class SortsWithoutCase(Storage):
    """Sorts as a database's collation would."""

    async def list(self, query):
        return sorted(await super().list(query), key=str.lower)


@minimum("no-unexpected-error")
class KeepsItsFirstLoop(Storage):
    """Connects on first use, and its connection works only while that call's event loop does."""

    loop = None

    async def write(self, key, data):
        self.loop = self.loop or asyncio.get_running_loop()
        self.loop.call_soon_threadsafe(lambda: None)
        await super().write(key, data)


@minimum("any-event-loop")
class WritesInTheBackground(Storage):
    """Leaves a write to a task that other calls wait for, and that a closing loop cancels."""

    def __init__(self, directory):
        super().__init__(directory)
        self.tasks = PENDING.setdefault(directory, [])

    async def write(self, key, data):
        async def later():
            await asyncio.sleep(0.001)
            await Storage.write(self, key, data)

        await self.settled()
        self.tasks.append(asyncio.create_task(later()))

    async def settled(self):
        while not all(task.done() for task in self.tasks):
            await asyncio.sleep(0.001)

    async def read(self, key):
        await self.settled()
        return await super().read(key)

    async def delete(self, key):
        await self.settled()
        await super().delete(key)

    async def list(self, query):
        await self.settled()
        return await super().list(query)
