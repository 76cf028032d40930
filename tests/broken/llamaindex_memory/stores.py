"""Each has one bug."""

import functools

from tests.broken.catalogue import broken
from tests.correct.llamaindex_memory import ACTIVE, MemoryStore

minimum = functools.partial(broken, tags=["minimum"])


@minimum("add-get")
class ReadsOnePage(MemoryStore):
    """Gives the first hundred messages."""

    async def get_messages(self, key, status=ACTIVE, limit=None, offset=None):
        return await super().get_messages(key, status, limit or 100, offset)


@minimum("messages-unaltered")
class DropsImages(MemoryStore):
    """Keeps an image's address, but not its bytes."""

    def dumped(self, message):
        row = super().dumped(message)
        return row | {"blocks": [b | {"image": None} if "image" in b else b for b in row["blocks"]]}


@minimum("count")
class CountsTheArchiveAsActive(MemoryStore):
    """Counts all of a key's messages, whatever status it is asked for."""

    async def count_messages(self, key, status=ACTIVE):
        return await super().count_messages(key, None)


@minimum("archive")
class ArchivesTheNewest(MemoryStore):
    """Sorts the other way when it picks what to archive."""

    async def archive_oldest_messages(self, key, n):
        with self.changing(key) as held:
            held["active"] = held["active"][-n:] + held["active"][:-n]
        return await super().archive_oldest_messages(key, n)


@minimum("set")
class SetsByAdding(MemoryStore):
    """Keeps the messages that it was to replace."""

    set_messages = MemoryStore.add_messages


@minimum("delete-messages")
class DeletesTheArchiveToo(MemoryStore):
    """Deletes all of a key's messages, whatever status it is given."""

    async def delete_messages(self, key, status=None):
        await super().delete_messages(key)


@minimum("keys-are-separate")
class DeletesByPrefix(MemoryStore):
    """Deleting `s1` also deletes `s10`."""

    async def delete_messages(self, key, status=None):
        for other in await self.get_keys():
            if other.startswith(key):
                await super().delete_messages(other, status)


@minimum("get-keys")
class ListsOnlyActiveKeys(MemoryStore):
    """Leaves out a key whose messages are all archived."""

    async def get_keys(self):
        return [key for key in await super().get_keys() if await self.count_messages(key)]
