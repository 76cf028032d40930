"""A sync and async saver with a JSON file for each thread."""

import asyncio
import base64
import fcntl
import hashlib
import json
import os
import uuid
from contextlib import contextmanager

from langgraph.checkpoint.base import (
    WRITES_IDX_MAP,
    BaseCheckpointSaver,
    CheckpointTuple,
    get_checkpoint_id,
    get_checkpoint_metadata,
)


def address(config):
    values = config["configurable"]
    return str(values["thread_id"]), values.get("checkpoint_ns", ""), get_checkpoint_id(config)


def config_for(thread, ns, checkpoint_id):
    values = {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": checkpoint_id}
    return {"configurable": values}


def sync_directory(directory):
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def space_in(spaces, ns):
    """A namespace's checkpoints and pending writes, both by checkpoint id."""
    return spaces.setdefault(ns, {"checkpoints": {}, "writes": {}})


class FileSaver(BaseCheckpointSaver):
    """Writers take a file lock and replace a thread's file at once; copies and prunes."""

    def __init__(self, directory):
        super().__init__()
        directory.mkdir(parents=True, exist_ok=True)
        self.directory = directory

    def encode(self, value):
        kind, body = self.serde.dumps_typed(value)
        return [kind, base64.b64encode(body).decode()]

    def decode(self, pair):
        return self.serde.loads_typed((pair[0], base64.b64decode(pair[1])))

    def path_of(self, thread):
        name = hashlib.sha256(thread.encode("utf-8", "surrogatepass")).hexdigest()
        return self.directory / f"{name}.thread"

    @contextmanager
    def locked(self):
        with open(self.directory / "lock", "a") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def read_file(self, path):
        try:
            return json.loads(path.read_bytes())
        except FileNotFoundError:
            return {"thread": None, "spaces": {}}

    def read(self, thread):
        return self.read_file(self.path_of(thread))["spaces"]

    def write(self, thread, spaces):
        if spaces:
            draft = self.directory / f"{uuid.uuid4().hex}.draft"
            try:
                with open(draft, "w") as file:
                    file.write(json.dumps({"thread": thread, "spaces": spaces}))
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self.path_of(thread))
            finally:
                draft.unlink(missing_ok=True)
        else:
            self.path_of(thread).unlink(missing_ok=True)
        sync_directory(self.directory)

    def write_order(self, write):
        return write["path"], write["task"], write["index"]

    def load(self, thread, ns, checkpoint_id, space):
        record = space["checkpoints"][checkpoint_id]
        writes = sorted(space["writes"].get(checkpoint_id, {}).values(), key=self.write_order)
        return CheckpointTuple(
            config_for(thread, ns, checkpoint_id),
            self.decode(record["checkpoint"]),
            self.decode(record["metadata"]),
            config_for(thread, ns, record["parent"]) if record["parent"] else None,
            [(write["task"], write["channel"], self.decode(write["value"])) for write in writes],
        )

    def get_tuple(self, config):
        thread, ns, checkpoint_id = address(config)
        space = space_in(self.read(thread), ns)
        checkpoint_id = checkpoint_id or max(space["checkpoints"], default=None)
        if checkpoint_id not in space["checkpoints"]:
            return None
        return self.load(thread, ns, checkpoint_id, space)

    def list(self, config, *, filter=None, before=None, limit=None):
        values = (config or {}).get("configurable", {})
        if "thread_id" in values:
            files = [self.read_file(self.path_of(str(values["thread_id"])))]
        else:
            with self.locked():
                files = [self.read_file(path) for path in self.directory.glob("*.thread")]
        bound = get_checkpoint_id(before) if before else None
        places = [
            (file["thread"], ns, checkpoint_id, space)
            for file in files
            for ns, space in file["spaces"].items()
            if values.get("checkpoint_ns") in (None, ns)
            for checkpoint_id in space["checkpoints"]
            if values.get("checkpoint_id") in (None, "", checkpoint_id)
            and (bound is None or checkpoint_id < bound)
        ]
        count = 0
        for place in sorted(places, key=lambda place: (place[2], *place[:2]), reverse=True):
            if limit is not None and count >= limit:
                return
            saved = self.load(*place)
            if all(saved.metadata.get(key) == value for key, value in (filter or {}).items()):
                count += 1
                yield saved

    def put(self, config, checkpoint, metadata, new_versions):
        thread, ns, parent = address(config)
        record = {
            "parent": parent,
            "checkpoint": self.encode(checkpoint),
            "metadata": self.encode(get_checkpoint_metadata(config, metadata)),
        }
        with self.locked():
            spaces = self.read(thread)
            space_in(spaces, ns)["checkpoints"][checkpoint["id"]] = record
            self.write(thread, spaces)
        return config_for(thread, ns, checkpoint["id"])

    def put_writes(self, config, writes, task_id, task_path=""):
        thread, ns, checkpoint_id = address(config)
        with self.locked():
            spaces = self.read(thread)
            held = space_in(spaces, ns)["writes"].setdefault(checkpoint_id, {})
            for position, (channel, value) in enumerate(writes):
                index = WRITES_IDX_MAP.get(channel, position)
                slot = f"{index} {task_id}"
                if index < 0 or slot not in held:
                    held[slot] = {
                        "path": task_path,
                        "task": task_id,
                        "index": index,
                        "channel": channel,
                        "value": self.encode(value),
                    }
            self.write(thread, spaces)

    def delete_thread(self, thread_id):
        with self.locked():
            self.write(str(thread_id), {})

    def to_copy(self, spaces):
        return spaces

    def copy_thread(self, source_thread_id, target_thread_id):
        with self.locked():
            if spaces := self.read(str(source_thread_id)):
                self.write(str(target_thread_id), self.to_copy(spaces))

    def survivors(self, records):
        """The latest checkpoint and, where delta channels are in use, its ancestors."""
        kept = [max(records)]
        metadata = (self.decode(record["metadata"]) for record in records.values())
        if any("counters_since_delta_snapshot" in entry for entry in metadata):
            while (parent := records[kept[-1]]["parent"]) in records and parent not in kept:
                kept.append(parent)
        return kept

    def prune(self, thread_ids, *, strategy="keep_latest"):
        if strategy not in ("keep_latest", "delete"):
            raise ValueError(f"unknown strategy {strategy!r}")
        with self.locked():
            for thread in map(str, thread_ids):
                spaces = self.read(thread) if strategy == "keep_latest" else {}
                for space in spaces.values():
                    records = space["checkpoints"]
                    kept = self.survivors(records) if records else []
                    for checkpoint_id in set(records).difference(kept):
                        del records[checkpoint_id]
                        space["writes"].pop(checkpoint_id, None)
                self.write(thread, spaces)

    async def aget_tuple(self, config):
        return await asyncio.to_thread(self.get_tuple, config)

    async def alist(self, config, *, filter=None, before=None, limit=None):
        listing = self.list(config, filter=filter, before=before, limit=limit)
        for saved in await asyncio.to_thread(tuple, listing):
            yield saved

    async def aput(self, config, checkpoint, metadata, new_versions):
        return await asyncio.to_thread(self.put, config, checkpoint, metadata, new_versions)

    async def aput_writes(self, config, writes, task_id, task_path=""):
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id):
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def acopy_thread(self, source_thread_id, target_thread_id):
        await asyncio.to_thread(self.copy_thread, source_thread_id, target_thread_id)

    async def aprune(self, thread_ids, *, strategy="keep_latest"):
        await asyncio.to_thread(self.prune, thread_ids, strategy=strategy)
