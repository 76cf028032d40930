"""Stores that lose, double, reorder or alter entries."""

import json
import unicodedata

from tests.broken.catalogue import broken
from tests.broken.flaws import as_in_jsonb
from tests.correct.claude import CachedStore, FileStore, MemoryStore, WriteOnceStore
from tests.correct.storage import copied, rewritten


@broken("entries-unaltered")
class NormalisesText(MemoryStore):
    """Composes accents, as a column with a Unicode collation might."""

    def accept(self, entry):
        return rewritten(copied(entry), str, lambda text: unicodedata.normalize("NFC", text))


@broken("entries-unaltered")
class StripsNul(MemoryStore):
    """Removes NUL from strings, because JSONB refuses it."""

    def accept(self, entry):
        return rewritten(copied(entry), str, lambda text: text.replace("\0", ""))


@broken("entries-unaltered")
class RoundsLargeIntegers(MemoryStore):
    """Passes integers through a double."""

    def accept(self, entry):
        return rewritten(copied(entry), int, lambda number: int(float(number)))


@broken("entries-unaltered")
class DropsANullParent(MemoryStore):
    """Keeps `parentUuid` in a column, and leaves the field out when that is NULL."""

    def accept(self, entry):
        return dict(pair for pair in copied(entry).items() if pair != ("parentUuid", None))


@broken("entries-unaltered")
class ConfusesEmptyContainers(MemoryStore):
    """Turns an empty list into an empty object, as Lua's cjson does."""

    def accept(self, entry):
        return rewritten(copied(entry), list, lambda parts: parts or {})


@broken("entries-unaltered")
class EscapesDottedFields(MemoryStore):
    """Replaces the dots in field names for a document database, and never puts them back."""

    def accept(self, entry):
        def escaped(fields):
            return {name.replace(".", "_"): value for name, value in fields.items()}

        return rewritten(copied(entry), dict, escaped)


@broken("entries-unaltered")
class RespellsTimestamps(MemoryStore):
    """Keeps `timestamp` in a time column, which gives it back with an offset for the Z."""

    def accept(self, entry):
        entry = copied(entry)
        if isinstance(entry.get("timestamp"), str):
            entry["timestamp"] = entry["timestamp"].replace("Z", "+00:00")
        return entry


@broken("entries-unaltered")
class CutsLongText(MemoryStore):
    """Cuts strings at the size of a TEXT column."""

    def accept(self, entry):
        return rewritten(copied(entry), str, lambda text: text[:65_535])


@broken("append-load", tags=["minimum"])
class SortsByTimestamp(MemoryStore):
    """Loads entries in the order of their own timestamps, when all have one."""

    def entries(self, key):
        entries = super().entries(key)
        if all("timestamp" in entry for entry in entries):
            entries.sort(key=lambda entry: str(entry["timestamp"]))
        return entries


@broken("append-load")
class SortsPartsAsText(WriteOnceStore):
    """Reads part 10 before part 2."""

    def parts(self, name):
        return sorted(super().parts(name))


@broken("append-load")
class LoadsOnePage(MemoryStore):
    """Never asks for the page after the first thousand entries."""

    def entries(self, key):
        return super().entries(key)[:1000]


@broken("append-load")
class LosesAnEntryBetweenChunks(MemoryStore):
    """Writes a batch in chunks of 25, but steps by 26."""

    def add(self, key, entries):
        for start in range(0, len(entries), 26):
            super().add(key, entries[start : start + 25])


@broken("append-load")
class DeduplicatesByContent(MemoryStore):
    """Takes an entry without a uuid for a repeat if an equal one is stored."""

    def identity(self, entry):
        return super().identity(entry) or json.dumps(entry, sort_keys=True)


@broken("delete")
class RemembersDeletedUuids(MemoryStore):
    """Leaves its index of uuids behind on delete, so a session cannot be imported again."""

    def __init__(self, directory):
        super().__init__(directory)
        self.index = {}

    def known(self, key):
        seen = self.index.setdefault((self.name(key), key.get("subpath")), set())
        seen |= super().known(key)
        return seen


@broken("append-load")
class CachesAMiss(CachedStore):
    """Remembers that a load found nothing, even once another handle has written there."""

    missing = None

    async def load(self, key):
        if key != self.missing and (entries := await super().load(key)):
            return entries
        self.missing = dict(key)
        return None

    async def append(self, key, entries):
        self.missing = None
        await super().append(key, entries)


@broken("unwritten-is-none")
class LoadsNothingForAnUnknownSubkey(FileStore):
    """Gives an empty list for an unwritten key if the session's file is there."""

    async def load(self, key):
        return await super().load(key) or ([] if self.read(self.name(key)) else None)


@broken("uuid-once", level="should")
class KeepsRepeatsWithinABatch(MemoryStore):
    """Compares uuids with what is stored, but not with the rest of the batch."""

    def unseen(self, key, entries):
        known = self.known(key) - {None}
        return [entry for entry in entries if self.identity(entry) not in known]


@broken("uuid-once", level="should")
class RemembersRecentUuidsOnly(MemoryStore):
    """Looks for a repeated uuid in the last 16 entries only."""

    def known(self, key):
        return {self.identity(entry) for entry in self.entries(key)[-16:]}


@broken("uuid-scope", level="implied")
class SharesUuidsWithSubagents(MemoryStore):
    """Makes a uuid unique in the session, and not in the transcript."""

    def known(self, key):
        batches = self.read(self.name(key))
        return {self.identity(entry) for batch in batches for entry in batch["entries"]}


@broken("no-aliasing", level="implied")
class HandsOutItsCache(CachedStore):
    """Returns the very entries that it keeps in its cache."""

    def read(self, name):
        super().read(name)
        return self.cache[name][1]


@broken("no-aliasing", level="implied")
class DrainsTheCallersList(MemoryStore):
    """Uses the caller's list as its queue, and leaves it empty."""

    async def append(self, key, entries):
        await super().append(key, entries)
        entries.clear()


@broken("batch-is-whole", level="implied")
class StoresUpToABadEntry(MemoryStore):
    """Encodes as it writes, so the entries before one that is refused stay."""

    def accept(self, entry):
        return entry

    def add(self, key, entries):
        for entry in entries:
            super().add(key, [copied(entry)])


@broken("exact-numbers", level="implied")
class KeepsEntriesAsJsonb(MemoryStore):
    """Loses the sign of zero, and spells a large float out as an integer."""

    def accept(self, entry):
        return as_in_jsonb(super().accept(entry))
