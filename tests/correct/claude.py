"""Correct stores for the Claude Agent SDK's `SessionStore`.

A session is one list of batches, its subagents' included, so every change is a single write.
"""

import json
import time

from claude_agent_sdk import fold_session_summary

from tests.correct.storage import CachedParts, Files, Memory, Parts, Sqlite, copied


class RequiredMethods:
    async def append(self, key, entries):
        if entries:
            await self.run(self.add, dict(key), [self.accept(entry) for entry in entries])

    async def load(self, key):
        return await self.run(self.entries, dict(key)) or None

    def accept(self, entry):
        return copied(entry)

    def name(self, key):
        return json.dumps([key["project_key"], key["session_id"]])

    def belongs(self, batch, key):
        return batch["key"].get("subpath") == key.get("subpath")

    def batches(self, key):
        return [batch for batch in self.read(self.name(key)) if self.belongs(batch, key)]

    def entries(self, key):
        return [entry for batch in self.batches(key) for entry in batch["entries"]]

    def identity(self, entry):
        uuid = entry.get("uuid")
        return uuid if uuid and isinstance(uuid, str) else None

    def known(self, key):
        return {self.identity(entry) for entry in self.entries(key)}

    def unseen(self, key, entries):
        known = self.known(key)
        for entry in entries:
            if (identity := self.identity(entry)) is None or identity not in known:
                known.add(identity)
                yield entry

    def batch(self, key, entries):
        return {"key": key, "entries": entries}

    def add(self, key, entries):
        self.extend(self.name(key), [self.batch(key, list(self.unseen(key, entries)))])


class AllMethods(RequiredMethods):
    async def list_sessions(self, project_key):
        return [self.listed(batch) for batch in await self.run(self.latest, project_key)]

    async def list_session_summaries(self, project_key):
        return [self.summarised(batch) for batch in await self.run(self.latest, project_key)]

    async def list_subkeys(self, key):
        return await self.run(self.subkeys, dict(key))

    async def delete(self, key):
        await self.run(self.remove, dict(key))

    def now(self):
        return time.time_ns() // 1_000_000

    def previous_summary(self, key):
        return batches[-1]["summary"] if (batches := self.batches(key)) else None

    def fold(self, key, entries):
        return fold_session_summary(self.previous_summary(key), key, entries)

    def batch(self, key, entries):
        summary = None if "subpath" in key else self.fold(key, entries)
        return super().batch(key, entries) | {"mtime": self.now(), "summary": summary}

    def in_project(self, key, project_key):
        return key["project_key"] == project_key

    def latest(self, project_key):
        """The newest batch of each of the project's main transcripts."""
        newest = {
            name: batch
            for name in self.names()
            for batch in self.read(name)
            if "subpath" not in batch["key"] and self.in_project(batch["key"], project_key)
        }
        return list(newest.values())

    def listed(self, batch):
        return {"session_id": batch["key"]["session_id"], "mtime": batch["mtime"]}

    def summarised(self, batch):
        return batch["summary"] | self.listed(batch)

    def subkeys(self, key):
        return sorted({batch["key"].get("subpath") for batch in self.read(self.name(key))} - {None})

    def doomed(self, batch, key):
        return "subpath" not in key or self.belongs(batch, key)

    def remove(self, key):
        name = self.name(key)
        self.replace(name, [batch for batch in self.read(name) if not self.doomed(batch, key)])


class MemoryStore(AllMethods, Memory): ...


class FileStore(AllMethods, Files): ...


class SqliteStore(AllMethods, Sqlite): ...


class CachedStore(AllMethods, CachedParts): ...


class WriteOnceStore(RequiredMethods, Parts): ...


#: The data of `memory` is shared by the handles of one process, and dies with it.
STORES = {
    "memory": MemoryStore,
    "files": FileStore,
    "sqlite": SqliteStore,
    "cached": CachedStore,
    "write-once": WriteOnceStore,
}
