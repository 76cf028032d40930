"""Faults of a saver in memory: in its optional methods, and in what callers only assume."""

import time

from langgraph.checkpoint.memory import InMemorySaver

from tests.broken.catalogue import broken
from tests.correct.langgraph.memory import FullSaver
from tests.correct.langgraph.whole import WholeSaver, address, config_for


@broken("parent-links", volatile=True)
class ListsNoParents(FullSaver):
    """A listing leaves out the links to parents."""

    def list(self, config, **options):
        return (saved._replace(parent_config=None) for saved in super().list(config, **options))


@broken("prune", volatile=True)
class PrunesInheritedValues(FullSaver):
    """A prune removes the blobs that old checkpoints wrote, even those that the newest inherits."""

    def remove(self, checkpoints):
        checkpoints = [*checkpoints]
        super().remove(checkpoints)
        for saved in checkpoints:
            for channel in saved.checkpoint["channel_versions"].items():
                self.blobs.pop((*address(saved.config)[:2], *channel), None)


@broken("delete-for-runs", volatile=True)
class DeletesRunsByPrefix(FullSaver):
    """Deleting the run `run-1` also deletes `run-10`."""

    def delete_for_runs(self, run_ids):
        every = {each.metadata.get("run_id", "") for each in self.list(None)}
        super().delete_for_runs([run for run in every if run.startswith(tuple(run_ids))])


@broken("put-get", volatile=True)
class NewestByTimestamp(FullSaver):
    """The newest is the one with the latest `ts`, which follows the clock."""

    def get_tuple(self, config):
        thread, ns, id = address(config)
        found = self.list(config_for(thread, ns, id))
        return max(found, key=lambda saved: saved.checkpoint["ts"], default=None)


@broken("newest-by-id", level="implied", volatile=True)
class NewestByArrival(FullSaver):
    """The newest is the one that arrived last."""

    def get_tuple(self, config):
        thread, ns, id = address(config)
        last = next(reversed(self.storage[thread][ns]), None)
        return super().get_tuple(config_for(thread, ns, id or last))


@broken("list-scope", level="implied", volatile=True)
class ZeroIsNoLimit(FullSaver):
    """A limit of zero is taken for none."""

    def list(self, config, *, limit=None, **options):
        return super().list(config, limit=limit or None, **options)


@broken("ids-are-scoped", level="implied", volatile=True)
class WritesByIdAlone(FullSaver):
    """A checkpoint gets the pending writes of any thread and namespace that has its id."""

    def get_tuple(self, config):
        if (saved := super().get_tuple(config)) is None:
            return None
        return saved._replace(
            pending_writes=[
                write
                for twin in self.list(None)
                if twin.checkpoint["id"] == saved.checkpoint["id"]
                for write in twin.pending_writes
            ]
        )


@broken("updated-channels", level="implied", volatile=True)
class ForgetsUpdatedChannels(FullSaver):
    """It stores only the fields that a checkpoint had in earlier releases."""

    def put(self, config, checkpoint, metadata, new_versions):
        known = {name: value for name, value in checkpoint.items() if name != "updated_channels"}
        return super().put(config, known, metadata, new_versions)


@broken("delete-erases-values", level="implied", volatile=True)
class DeleteLeavesBlobs(FullSaver):
    """Deleting a thread leaves its channel values behind."""

    def delete_thread(self, thread_id):
        blobs = dict(self.blobs)
        super().delete_thread(thread_id)
        self.blobs.update(blobs)


@broken("no-aliasing", level="implied", volatile=True)
class EmptiesItsArgument(FullSaver):
    """It takes the values out of the caller's own checkpoint."""

    def put(self, config, checkpoint, metadata, new_versions):
        answer = super().put(config, checkpoint, metadata, new_versions)
        del checkpoint["channel_values"]
        return answer


@broken("batch-is-whole", level="implied", volatile=True)
class StoresAsItSerialises(FullSaver):
    """A batch of writes that fails halfway keeps its first half."""

    put_writes = InMemorySaver.put_writes


@broken("batch-is-contiguous", level="implied", check="concurrency")
class CommitsEachWrite(WholeSaver):
    """A reader can see the first of a task's writes without the others."""

    def put_writes(self, config, writes, task_id, task_path=""):
        for count in range(1, len(writes) + 1):
            super().put_writes(config, writes[:count], task_id, task_path)
            time.sleep(0.002)


@broken("exact-numbers", level="implied", volatile=True)
class LosesTheSignOfZero(FullSaver):
    """It turns -0.0 into 0.0, as JSONB does."""

    def put(self, config, checkpoint, metadata, new_versions):
        values = dict(checkpoint["channel_values"])
        if values.get("answer") == {"data": 0} and isinstance(values["answer"]["data"], float):
            values["answer"] = {"data": 0.0}
        return super().put(config, checkpoint | {"channel_values": values}, metadata, new_versions)
