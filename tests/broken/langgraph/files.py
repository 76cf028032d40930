"""Faults of a sync and async saver with a JSON file for each thread."""

import asyncio
import fcntl
import os
import re
from contextlib import contextmanager

from tests.broken.catalogue import broken
from tests.correct.langgraph.files import FileSaver, address, config_for


@broken("copy-thread")
class CopyDropsSubgraphWrites(FileSaver):
    """A copy leaves out the pending writes of every namespace but the root."""

    def to_copy(self, spaces):
        return {ns: {**space, "writes": {}} if ns else space for ns, space in spaces.items()}


@broken("graph-runs-alike")
class PruneSeversDeltas(FileSaver):
    """A prune keeps only the latest checkpoint even when delta channels need its ancestors."""

    def survivors(self, records):
        return [max(records)]


@broken("threads-are-separate")
class SanitisedNames(FileSaver):
    """Unsafe characters in a thread id become `_`, so `a/b`, `a:b` and `a_b` share a file."""

    def path_of(self, thread):
        return super().path_of(re.sub(r"[^\w.-]", "_", thread))


@broken("writes-order")
class AsyncForgetsTaskPath(FileSaver):
    """Only the async half drops the task path, so its pending writes sort by task id."""

    async def aput_writes(self, config, writes, task_id, task_path=""):
        await super().aput_writes(config, writes, task_id)


@broken("writes-order")
class IndexSortedAsText(FileSaver):
    """Write indexes sort as text, so a task's eleventh write comes before its third."""

    def write_order(self, write):
        index = write["index"]
        return write["path"], write["task"], min(index, 0), str(index)


@broken("across-processes", check="concurrency", level="implied")
class LockPerProcess(FileSaver):
    """Each process locks a file of its own, so two processes overwrite each other's writes."""

    @contextmanager
    def locked(self):
        with open(self.directory / f"lock-{os.getpid()}", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield


@broken("delta-history")
class DeltaHistoryByAge(FileSaver):
    """Delta history reads all older checkpoints, not ancestors, so it mixes in other forks."""

    def get_delta_channel_history(self, *, config, channels):
        thread, ns, _ = address(config)
        target = self.get_tuple(config)
        older = self.list(config_for(thread, ns, None), before=target.config) if target else []
        history = {channel: {"writes": []} for channel in channels}
        for saved in older:
            for channel, entry in history.items():
                if "seed" not in entry:
                    entry["writes"][:0] = [w for w in saved.pending_writes if w[1] == channel]
                    if channel in saved.checkpoint["channel_values"]:
                        entry["seed"] = saved.checkpoint["channel_values"][channel]
        return history

    async def aget_delta_channel_history(self, *, config, channels):
        read = self.get_delta_channel_history
        return await asyncio.to_thread(read, config=config, channels=channels)
