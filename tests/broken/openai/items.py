"""Sessions that lose, double, reorder or alter items."""

import contextlib
import json

from tests.broken.catalogue import broken
from tests.broken.flaws import as_in_jsonb
from tests.correct.openai import CachedSession, FileSession, MemorySession, SqliteSession
from tests.correct.storage import Parts, copied, rewritten


@broken("items-unaltered")
class ExcludesNone(MemorySession):
    """Leaves out fields that are null, as `exclude_none` does."""

    def accept(self, item):
        def present(fields):
            return {name: value for name, value in fields.items() if value is not None}

        return rewritten(copied(item), dict, present)


@broken("items-unaltered")
class NarrowsWholeFloats(MemorySession):
    """Gives 1.0 back as 1."""

    def accept(self, item):
        return rewritten(copied(item), float, lambda x: int(x) if x.is_integer() else x)


@broken("items-unaltered")
class ReplacesEmoji(MemorySession):
    """Keeps three bytes a character, as MySQL's `utf8` does."""

    def accept(self, item):
        def narrowed(text):
            return "".join(c if c <= "\uffff" else "?" for c in text)

        return rewritten(copied(item), str, narrowed)


@broken("items-unaltered")
class TranslatesLineEnds(MemorySession):
    """Turns CR LF into LF."""

    def accept(self, item):
        return rewritten(copied(item), str, lambda text: text.replace("\r\n", "\n"))


@broken("items-unaltered")
class ReformatsArguments(MemorySession):
    """Parses a tool call's arguments and writes them out again in its own style."""

    def accept(self, item):
        item = copied(item)
        with contextlib.suppress(KeyError, TypeError, ValueError):
            item["arguments"] = json.dumps(json.loads(item["arguments"]))
        return item


@broken("items-unaltered")
class StripsTheId(MemorySession):
    """Takes an item's `id` for its own row id, and hides it."""

    def accept(self, item):
        return {name: value for name, value in copied(item).items() if name != "id"}


@broken("add-get")
class SkipsEmptyMessages(MemorySession):
    """Does not store a message whose content is empty."""

    def add(self, items):
        super().add([item for item in items if item.get("content") not in ("", [])])


@broken("add-get")
class SkipsLargeItems(MemorySession):
    """Drops an item above 400 kB, and says nothing."""

    def add(self, items):
        super().add([item for item in items if len(json.dumps(item)) <= 400_000])


@broken("add-get")
class BreaksLinesAtU2028(FileSession):
    """Reads with `splitlines` and skips what then does not parse."""

    def lines(self, path):
        texts = [json.dumps(json.loads(line), ensure_ascii=False) for line in super().lines(path)]
        return [text for text in texts if len(text.splitlines()) == 1]


@broken("add-get")
class TakesARepeatForARetry(MemorySession):
    """Ignores a batch that equals the end of the history."""

    def add(self, items):
        if self.items()[-len(items) :] != items:
            super().add(items)


@broken("add-get")
class UpsertsByCallId(MemorySession):
    """Makes `call_id` unique, so a tool's output replaces its call."""

    def add(self, items):
        rows = enumerate(self.items() + items)
        self.keep(list({str(item.get("call_id", index)): item for index, item in rows}.values()))


@broken("add-get")
class OrdersIdsAsText(SqliteSession):
    """Sorts row 10 before row 2."""

    def items(self):
        query = "SELECT body FROM rows WHERE name = ? ORDER BY CAST(id AS TEXT)"
        return self.read(self.name(), query)


@broken("add-get")
class TrimsOldHistory(MemorySession):
    """Keeps the newest 500 items."""

    def add(self, items):
        self.keep((self.items() + items)[-500:])


@broken("add-get")
class RepeatsTheEndOfAPage(MemorySession):
    """Reads pages of 100 with a range that includes both ends."""

    async def get_items(self, limit=None):
        items = await super().get_items(limit)
        return [x for start in range(0, len(items), 100) for x in items[start : start + 101]]


@broken("pop-newest")
class ValidatesItsCacheByLength(CachedSession):
    """Misses another handle's pop and add, which leave the length as it was."""

    def version(self, name):
        return len(Parts.read(self, name))

    def extend(self, name, rows, restart=False):
        self.cache.clear()
        super().extend(name, rows, restart)


@broken("add-get")
class WritesAtARememberedPosition(MemorySession):
    """Counts the items once, and so overwrites what another handle adds later."""

    count = None

    def add(self, items):
        self.keep(self.items()[: self.count] + items)

    def keep(self, items):
        super().keep(items)
        self.count = len(items)


@broken("add-get")
class BuffersUntilItReads(MemorySession):
    """Holds batches back until this handle reads or clears, so no other handle sees them."""

    buffer = ()

    def add(self, items):
        self.buffer += tuple(items)

    def items(self):
        super().add(self.buffer)
        self.buffer = ()
        return super().items()

    def clear(self):
        self.buffer = ()
        super().clear()


@broken("no-aliasing", level="implied")
class CopiesItsCacheShallowly(CachedSession):
    """Copies each cached item, but not the lists and objects inside it."""

    def read(self, name):
        super().read(name)
        return [dict(item) for item in self.cache[name][1]]


@broken("no-aliasing", level="implied")
class MarksTheCallersItems(MemorySession):
    """Leaves an `_id` in each item that it was given, as MongoDB's driver does."""

    async def add_items(self, items):
        await super().add_items(items)
        for index, item in enumerate(items):
            item["_id"] = index


@broken("batch-is-whole", level="implied")
class StoresUpToABadItem(MemorySession):
    """Encodes as it writes, so the items before one that is refused stay."""

    def accept(self, item):
        return item

    def add(self, items):
        for item in items:
            super().add([copied(item)])


@broken("exact-numbers", level="implied")
class KeepsItemsAsJsonb(MemorySession):
    """Loses the sign of zero, and spells a large float out as an integer."""

    def accept(self, item):
        return as_in_jsonb(super().accept(item))


@broken("items-unaltered")
class KeepsToolOutputsAsText(MemorySession):
    """Makes a text of a tool's output that has parts, such as an image."""

    def accept(self, item):
        item = copied(item)
        if isinstance(item.get("output"), list):
            item["output"] = json.dumps(item["output"])
        return item
