"""The Claude Agent SDK's `SessionStore`.

A key is (project, session, subpath), and the main transcript's subpath is empty. A read yields
each allowed answer, and a write each answer with the store that it leaves.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypeAlias

from attrs import evolve, field, frozen

from sessionspec.history import deduplicated
from sessionspec.values import Entry, Json, Weaker, unordered

Key: TypeAlias = tuple[str, str, str]


@frozen(cache_hash=True)
class Transcripts:
    entries: Mapping[Key, tuple[Entry, ...]] = field(factory=dict, eq=unordered)
    #: The keys whose summary a repeated or interrupted write has left open.
    unsettled: frozenset[Key] = frozenset()
    #: Every uuid that was ever appended, so that most appends need not look for theirs.
    uuids: frozenset[str] = field(default=frozenset(), eq=False)
    #: Every key that was ever appended to or deleted.
    named: frozenset[Key] = field(default=frozenset(), eq=False)

    def __getitem__(self, key: Key) -> list[Json]:
        return [entry.data for entry in self.entries.get(key, ())]

    def holding(self, key: Key, entries: Iterable[Entry]) -> "Transcripts":
        return evolve(self, entries={**self.entries, key: tuple(entries)})

    def extended(self, key: Key, values: list[Json]) -> "Transcripts":
        longer = self.holding(key, (*self.entries.get(key, ()), *map(Entry, values)))
        return evolve(longer, uuids=self.uuids | _uuids(values), named=self.named | {key})

    def without(self, keys: Iterable[Key]) -> "Transcripts":
        gone = set(keys)
        kept = {key: entries for key, entries in self.entries.items() if key not in gone}
        return evolve(self, entries=kept, unsettled=self.unsettled - gone, named=self.named | gone)

    def unsettling(self, key: Key) -> "Transcripts":
        return evolve(self, unsettled=self.unsettled | {key})


Results: TypeAlias = Iterator[tuple[Json, Transcripts]]


def append(store: Transcripts, key: Key, entries: list[Json]) -> Results:
    everything, uuids = store.extended(key, entries), _uuids(entries)
    is_unique = len(uuids) == sum("uuid" in entry for entry in entries)
    is_new = uuids.isdisjoint(store.uuids)
    if is_unique and (is_new or uuids.isdisjoint(_uuids(store[key]))):
        sound = [everything]
        yield None, everything
    else:
        everything = everything.unsettling(key)
        held = everything.entries[key]
        names = [entry.data.get("uuid", index) for index, entry in enumerate(held)]
        sound = [everything.holding(key, kept) for kept in deduplicated(names, held)]
        yield from ((None, after) for after in dict.fromkeys(sound))
        yield Weaker("uuid-once", None), everything
    if not is_new:
        confused = (c for after in sound for c in _uuids_confused(store, after, key, uuids))
        yield from ((Weaker("uuid-scope", None), after) for after in dict.fromkeys(confused))


def load(store: Transcripts, key: Key) -> Iterator[Json]:
    """A store need not tell an empty transcript from one that was never written."""
    yield store[key] or None
    if store.entries.get(key) == ():
        yield []


def delete(store: Transcripts, key: Key) -> Results:
    """Deleting the main transcript takes its subkeys along."""
    main = (*key[:2], "")
    if key == main:
        yield None, store.without([key, *(k for k in store.entries if k[:2] == key[:2])])
    else:
        after = store.without([key])
        # An empty folder may be left where the session had only this subkey.
        yield None, after if store[main] else after.unsettling(main)


def sessions(store: Transcripts, project: str) -> list[str]:
    return sorted(
        k[1] for k, held in store.entries.items() if k[0] == project and held and not k[2]
    )


def optional_sessions(store: Transcripts, project: str) -> set[str]:
    """The sessions that a listing may show or not: with only subkeys, empty, or unsettled."""
    known = {key[1] for key in (*store.entries, *store.unsettled) if key[0] == project}
    unsettled = {key[1] for key in store.unsettled if key[0] == project and not key[2]}
    return known - set(sessions(store, project)) | unsettled


def summaries(store: Transcripts, project: str, fold: Callable[[list[Json]], Json]) -> list[Json]:
    """Pairs of a session and its summary's data, which the SDK's own `fold` defines."""
    return [[session, fold(store[project, session, ""])] for session in sessions(store, project)]


def subkeys(store: Transcripts, project: str, session: str) -> list[str]:
    held = (key for key, entries in store.entries.items() if entries)
    return sorted(key[2] for key in held if key[:2] == (project, session) and key[2])


def _uuids(entries: Iterable[Json]) -> frozenset[str]:
    return frozenset(entry["uuid"] for entry in entries if "uuid" in entry)


def _uuids_confused(
    before: Transcripts, after: Transcripts, key: Key, uuids: frozenset[str]
) -> Iterator[Transcripts]:
    """What a store makes of it that takes a uuid to be unique in a session, a project, or at all.

    It keeps the entry out, or moves it here from where it was.
    """
    for shared in (2, 1, 0):
        others = [k for k in before.entries if k != key and k[:shared] == key[:shared]]
        taken = uuids & _uuids(entry for k in others for entry in before[k])
        if taken := taken - _uuids(before[key]):
            yield _dropping(after, [key], taken)
            yield _dropping(after, others, taken)


def _dropping(store: Transcripts, keys: Iterable[Key], uuids: frozenset[str]) -> Transcripts:
    for key in keys:
        kept = [entry for entry in store.entries[key] if entry.data.get("uuid") not in uuids]
        if len(kept) < len(store.entries[key]):
            store = store.holding(key, kept).unsettling(key)
    return store
