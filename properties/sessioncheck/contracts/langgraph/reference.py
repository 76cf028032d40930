"""The model as a saver, so that a real graph can run on it."""

import functools
import itertools
import threading
import uuid
from typing import Any

from sessioncheck.contracts.langgraph.graphs import ARGUMENTS, run_graph
from sessioncheck.spec import Op
from sessionspec.langgraph import reading, threads, writing
from sessionspec.langgraph.values import Checkpoint, Place, Saver
from sessionspec.values import Entry


def calls_up_to(saver: Saver, op: Op) -> tuple[Entry, ...]:
    """The calls on the step's graph so far, and then the step's own."""
    call = {name: op[name] for name in ARGUMENTS if name in op}
    earlier = (each for each in saver.graph_calls if each.data["graph"] == op["graph"])
    return (*earlier, Entry(call))


def unless_pruned(saver: Saver, answer: Any, op: Op) -> Any:
    """Pruning may keep any of the past, so what looks back after it is left open."""
    calls = [each.data for each in calls_up_to(saver, op)]
    since = itertools.dropwhile(lambda call: call["do"] != "prune", calls)
    looks_back = any(call.keys() & {"back", "inside"} or call["do"] == "history" for call in since)
    return None if looks_back else answer


def answer_to_last(calls: tuple[Entry, ...]) -> Any:
    """What one graph answers to the last of these calls, if it runs on the model."""
    return _run(calls)[0]


@functools.lru_cache(maxsize=1024)
def _run(calls: tuple[Entry, ...]) -> tuple[Any, Saver]:
    saver = ModelSaver(_run(calls[:-1])[1] if calls[:-1] else Saver())
    try:
        return run_graph(saver, **calls[-1].data), saver.state
    except Exception as error:  # the shrinker may leave calls that make no sense to the graph
        return {"raises": type(error).__name__}, saver.state


class ModelSaver:
    """Of all that the model allows, it does the usual thing. It prunes nothing."""

    def __init__(self, state: Saver) -> None:
        from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

        self.state, self.serde = state, JsonPlusSerializer()
        self._lock = threading.Lock()

    def get_next_version(self, current: int | None, channel: None) -> int:
        return (current or 0) + 1

    def put(self, config: Any, checkpoint: Any, metadata: Any, new_versions: Any) -> Any:
        from langgraph.checkpoint.base import get_checkpoint_metadata

        place, parent = _named(config)
        metadata = get_checkpoint_metadata(config, metadata)
        body = Entry({"checkpoint": self._packed(checkpoint), "metadata": metadata})
        made = Checkpoint(_id(checkpoint["id"]), parent, body)
        with self._lock:
            self.state = writing.stored(self.state, place, made)
        return _config(*place, made.id)

    def put_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        (place, id), task = _named(config), uuid.UUID(task_id).int
        batch = [(channel, self._packed(value)) for channel, value in writes]
        with self._lock:
            _, self.state = next(writing.put_writes(self.state, place, id, task, task_path, batch))

    def get_tuple(self, config: Any) -> Any:
        found = next(reading.get_tuple(self.state, *_named(config)))
        return found and self._as_tuple(found)

    def list(
        self, config: Any, *, filter: Any = None, before: Any = None, limit: Any = None
    ) -> Any:
        place, id = _named(config)
        bound = before and _id(before["configurable"]["checkpoint_id"])
        listing = reading.listing(self.state, [place], id, bound, filter)
        return map(self._as_tuple, listing[:limit])

    def delete_thread(self, thread: str) -> None:
        self.state = threads.delete(self.state, [thread])

    def prune(self, thread_ids: Any) -> None:
        pass

    def _as_tuple(self, found: Any) -> Any:
        from langgraph.checkpoint.base import CheckpointTuple

        thread, ns = found["thread"], found["ns"]
        return CheckpointTuple(
            _config(thread, ns, found["id"]),
            self._unpacked(found["checkpoint"]),
            dict(found["metadata"]),
            found["parent"] and _config(thread, ns, found["parent"]),
            [
                (str(uuid.UUID(int=task)), channel, self._unpacked(value))
                for task, channel, value in found["pending_writes"]
            ],
        )

    def _packed(self, value: Any) -> Any:
        kind, data = self.serde.dumps_typed(value)
        return [kind, data.hex()]

    def _unpacked(self, packed: Any) -> Any:
        return self.serde.loads_typed((packed[0], bytes.fromhex(packed[1])))


def _id(real: str) -> str:
    return f"c{uuid.UUID(real).int}"


def _named(config: Any) -> tuple[Place, Any]:
    where = config["configurable"]
    id = where.get("checkpoint_id")
    return Place(where["thread_id"], where.get("checkpoint_ns", "")), id and _id(id)


def _config(thread: str, ns: str, id: str) -> Any:
    real = str(uuid.UUID(int=int(id[1:])))
    return {"configurable": {"thread_id": thread, "checkpoint_ns": ns, "checkpoint_id": real}}
