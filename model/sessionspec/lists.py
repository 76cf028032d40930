"""Lists of JSON values under keys: all that the agent SDKs' stores hold."""

from collections.abc import Iterable, Mapping
from typing import TypeAlias

from attrs import evolve, field, frozen

from sessionspec.values import Entry, Error, Json

Key: TypeAlias = tuple[str, ...]


def _items(mapping: Mapping[Key, tuple[Entry, ...]]) -> frozenset[tuple[Key, tuple[Entry, ...]]]:
    return frozenset(mapping.items())


@frozen(cache_hash=True)
class Lists:
    entries: Mapping[Key, tuple[Entry, ...]] = field(factory=dict, eq=_items)
    #: Keys about which the contract no longer settles everything. Each model says what.
    unsettled: frozenset[Key] = frozenset()
    #: The weaker property that a store must have broken to get here.
    flaw: str | None = None

    def __getitem__(self, key: Key) -> list[Json]:
        return [entry.data for entry in self.entries.get(key, ())]

    def holding(self, key: Key, entries: Iterable[Entry]) -> "Lists":
        return evolve(self, entries={**self.entries, key: tuple(entries)})

    def extended(self, key: Key, values: Iterable[Json]) -> "Lists":
        return self.holding(key, (*self.entries.get(key, ()), *map(Entry, values)))

    def without(self, keys: Iterable[Key]) -> "Lists":
        gone = set(keys)
        kept = {key: entries for key, entries in self.entries.items() if key not in gone}
        return evolve(self, entries=kept, unsettled=self.unsettled - gone)

    def unsettling(self, key: Key) -> "Lists":
        return evolve(self, unsettled=self.unsettled | {key})

    def flawed(self, name: str) -> "Lists":
        return evolve(self, flaw=self.flaw or name)


#: Every answer that a call may give, each with the state that it leaves. The usual one is first.
Answers: TypeAlias = list[tuple[Json | Error, Lists]]
