"""Sessions that get limits, popping, clearing, ids or branches wrong."""

import itertools
import json
import re
import unicodedata

from tests.broken.catalogue import broken
from tests.correct.openai import BranchingSession, MemorySession, SqliteSession


@broken("limit")
class WrapsALimitPastTheStart(MemorySession):
    """Slices from the length less the limit, which may be negative."""

    def newest(self, items, limit):
        return items[len(items) - limit :]


@broken("limit")
class IgnoresALimit(MemorySession):
    """Gives every item, which is also wrong for a limit of 0."""

    def newest(self, items, limit):
        return items


@broken("limit")
class CapsALimit(MemorySession):
    """Gives at most 100 items when there is a limit."""

    def newest(self, items, limit):
        return super().newest(items, min(limit, 100))


@broken("limit")
class DropsALeadingToolOutput(MemorySession):
    """Gives fewer items than asked if the window starts with a tool's output."""

    def newest(self, items, limit):
        window = super().newest(items, limit)
        return list(itertools.dropwhile(lambda x: x.get("type") == "function_call_output", window))


@broken("limit-zero", level="should")
class TakesZeroForNoLimit(MemorySession):
    """Slices from minus zero."""

    def newest(self, items, limit):
        return items[-limit:]


@broken("pop-newest")
class PopsTheFirstEqualItem(MemorySession):
    """Removes the newest item by value, and so hits an older twin."""

    def pop(self):
        if not (items := self.items()):
            return None
        items.remove(newest := items[-1])
        self.keep(items)
        return newest


@broken("pop-newest")
class CannotPopTheLastItem(MemorySession):
    """Skips the write when a pop leaves nothing to write."""

    def pop(self):
        items = self.items()
        return items[0] if len(items) == 1 else super().pop()


@broken("pop-newest")
class PopsACallWithItsOutput(MemorySession):
    """Popping a tool's output also removes the call before it."""

    def pop(self):
        item = super().pop()
        kinds = [each.get("type") for each in [*self.items()[-1:], item or {}]]
        if kinds == ["function_call", "function_call_output"]:
            super().pop()
        return item


@broken("clear")
class ClearsOnePage(MemorySession):
    """Deletes one batch of 25 items, and does not go on."""

    def clear(self):
        self.keep(self.items()[25:])


@broken("clear")
class ClearsOnlyOnce(MemorySession):
    """Remembers that it has cleared, and misses what other handles have added since."""

    cleared = False

    def add(self, items):
        self.cleared = False
        super().add(items)

    def clear(self):
        if not self.cleared:
            super().clear()
        self.cleared = True


@broken("sessions-are-separate")
class SanitisesIds(MemorySession):
    """Replaces what a file name cannot hold with an underscore."""

    def name(self):
        return re.sub(r"[^\w.-]", "_", self.session_id)


@broken("sessions-are-separate")
class NormalisesIds(MemorySession):
    """Takes the composed and the decomposed spelling of an id for one."""

    def name(self):
        return json.dumps(unicodedata.normalize("NFD", self.session_id))


@broken("sessions-are-separate")
class ReadsIdsAsNumbers(MemorySession):
    """Keeps ids in a column with numeric affinity, where `01` is `1`."""

    def name(self):
        return str(int(self.session_id)) if self.session_id.isdecimal() else super().name()


@broken("sessions-are-separate")
class ClearsByPrefix(MemorySession):
    """Clearing `user1` also clears `user10`."""

    def clear(self):
        for name in self.names():
            if name.startswith(self.name().removesuffix('"')):
                self.replace(name, [])


@broken("sessions-are-separate")
class PopsFromAnySession(SqliteSession):
    """Deletes the newest row of the table, whichever session it is in."""

    def pop(self):
        if not (items := self.items()):
            return None
        self.sql("DELETE FROM rows WHERE id = (SELECT max(id) FROM rows)")
        return items[-1]


@broken("branches")
class BranchesAfterTheQuestion(BranchingSession):
    """Copies the turn's own user message into the branch."""

    def before(self, items, turn):
        return items[: len(super().before(items, turn)) + 1]


@broken("branches")
class AlwaysBranchesFromMain(BranchingSession):
    """A branch of a branch starts with the items of `main`."""

    def before(self, items, turn):
        super().before(items, turn)
        main = self.items("main")
        return main[: [*self.turns(main)[turn - 1 :], len(main)][0]]


@broken("branches")
class PopsASharedItemEverywhere(BranchingSession):
    """Popping an item that branches share removes it from them all."""

    def pop(self):
        position, item = len(self.items()) - 1, super().pop()
        tree = self.tree()
        for items in tree["branches"].values():
            if items[position : position + 1] == [item]:
                del items[position]
        self.save(tree)
        return item


@broken("branches")
class ClearsTheCurrentBranchOnly(BranchingSession):
    """Other branches outlive a clear."""

    def clear(self):
        self.keep([])


@broken("no-unexpected-error")
class CannotPopAfterAClear(MemorySession):
    """Checks that the session exists, and not that it has items."""

    def pop(self):
        if self.name() not in self.names():
            return None
        newest = (items := self.items()).pop()
        self.keep(items)
        return newest
