"""Stores that confuse keys, or get deleting and listing wrong."""

import collections
import json
import re

from claude_agent_sdk import fold_session_summary

from tests.broken.catalogue import broken
from tests.correct.claude import FileStore, MemoryStore, SqliteStore


@broken("keys-are-separate")
class IgnoresCase(FileStore):
    """Names files as a disk that ignores case would."""

    def stem(self, name):
        return super().stem(name.lower())


@broken("keys-are-separate")
class CutsLongProjectKeys(MemoryStore):
    """Keeps 200 characters of a project key, and so loses the hash that the SDK adds."""

    def name(self, key):
        return super().name(key | {"project_key": key["project_key"][:200]})


@broken("keys-are-separate")
class FlattensSubpaths(MemoryStore):
    """Files a subagent under the last part of its path."""

    def belongs(self, batch, key):
        def leaf(key):
            return key["subpath"].rpartition("/")[2] if "subpath" in key else None

        return leaf(batch["key"]) == leaf(key)


@broken("keys-are-separate")
class DeletesWithLike(SqliteStore):
    """Deletes with LIKE, for which an underscore in an id is any character."""

    def remove(self, key):
        if "subpath" in key:
            super().remove(key)
        else:
            self.sql("PRAGMA case_sensitive_like = ON")
            self.sql("DELETE FROM rows WHERE name LIKE ?", [self.name(key)])


@broken("keys-are-separate")
class CascadesByPrefix(MemoryStore):
    """Deleting session `s1` also deletes `s10`."""

    def remove(self, key):
        super().remove(key)
        for name in self.names():
            if "subpath" not in key and name.startswith(self.name(key).removesuffix('"]')):
                self.replace(name, [])


_LEFT_BEHIND = collections.defaultdict(set)


@broken("delete", tags=["minimum"])
class KnowsDeletedSubagents(MemoryStore):
    """Deleting a session leaves its subagents' uuids, so their entries cannot be added again."""

    def left_behind(self, key):
        return _LEFT_BEHIND[self.directory, self.name(key), key.get("subpath")]

    def remove(self, key):
        for batch in self.read(self.name(key)):
            if "subpath" in batch["key"] and "subpath" not in key:
                self.left_behind(batch["key"]).update(map(self.identity, batch["entries"]))
        super().remove(key)

    def known(self, key):
        return super().known(key) | self.left_behind(key)


@broken("separator-clash")
class ListsWhatIsBelowAProject(MemoryStore):
    """Lists by the pattern `project:*`, which also matches the project `project:other`."""

    def in_project(self, key, project_key):
        return f"{key['project_key']}:".startswith(f"{project_key}:")


@broken("foreign-ids", level="implied")
class JoinsWithAColon(MemoryStore):
    """Joins project and session with a colon, which either may hold."""

    def name(self, key):
        return json.dumps(f"{key['project_key']}:{key['session_id']}")


@broken("delete")
class CascadesOneLevel(MemoryStore):
    """Deletes `subagents/*` with the session, but not what is nested deeper."""

    def doomed(self, batch, key):
        if "subpath" not in key and batch["key"].get("subpath", "").count("/") > 1:
            return False
        return super().doomed(batch, key)


@broken("delete")
class SkipsTheCascadeWithoutAMain(MemoryStore):
    """Returns early if the main transcript is missing, though subagents have written."""

    def remove(self, key):
        if self.batches(key):
            super().remove(key)


@broken("delete")
class DeletesNestedSubkeys(MemoryStore):
    """Deletes a subkey as if it were a folder."""

    def doomed(self, batch, key):
        subpath = batch["key"].get("subpath", "")
        return super().doomed(batch, key) or subpath.startswith(key["subpath"] + "/")


@broken("list-sessions")
class ListsProjectsByPrefix(MemoryStore):
    """Lists project `app2` along with `app`."""

    def in_project(self, key, project_key):
        return key["project_key"].startswith(project_key)


@broken("list-sessions")
class ListsOnePage(MemoryStore):
    """Lists the first 50 sessions only."""

    async def list_sessions(self, project_key):
        return (await super().list_sessions(project_key))[:50]


@broken("list-sessions")
class UnlistsOnDeletingASubkey(MemoryStore):
    """Any delete takes the session out of the index, until it is appended to again."""

    def remove(self, key):
        super().remove(key)
        name = self.name(key)
        self.replace(name, [batch | {"unlisted": True} for batch in self.read(name)])

    async def list_sessions(self, project_key):
        batches = await self.run(self.latest, project_key)
        return [self.listed(batch) for batch in batches if "unlisted" not in batch]


@broken("list-subkeys")
class ListsASubkeyPerBatch(MemoryStore):
    """Forgets DISTINCT."""

    def subkeys(self, key):
        keys = [batch["key"] for batch in self.read(self.name(key))]
        return [key["subpath"] for key in keys if "subpath" in key]


@broken("list-subkeys")
class ListsSubkeysWithoutASuffix(MemoryStore):
    """Takes what follows a dot in a subpath for a file extension."""

    def subkeys(self, key):
        return [re.sub(r"\.\w+$", "", subpath) for subpath in super().subkeys(key)]


@broken("summaries")
class MergesSummaries(MemoryStore):
    """Merges the new summary into the old, so a cleared tag stays."""

    def fold(self, key, entries):
        summary = super().fold(key, entries)
        previous = self.previous_summary(key) or summary
        return summary | {"data": previous["data"] | summary["data"]}


@broken("summaries")
class FoldsFromItsOwnMemory(MemoryStore):
    """Folds onto the summary that this handle last made, and misses another handle's."""

    def __init__(self, directory):
        super().__init__(directory)
        self.summaries = {}

    def fold(self, key, entries):
        name, stored = self.name(key), self.previous_summary(key)
        previous = stored and self.summaries.get(name, stored)
        self.summaries[name] = fold_session_summary(previous, key, entries)
        return self.summaries[name]


@broken("mtime")
class StampsSummariesInWholeSeconds(MemoryStore):
    """Rounds a summary's time down, so that it looks older than its session."""

    def summarised(self, batch):
        return super().summarised(batch) | {"mtime": batch["mtime"] // 1000 * 1000}


@broken("mtime")
class TakesTheTimeFromEntries(MemoryStore):
    """Prefers the timestamp of an entry to the time of storing."""

    def listed(self, batch):
        mtime = batch["summary"]["data"].get("created_at", batch["mtime"])
        return super().listed(batch) | {"mtime": mtime}


@broken("mtime-follows-writes", level="implied")
class KeepsTheTimeOfCreation(MemoryStore):
    """Sets a session's time on insert, and not on update."""

    def batch(self, key, entries):
        batch = super().batch(key, entries)
        return batch | {"mtime": [*self.batches(key), batch][0]["mtime"]}


@broken("mtime-follows-writes", level="implied")
class TouchesOnLoad(MemoryStore):
    """Renews a session's time whenever it is loaded."""

    async def load(self, key):
        if entries := await super().load(key):
            await self.run(self.add, dict(key), [])
        return entries


@broken("no-unexpected-error")
class CannotDeleteTwice(FileStore):
    """Unlinks a session's file without allowing for its absence."""

    def remove(self, key):
        if "subpath" in key:
            super().remove(key)
        else:
            self.path(self.name(key)).unlink()
