"""The Claude Agent SDK's `SessionStore`.

A key is (project, session, subpath), and the main transcript's subpath is empty. A session is
unsettled once a repeated or interrupted write has left its summary open to more than one reading.
"""

from collections.abc import Callable, Iterator

from sessionspec.lists import Answers, Key, Lists
from sessionspec.values import Entry, Json


def append(store: Lists, key: Key, entries: list[Json]) -> Answers:
    everything = store.extended(key, entries)
    uuids = [entry["uuid"] for entry in everything[key] if "uuid" in entry]
    if {entry["uuid"] for entry in entries if "uuid" in entry}.isdisjoint(_repeated(uuids)):
        return [(None, everything)]
    everything = everything.unsettling(key)
    once = [everything.holding(key, kept) for kept in _stored_once(everything.entries[key])]
    return [(None, after) for after in dict.fromkeys([*once, everything.flawed("uuid-once")])]


def load(store: Lists, key: Key) -> Answers:
    """A store need not tell an empty transcript from one that was never written."""
    return [(store[key] or None, store), *[([], store)] * (store.entries.get(key) == ())]


def delete(store: Lists, key: Key) -> Answers:
    """Deleting the main transcript takes its subkeys along."""
    if not key[2]:
        return [(None, store.without([key, *(k for k in store.entries if k[:2] == key[:2])]))]
    after = store.without([key])
    # An empty folder may be left where the session had only this subkey.
    return [(None, after if store[(*key[:2], "")] else after.unsettling((*key[:2], "")))]


def sessions(store: Lists, project: str) -> list[str]:
    return sorted(
        k[1] for k, held in store.entries.items() if k[0] == project and held and not k[2]
    )


def optional_sessions(store: Lists, project: str) -> set[str]:
    """Those that a listing may show or leave out: they have only subkeys, or no entries."""
    known = {key[1] for key in (*store.entries, *store.unsettled) if key[0] == project}
    return known - set(sessions(store, project))


def summaries(store: Lists, project: str, fold: Callable[[list[Json]], Json]) -> list[Json]:
    """Pairs of a session and its summary's data, which the SDK's own `fold` defines."""
    return [[session, fold(store[project, session, ""])] for session in sessions(store, project)]


def subkeys(store: Lists, project: str, session: str) -> list[str]:
    held = (key for key, entries in store.entries.items() if entries)
    return sorted(key[2] for key in held if key[:2] == (project, session) and key[2])


def _repeated(uuids: list[str]) -> set[str]:
    seen: set[str] = set()
    return {uuid for uuid in uuids if uuid in seen or seen.add(uuid)}  # type: ignore[func-returns-value]


def _stored_once(entries: tuple[Entry, ...]) -> Iterator[list[Entry]]:
    """Either copy's body may win, at either copy's position."""
    names = [entry.data.get("uuid", index) for index, entry in enumerate(entries)]
    pairs = list(zip(names, entries, strict=True))
    for order in (list(dict.fromkeys(names)), list(dict.fromkeys(reversed(names)))[::-1]):
        for bodies in (dict(reversed(pairs)), dict(pairs)):
            yield [bodies[name] for name in order]
