"""A correct store for LlamaIndex's `AsyncDBChatStore`."""

import contextlib
import json
from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.storage.chat_store.base_db import AsyncDBChatStore, MessageStatus

from tests.correct.rows import Rows

ACTIVE, ARCHIVED = MessageStatus.ACTIVE, MessageStatus.ARCHIVED


class MemoryStore(AsyncDBChatStore):
    """A key's messages are one row, which a write replaces. `set_messages` keeps the archive."""

    table: Any = None

    def __init__(self, directory):
        super().__init__(table=Rows(directory))

    @contextlib.contextmanager
    def changing(self, key):
        name = self.table.spelled(key)
        with self.table.transaction() as db:
            row = db.execute("SELECT body FROM rows WHERE name = ?", [name]).fetchone()
            held = json.loads(row[0]) if row else {"archived": [], "active": []}
            yield held
            db.execute("DELETE FROM rows WHERE name = ?", [name])
            db.execute("INSERT INTO rows (name, body) VALUES (?, ?)", [name, json.dumps(held)])

    def dumped(self, message):
        return message.model_dump(mode="json")

    def parts(self, status):
        return [status.value] if status else ["archived", "active"]

    async def get_messages(self, key, status=ACTIVE, limit=None, offset=None):
        rows = [
            r for held in self.table.rows(key) for part in self.parts(status) for r in held[part]
        ]
        return list(map(ChatMessage.model_validate, rows[offset:][:limit]))

    async def count_messages(self, key, status=ACTIVE):
        return len(await self.get_messages(key, status))

    async def add_message(self, key, message, status=ACTIVE):
        await self.add_messages(key, [message], status)

    async def add_messages(self, key, messages, status=ACTIVE):
        with self.changing(key) as held:
            held[status.value] += map(self.dumped, messages)

    async def set_messages(self, key, messages, status=ACTIVE):
        with self.changing(key) as held:
            held[status.value] = list(map(self.dumped, messages))

    async def delete_messages(self, key, status=None):
        with self.changing(key) as held:
            held |= {part: [] for part in self.parts(status)}

    async def archive_oldest_messages(self, key, n):
        with self.changing(key) as held:
            oldest, held["active"] = held["active"][:n], held["active"][n:]
            held["archived"] += oldest
        return list(map(ChatMessage.model_validate, oldest))

    async def get_keys(self):
        return self.table.names()

    async def delete_message(self, key, idx):
        raise NotImplementedError

    async def delete_oldest_messages(self, key, n):
        raise NotImplementedError
