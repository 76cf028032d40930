"""Each has one bug."""

import functools

from tests.broken.catalogue import broken
from tests.correct.llamaindex import ChatStore

minimum = functools.partial(broken, tags=["minimum"])


@minimum("add-get")
class ReadsOnePage(ChatStore):
    """Gives the first hundred messages."""

    def get_messages(self, key):
        return super().get_messages(key)[:100]


@minimum("messages-unaltered")
class KeepsOnlyText(ChatStore):
    """Keeps a message's text, and no other kind of block."""

    def dumped(self, message):
        row = super().dumped(message)
        return row | {"blocks": [b for b in row["blocks"] if b["block_type"] == "text"]}


@minimum("set")
class SetsNothingEmpty(ChatStore):
    """Returns early when there is no message to set."""

    def set_messages(self, key, messages):
        if messages:
            super().set_messages(key, messages)


@minimum("delete-messages")
class DeletesOnlyTheLastWhenAsync(ChatStore):
    """Its async delete calls the wrong method."""

    async def adelete_messages(self, key):
        self.delete_last_message(key)


@minimum("delete-message")
class ClampsTheIndex(ChatStore):
    """Past the end, deletes the last message."""

    def delete_message(self, key, idx):
        return super().delete_message(key, idx) or self.delete_last_message(key)


@minimum("delete-last")
class DeletesTheFirstInstead(ChatStore):
    """Pops from the wrong end."""

    def delete_last_message(self, key):
        return self.delete_message(key, 0)


@minimum("keys-are-separate")
class DeletesByPrefix(ChatStore):
    """Deleting `s1` also deletes `s10`."""

    def delete_messages(self, key):
        for other in self.get_keys():
            if other.startswith(key):
                super().delete_messages(other)


@minimum("get-keys")
class ListsOnePageOfKeys(ChatStore):
    """Stops after a hundred keys."""

    def get_keys(self):
        return super().get_keys()[:100]


@minimum("returns-the-message", level="should")
class ReturnsTheRow(ChatStore):
    """Returns what it deletes as it was stored."""

    def delete_last_message(self, key):
        return self.table.take(key, -1)


@minimum("messages-unaltered")
class DropsBytes(ChatStore):
    """Leaves out the `additional_kwargs` that are bytes."""

    def dumped(self, message):
        kept = {n: v for n, v in message.additional_kwargs.items() if not isinstance(v, bytes)}
        return super().dumped(message.model_copy(update={"additional_kwargs": kept}))
