"""Each has one bug."""

import fnmatch
import functools

from tests.broken.catalogue import broken
from tests.correct.strands import Storage

minimum = functools.partial(broken, tags=["minimum"])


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
