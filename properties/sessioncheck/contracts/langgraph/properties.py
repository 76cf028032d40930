"""The contract's named properties, from the general to the specific."""

from typing import Any

from sessioncheck.spec import Property, Trace

_ASSUMED = "what callers commonly assume"
#: A trace of at most this many calls is taken to be shrunk.
_SHORT = 6

PUT_GET = Property(
    "put-get",
    "A checkpoint that was put comes back by its id, and the newest one when no id is given.",
    "BaseCheckpointSaver.get_tuple",
)
LIST = Property(
    "list",
    "A listing has the checkpoints that match `filter` and `before`, newest first, up to `limit`.",
    "BaseCheckpointSaver.list",
)
VALUES = Property(
    "channel-values",
    "A checkpoint has the values that it was put with, inherited ones too, and no emptied one.",
    "Checkpoint.channel_values",
)
VERSIONS = Property(
    "channel-versions",
    "Each new version is higher than the last, and a checkpoint keeps those that it was put with.",
    "BaseCheckpointSaver.get_next_version",
)
METADATA = Property(
    "metadata",
    "Metadata comes back as it was put, with the scalars that the run's config holds.",
    "BaseCheckpointSaver.put, get_checkpoint_metadata",
)
PARENTS = Property(
    "parent-links",
    "A checkpoint's parent is the one that the config named when it was put.",
    "CheckpointTuple.parent_config",
)
FORKS = Property(
    "forks-are-separate",
    "Two children of one checkpoint each keep their own values.",
    "CheckpointMetadata.source",
)
WRITES = Property(
    "pending-writes",
    "A checkpoint has each write that was put for it once, and a task's last special write.",
    "BaseCheckpointSaver.put_writes",
)
WRITES_ORDER = Property(
    "writes-order",
    "Pending writes are ordered by task path, task id and index.",
    "BaseCheckpointSaver.get_tuple",
)
DELTA = Property(
    "delta-history",
    "A channel's history is its nearest stored value, and the writes of the ancestors since.",
    "BaseCheckpointSaver.get_delta_channel_history",
)
SEPARATE = Property(
    "threads-are-separate",
    "No call touches another thread or namespace, however alike their names are.",
    "BaseCheckpointSaver",
)
DELETE = Property(
    "delete-thread",
    "Deleting a thread removes its checkpoints and writes in every namespace, and nothing else.",
    "BaseCheckpointSaver.delete_thread",
)
COPY = Property(
    "copy-thread",
    "A copy has all the checkpoints and writes of its source, and is independent of it.",
    "BaseCheckpointSaver.copy_thread",
)
PRUNE = Property(
    "prune",
    "Pruning keeps the newest checkpoint of each namespace whole, or with `delete` nothing.",
    "BaseCheckpointSaver.prune",
)
RUNS = Property(
    "delete-for-runs",
    "Deleting runs removes their checkpoints and writes, and leaves the others whole.",
    "BaseCheckpointSaver.delete_for_runs",
)
GRAPH = Property(
    "graph-runs-alike",
    "A real graph has the same results and history on the saver as on the model.",
    "BaseCheckpointSaver",
)
LOSSY = Property(
    "lossy-values",
    "In JavaScript, a value that the default serializer cannot keep is turned down, or costs no "
    "other data.",
    "BaseCheckpointSaver.put",
)
NEWEST_BY_ID = Property(
    "newest-by-id",
    "A checkpoint that arrives after a newer one takes its place by its id.",
    "Checkpoint.id",
    "implied",
)
FIRST_WRITE = Property(
    "first-write-stays",
    "A task that sends its ordinary writes again does not replace them.",
    _ASSUMED,
    "implied",
)
LIST_SCOPE = Property(
    "list-scope",
    "A listing with no namespace covers all of them, with no config all threads, with an id that "
    "checkpoint, and with a limit of zero nothing.",
    _ASSUMED,
    "implied",
)
ID_SCOPE = Property(
    "ids-are-scoped",
    "One checkpoint id in two threads or namespaces names two checkpoints.",
    _ASSUMED,
    "implied",
)
UPDATED = Property(
    "updated-channels", "A checkpoint keeps its list of updated channels.", _ASSUMED, "implied"
)
ERASES = Property(
    "delete-erases-values", "A deleted thread's channel values are not kept.", _ASSUMED, "implied"
)
#: Only the sign is `implied`: the serializer fails on a large float that comes back as an integer.
SIGN_OF_ZERO = Property("exact-numbers", "`-0.0` keeps its sign.", _ASSUMED, "implied")

PROPERTIES = (
    *(PUT_GET, LIST, VALUES, VERSIONS, METADATA, PARENTS, FORKS, WRITES, WRITES_ORDER, DELTA),
    *(SEPARATE, DELETE, COPY, PRUNE, RUNS, GRAPH, LOSSY),
    *(NEWEST_BY_ID, FIRST_WRITE, LIST_SCOPE, ID_SCOPE, UPDATED, ERASES),
)
_BY_FIELD = {
    "channel_values": VALUES,
    "channel_versions": VERSIONS,
    "versions_seen": VERSIONS,
    "metadata": METADATA,
    "parent": PARENTS,
    "ts": PUT_GET,
    "v": PUT_GET,
    "pending_writes": WRITES,
}


def name_failure(calls: Trace, found: Any, derived: Property | None) -> str | None:
    """By the field that is wrong, unless a short trace needs two threads or a write to a whole one.

    A long trace has yet to be shrunk, and most of what is in it has nothing to do with the failure.
    """
    named = _by_field(calls, found)
    is_specific = derived is not None and PROPERTIES.index(derived) >= PROPERTIES.index(SEPARATE)
    if named is None or derived is GRAPH or (is_specific and len(calls) <= _SHORT):
        return None
    return named.name


def _by_field(calls: Trace, found: Any) -> Property | None:
    if calls[-1]["op"] == "put":
        return VERSIONS if "get_next_version" in str(found.actual) else None
    field = found.path.partition(".")[2].partition(".")[0].partition("[")[0]
    if found.kind == "reordered" and "writes[" in found.path:
        return WRITES_ORDER
    if calls[-1]["op"] == "get_delta_channel_history":
        return DELTA
    if field == "channel_values" and any("parent" in op for op in calls):
        return FORKS
    return _BY_FIELD.get(field)
