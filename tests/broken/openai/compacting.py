"""Sessions that lose items as they compact, or go astray when they get a run's `wrapper`."""

from tests.broken.catalogue import broken
from tests.correct.compacting import CompactingSession, ContextAwareSession


@broken("failed-compaction", tags=["minimum"])
class ClearsBeforeItRewrites(CompactingSession):
    """Removes what was summarised, and only then finds that it cannot store the summary."""

    async def rewrite(self, count, output):
        await self.run(lambda: self.keep(self.items()[count:]))
        await super().rewrite(0, output)


@broken("add-during-compaction", tags=["minimum"])
class ReplacesWhatCameMeanwhile(CompactingSession):
    """Puts the summary in place of everything, though more has been added meanwhile."""

    async def rewrite(self, count, output):
        await self.run(self.keep, [self.accept(item) for item in output])


@broken("compaction", tags=["minimum"])
class SummarisesARecentWindow(CompactingSession):
    """Has the newest ten items summarised, and replaces all of them."""

    async def to_compact(self):
        items = await self.get_items()
        self.older = len(items[:-10])
        return items[-10:]

    async def rewrite(self, count, output):
        await super().rewrite(self.older + count, output)


@broken("wrapper", tags=["minimum"])
class PassesTheWrapperForTheLimit(ContextAwareSession):
    """Reads only the newest item in a run, since a wrapper is taken for a limit of one."""

    async def get_items(self, limit=None, *, wrapper=None):
        return await super().get_items(1 if wrapper else limit)
