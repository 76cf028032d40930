"""Reading checkpoints: one, a listing, and the history of a channel."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from sessionspec.langgraph.values import SPECIAL, Checkpoint, Place, Saver, age
from sessionspec.values import Json, Weaker, exactly


def shown(saver: Saver, place: Place, checkpoint: Checkpoint) -> Json:
    where = {"thread": place.thread, "ns": place.ns, "id": checkpoint.id}
    writes = saver.pending(place, checkpoint.id)
    return {**where, "parent": checkpoint.parent, **checkpoint.body.data, "pending_writes": writes}


def by_task(writes: Iterable[Json]) -> list[Json]:
    """For where the order of tasks is free. Only a task's ordinary writes keep their order."""
    return sorted(writes, key=lambda write: (write[0], SPECIAL.get(write[1], 0)))


def get_tuple(saver: Saver, place: Place, id: str | None) -> Iterator[Any]:
    found = saver.find(place, id)
    yield found and shown(saver, place, found)
    for late in (each for each in saver[place] if each.is_late and id is None):
        yield Weaker("newest-by-id", shown(saver, place, late))


def updated_channels(saver: Saver, place: Place, id: str) -> Iterator[Any]:
    """A graph can work them out from the versions, so a saver that forgets them loses nothing."""
    if found := saver.find(place, id):
        versions, seen = (found.body.data[name] for name in ("channel_versions", "versions_seen"))
        updated = sorted(name for name in versions if versions[name] != seen["agent"].get(name))
        yield from (updated, Weaker("updated-channels", None))
    else:
        yield None


def listing(
    saver: Saver,
    places: Iterable[Place],
    id: str | None = None,
    before: str | None = None,
    filter: Mapping[str, Json] | None = None,
) -> list[Json]:
    """Newest first within each place."""

    def is_wanted(checkpoint: Checkpoint) -> bool:
        metadata = checkpoint.body.data["metadata"]
        return (
            id in (None, checkpoint.id)
            and (before is None or age(checkpoint.id) < age(before))
            and all(exactly(metadata.get(k)) == exactly(v) for k, v in (filter or {}).items())
        )

    return [
        shown(saver, place, each)
        for place in places
        for each in reversed(saver[place])
        if is_wanted(each)
    ]


def channel_history(saver: Saver, place: Place, id: str | None, channel: str) -> Json:
    """The channel's value at the nearest ancestor that has one, and all its writes since."""
    by_id = {each.id: each for each in saver[place]}
    target, newest_first = saver.find(place, id), []
    parent = target.parent if target else None
    seed: Json = {}
    while parent in by_id and not seed:
        ancestor = by_id[parent]
        newest_first += [w for w in reversed(saver.pending(place, parent)) if w[1] == channel]
        values, parent = ancestor.body.data["channel_values"], ancestor.parent
        seed = {"seed": values[channel]} if channel in values else {}
    return {**seed, "writes": newest_first[::-1]}
