"""What must hold of the model itself, provided that every new segment gets a fresh id."""

from collections.abc import Iterator

from sessionspec.operations import up_to_turn
from sessionspec.replay import Dialect, replay
from sessionspec.values import Error, Json, Key, Store, exactly


def broken_by(before: Store, after: Store, dialect: Dialect) -> Iterator[str]:
    """The invariants that one step from `before` to `after` breaks."""
    if any(_descends_from_itself(after, key) for key in after.logs):
        yield "lineage has no cycle"
    for key in after.logs.keys() - before.logs.keys():
        if (source := _source(after, key)) and after.logs.get(source) != before.logs.get(source):
            yield "a fork never changes its source"
    for key in after.logs.keys() & before.logs.keys():
        short, long = sorted((before.logs[key].entries, after.logs[key].entries), key=len)
        if exactly(replay(long[: len(short)], dialect)) != exactly(replay(short, dialect)):
            yield "replay of a prefix equals the state at that point"
    for key in after.logs.keys() - before.logs.keys():
        if not _forks_from_its_prefix(before, key, _header(after, key), dialect):
            yield "a fork holds the history of its source at that turn"


def _header(store: Store, key: Key) -> Json:
    return next(iter(store.logs[key].entries), {}) if key in store.logs else {}


def _source(store: Store, key: Key) -> Key | None:
    header = _header(store, key)
    origin = header.get("forked_from") or header.get("compacted_from")
    return Key(key.session, origin["segment_id"]) if origin else None


def _descends_from_itself(store: Store, key: Key) -> bool:
    ancestor: Key | None = key
    for _ in store.logs:
        ancestor = ancestor and _source(store, ancestor)
        if ancestor == key:
            return True
    return False


def _forks_from_its_prefix(before: Store, key: Key, header: Json, dialect: Dialect) -> bool:
    if "forked_from" not in header:
        return True
    origin = header["forked_from"]
    source = before.logs[Key(key.session, origin["segment_id"])]
    prefix = up_to_turn(source.entries, origin["at_turn_index"])
    return not isinstance(prefix, Error) and replay(prefix, dialect)["history"] == header["history"]
