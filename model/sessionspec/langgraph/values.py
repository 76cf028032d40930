"""What a checkpoint saver holds: checkpoints, and the writes that tasks have made on each."""

from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from attrs import evolve, field, frozen

from sessionspec.values import Entry, Json, unordered

#: A write to one of these channels has a fixed index. Any other has its position in the batch.
SPECIAL = {"__error__": -1, "__scheduled__": -2, "__interrupt__": -3, "__resume__": -4}


class Place(NamedTuple):
    thread: str
    #: Empty for the root graph.
    ns: str = ""


def age(id: str) -> tuple[int, ...]:
    """Ids sort from the oldest: `c2`, `c2.0`, `c2.1`, `c10`."""
    return tuple(map(int, id[1:].split(".")))


@frozen(cache_hash=True)
class Checkpoint:
    id: str
    parent: str | None
    #: The channels and the metadata.
    body: Entry
    #: It was put, or put again, after a newer one.
    is_late: bool = False


class Write(NamedTuple):
    """The fields are in the order by which writes sort."""

    path: str
    task: int
    position: int
    channel: str
    value: Entry


Writes: TypeAlias = Mapping[tuple[Place, str], tuple[Write, ...]]


@frozen(cache_hash=True)
class Saver:
    #: Oldest first.
    checkpoints: Mapping[Place, tuple[Checkpoint, ...]] = field(factory=dict, eq=unordered)
    #: By checkpoint, which need not have arrived yet.
    writes: Writes = field(factory=dict, eq=unordered)
    #: Where each id was first used, and whether any was then used elsewhere, as no graph does.
    homes: Mapping[str, Place] = field(factory=dict, eq=False)
    shares_ids: bool = False
    #: What has been asked of real graphs, whose threads are apart from all of the above.
    graph_calls: tuple[Entry, ...] = ()

    def __getitem__(self, place: Place) -> tuple[Checkpoint, ...]:
        return self.checkpoints.get(place, ())

    def find(self, place: Place, id: str | None) -> Checkpoint | None:
        """With no id, the newest."""
        return next((each for each in reversed(self[place]) if id in (None, each.id)), None)

    def places(self, thread: str) -> list[Place]:
        return sorted(place for place in self.checkpoints if place.thread == thread)

    def pending(self, place: Place, id: str) -> list[Json]:
        writes = self.writes.get((place, id), ())
        return [[write.task, write.channel, write.value.data] for write in writes]

    def early_writes(self) -> list[tuple[Place, str]]:
        """The checkpoints that have writes and are not there."""
        return [(place, id) for place, id in self.writes if not self.find(place, id)]

    def holding(self, place: Place, checkpoints: Iterable[Checkpoint]) -> "Saver":
        held = {**self.checkpoints, place: tuple(checkpoints)}
        if not held[place]:
            del held[place]
        return evolve(self, checkpoints=held)

    def without_writes(self, is_gone: Callable[[Place, str], bool]) -> "Saver":
        return evolve(self, writes={k: w for k, w in self.writes.items() if not is_gone(*k)})

    def using(self, place: Place, id: str) -> "Saver":
        if id not in self.homes:
            return evolve(self, homes={**self.homes, id: place})
        is_at_home = self.homes[id] == place or self.find(place, id)
        return self if is_at_home else evolve(self, shares_ids=True)
