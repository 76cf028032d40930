"""Correct `openai` sessions that compact, take a run's `wrapper`, or hide a default limit."""

from types import SimpleNamespace

from tests.correct.openai import FileSession


class CompactingSession(FileSession):
    """Replaces the items that were summarised in one step, and keeps any that came after them."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id)
        self.client = SimpleNamespace(responses=None)

    async def run_compaction(self, args=None):
        items = await self.to_compact()
        output = (await self.client.responses.compact(input=items)).output
        await self.rewrite(len(items), output)

    async def to_compact(self):
        return await self.get_items()

    async def rewrite(self, count, output):
        summary = [self.accept(item) for item in output]
        await self.run(lambda: self.keep(summary + self.items()[count:]))


class ContextAwareSession(FileSession):
    async def get_items(self, limit=None, *, wrapper=None):
        return await super().get_items(limit)

    async def add_items(self, items, *, wrapper=None):
        await super().add_items(items)

    async def pop_item(self, *, wrapper=None):
        return await super().pop_item()

    async def clear_session(self, *, wrapper=None):
        await super().clear_session()


class _LimitedSession(FileSession):
    session_settings = SimpleNamespace(limit=2)

    async def get_items(self, limit=None):
        return await super().get_items(self.session_settings.limit if limit is None else limit)


class WrappedSession:
    """Shows no settings, though the session inside it has a limit."""

    session_settings = None

    def __init__(self, directory, session_id):
        self.session_id, self._inner = session_id, _LimitedSession(directory, session_id)

    def __getattr__(self, name):
        return getattr(self._inner, name)
