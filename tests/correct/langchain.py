"""Correct stores for LangChain's `BaseChatMessageHistory`."""

import asyncio

from langchain_core.chat_history import BaseChatMessageHistory
from langchain_core.messages import message_chunk_to_message, message_to_dict, messages_from_dict

from tests.correct.rows import Rows


class History(BaseChatMessageHistory):
    """Sync, with the async methods that it inherits."""

    def __init__(self, directory, session_id):
        self.table, self.session_id = Rows(directory), session_id

    @property
    def messages(self):
        return messages_from_dict(self.table.rows(self.session_id))

    def add_messages(self, messages):
        self.table.extend(self.session_id, list(map(self.dumped, messages)))

    def clear(self):
        self.table.extend(self.session_id, [], replacing=True)

    def dumped(self, message):
        return message_to_dict(message)


class WholeMessages(History):
    """It keeps a streamed answer as a whole message, and not as a chunk."""

    def dumped(self, message):
        return super().dumped(message_chunk_to_message(message))


class AsyncHistory(BaseChatMessageHistory):
    """Async only, and it gives an id to a message that has none."""

    def __init__(self, directory, session_id):
        self.inner = History(directory, session_id)

    async def aget_messages(self):
        messages = await asyncio.to_thread(lambda: self.inner.messages)
        return [m.model_copy(update={"id": m.id or f"row-{n}"}) for n, m in enumerate(messages)]

    async def aadd_messages(self, messages):
        await self.inner.aadd_messages(messages)

    async def aclear(self):
        await self.inner.aclear()

    def clear(self):
        raise NotImplementedError
