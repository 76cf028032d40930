"""Each has one bug."""

import functools
import json

from tests.broken.catalogue import broken
from tests.broken.flaws import as_in_jsonb
from tests.correct.langchain import History

minimum = functools.partial(broken, tags=["minimum"])


@minimum("add-get")
class ReadsNewestFirstWhenAsync(History):
    """Its own async read sorts the other way."""

    async def aget_messages(self):
        return self.messages[::-1]


@minimum("add-get")
class DropsARepeatedMessage(History):
    """Takes a batch that equals the one before it for a retry."""

    def add_messages(self, messages):
        if list(messages) != self.messages[-len(messages) :]:
            super().add_messages(messages)


@minimum("messages-unaltered")
class ForgetsArtifacts(History):
    """Has no column for a tool's artifact."""

    def dumped(self, message):
        row = super().dumped(message)
        row["data"].pop("artifact", None)
        return row


@minimum("clear")
class ClearsNothingWhenAsync(History):
    """Never awaits the delete."""

    async def aclear(self):
        pass


@minimum("sessions-are-separate")
class IgnoresCase(History):
    """Keeps the id in a column whose collation ignores case."""

    def __init__(self, directory, session_id):
        super().__init__(directory, session_id.lower())


@minimum("repeated-id-kept", level="implied")
class UpsertsById(History):
    """Shows only the first of the messages that share an id."""

    @property
    def messages(self):
        kept = {}
        for index, message in enumerate(super().messages):
            kept.setdefault(message.id or index, message)
        return list(kept.values())


@minimum("exact-numbers", level="implied")
class KeepsMessagesAsJsonb(History):
    """Loses the sign of zero, and spells a large float out as an integer."""

    def dumped(self, message):
        return as_in_jsonb(json.loads(json.dumps(super().dumped(message))))


@minimum("batch-is-whole", level="implied")
class AddsOneAtATime(History):
    """Commits each message of a batch by itself."""

    def add_messages(self, messages):
        for message in messages:
            super().add_messages([message])


@broken("linearizable", check="concurrency")
class RewritesTheHistory(History):
    """Reads, adds and writes back, with no lock."""

    def add_messages(self, messages):
        rows = self.table.rows(self.session_id) + list(map(self.dumped, messages))
        self.table.extend(self.session_id, rows, replacing=True)


@minimum("add-get")
class SkipsChunks(History):
    """Takes a chunk for an unfinished message, so it loses each answer that was streamed."""

    def add_messages(self, messages):
        super().add_messages([each for each in messages if not each.type.endswith("Chunk")])
