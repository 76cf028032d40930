"""LangGraph's own saver in memory, with the optional methods that it lacks. It is volatile."""

import copy
import pickle
import threading

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer


class FullSaver(InMemorySaver):
    def __init__(self, directory):
        super().__init__()
        self.lock = threading.RLock()

    def get_tuple(self, config):
        with self.lock:
            return super().get_tuple(config)

    def list(self, config, **options):
        with self.lock:
            return iter([*super().list(config, **options)])

    def put(self, config, checkpoint, metadata, new_versions):
        with self.lock:
            return super().put(config, checkpoint, metadata, new_versions)

    def put_writes(self, config, writes, task_id, task_path=""):
        for _, value in writes:  # so that a batch fails before any of it is stored
            self.serde.dumps_typed(value)
        with self.lock:
            super().put_writes(config, writes, task_id, task_path)

    def delete_thread(self, thread_id):
        with self.lock:
            super().delete_thread(thread_id)

    def copy_thread(self, source_thread_id, target_thread_id):
        with self.lock:
            self.storage[target_thread_id] = copy.deepcopy(self.storage[source_thread_id])
            for table in (self.writes, self.blobs):
                for key in [key for key in table if key[0] == source_thread_id]:
                    table[target_thread_id, *key[1:]] = copy.deepcopy(table[key])

    def prune(self, thread_ids, *, strategy="keep_latest"):
        for thread in thread_ids:
            with self.lock:
                held = [*self.list({"configurable": {"thread_id": thread}})]
                if strategy == "delete":
                    self.delete_thread(thread)
                elif not any("counters_since_delta_snapshot" in each.metadata for each in held):
                    self.remove(each for each in held if not self.is_kept(each))

    def is_kept(self, saved):
        where = saved.config["configurable"]
        ids = self.storage[where["thread_id"]][where["checkpoint_ns"]]
        return where["checkpoint_id"] == max(ids)

    def delete_for_runs(self, run_ids):
        with self.lock:
            self.remove(each for each in self.list(None) if each.metadata.get("run_id") in run_ids)

    def remove(self, checkpoints):
        for saved in [*checkpoints]:
            thread, ns, id = saved.config["configurable"].values()
            del self.storage[thread][ns][id]
            self.writes.pop((thread, ns, id), None)


class NoTaskPath(FullSaver):
    """LangGraph passes `task_path` only where the signature has it."""

    def put_writes(self, config, writes, task_id):
        super().put_writes(config, writes, task_id)

    async def aput_writes(self, config, writes, task_id):
        self.put_writes(config, writes, task_id)


class WithAllowlist(FullSaver):
    """Its serializer rebuilds only the classes that the application has named."""

    def __init__(self, directory):
        super().__init__(directory)
        self.serde = JsonPlusSerializer(allowed_msgpack_modules=[("shop", "Basket")])


class Pickling(FullSaver):
    """It keeps more than the default serializer does: a tuple stays a tuple."""

    class Serde:
        def dumps_typed(self, value):
            return "pickle", pickle.dumps(value)

        def loads_typed(self, data):
            return pickle.loads(data[1])

    def __init__(self, directory):
        super().__init__(directory)
        self.serde = self.Serde()
