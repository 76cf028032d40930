"""Faults of a sync saver that keeps whole checkpoints in SQLite."""

import copy
from contextlib import contextmanager

from langgraph.checkpoint.base import (
    get_checkpoint_id,
)

from tests.broken.catalogue import broken
from tests.correct.langgraph.whole import WholeSaver, address


@broken("put-get")
class LatestByStep(WholeSaver):
    """The latest is the one with the highest step, so a fork from an old checkpoint is missed."""

    def get_tuple(self, config):
        thread, ns, checkpoint_id = address(config)
        found = self.select(thread, ns, checkpoint_id or None)
        return max(found, key=lambda saved: saved.metadata.get("step", -1), default=None)


@broken("first-write-stays", level="implied")
class RetryOverwrites(WholeSaver):
    """A task's repeated ordinary write replaces the first one."""

    def on_repeat(self, index):
        return "REPLACE"


@broken("pending-writes")
class FirstSpecialWins(WholeSaver):
    """A task's second error, interrupt or resume write is ignored."""

    def on_repeat(self, index):
        return "IGNORE"


@broken("list")
class LimitBeforeFilter(WholeSaver):
    """A listing is cut to its limit before the filter runs, so older matches go missing."""

    def list(self, config, *, filter=None, before=None, limit=None):
        for saved in super().list(config, before=before, limit=limit):
            if all(saved.metadata.get(key) == value for key, value in (filter or {}).items()):
                yield saved


@broken("list")
class FalsyFilterIgnored(WholeSaver):
    """A filter value of 0, False or the empty string counts as not given."""

    def list(self, config, *, filter=None, before=None, limit=None):
        given = {key: value for key, value in (filter or {}).items() if value}
        return super().list(config, filter=given, before=before, limit=limit)


@broken("threads-are-separate")
class RootMeansAnyNamespace(WholeSaver):
    """A get in the root namespace matches every namespace, so it can return a subgraph's."""

    def get_tuple(self, config):
        thread, ns, checkpoint_id = address(config)
        found = self.select(thread, ns or None, checkpoint_id or None, limit=1)
        return found[0] if found else None


@broken("pending-writes")
class EarlyWritesDropped(WholeSaver):
    """Pending writes that arrive before their checkpoint are silently dropped."""

    def put_writes(self, config, writes, task_id, task_path=""):
        if self.get_tuple(config) is not None:
            super().put_writes(config, writes, task_id, task_path)


@broken("metadata")
class NestedMetadataDropped(WholeSaver):
    """Lists and dicts in the metadata are not stored, except for `parents`."""

    def put(self, config, checkpoint, metadata, new_versions):
        flat = {
            key: value
            for key, value in metadata.items()
            if key == "parents" or not isinstance(value, (dict, list))
        }
        return super().put(config, checkpoint, flat, new_versions)


@broken("put-get")
class CachedLatest(WholeSaver):
    """A handle caches the latest until it writes itself, so it misses other handles' writes."""

    def __init__(self, directory):
        self.cache = {}
        super().__init__(directory)

    @contextmanager
    def transaction(self, mode="IMMEDIATE"):
        with super().transaction(mode) as db:
            yield db
        if mode == "IMMEDIATE":
            self.cache.clear()

    def get_tuple(self, config):
        key = address(config)
        saved = self.cache.get(key) or super().get_tuple(config)
        if not get_checkpoint_id(config):
            self.cache[key] = saved
        return copy.deepcopy(saved)
