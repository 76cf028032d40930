"""A correct store for LlamaIndex's `BaseChatStore`."""

from typing import Any

from llama_index.core.llms import ChatMessage
from llama_index.core.storage.chat_store import BaseChatStore

from tests.correct.rows import Rows


class ChatStore(BaseChatStore):
    table: Any = None

    def __init__(self, directory):
        super().__init__(table=Rows(directory))

    def set_messages(self, key, messages):
        self.table.extend(key, list(map(self.dumped, messages)), replacing=True)

    def get_messages(self, key):
        return list(map(self.loaded, self.table.rows(key)))

    def add_message(self, key, message):
        self.table.extend(key, [self.dumped(message)])

    def delete_messages(self, key):
        self.table.extend(key, [], replacing=True)

    def delete_message(self, key, idx):
        return self.loaded(self.table.take(key, idx))

    def delete_last_message(self, key):
        return self.loaded(self.table.take(key, -1))

    def get_keys(self):
        return self.table.names()

    def dumped(self, message):
        return message.model_dump(mode="json")

    def loaded(self, row):
        return row and ChatMessage.model_validate(row)
