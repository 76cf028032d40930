"""The declaration, with its model: each key holds some bytes, or None."""

import asyncio
import re
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from sessioncheck.spec import (
    Binding,
    Codec,
    Contract,
    Id,
    Method,
    OneOf,
    Op,
    Payload,
    Property,
    Ref,
    Text,
    on,
)

READ = Property(
    "write-read",
    "A read gives the bytes that were last written, unchanged, on any handle, or else None.",
    "Storage.read",
)
DELETE = Property(
    "delete", "A deleted key reads as None, and deleting nothing is harmless.", "Storage.delete"
)
SEPARATE = Property(
    "keys-are-separate", "No call touches another key, however alike the two are.", "Storage"
)
LIST = Property(
    "list", "A listing holds the whole keys that start with the prefix, sorted.", "Storage.list"
)
NEW_LOOP = Property(
    "any-event-loop",
    "A call works on an event loop of its own, in a new thread, and is done when that loop closes.",
    "Agent.__call__, SnapshotSessionManager.initialize",
)

# A store may normalise slashes, so no key has one at an end or two in a row. One that keeps keys as
# files may refuse a key that is another's folder, which the `+` makes unusual. So is `a/b`,
# since the derived traces write it after `a`.
KEY = Id(
    "session/s{n}/state.json",
    many="many/{n}",
    usual=r"(?!a/b$)[\w.-]{1,100}(/[\w.-]{1,100})*",
    valid=r"(?s)(?!/|.*(\.\.|//|/$)).+",
    also_alike=[
        ["a/b/c", "a/b/d", "a/bc", "ab/c", "c"],
        ["a+", "a+/b", "a+/c/d"],
        ["a.json", "a.tmp", "a.json.tmp", "a", ".a"],
    ],
    checks=SEPARATE,
)
#: A trace spells bytes as text where they are UTF-8.
DATA = Payload(OneOf(Text(), {"hex": OneOf("ff00", "00ff0d0a1a", "c3", bytes(range(256)).hex())}))


def to_bytes(data: Any) -> bytes:
    return bytes.fromhex(data["hex"]) if isinstance(data, dict) else str.encode(data)


def from_bytes(data: Any) -> Any:
    if not isinstance(data, bytes | bytearray):
        return {"not bytes": repr(data)[:200]}
    try:
        return data.decode()
    except UnicodeDecodeError:
        return {"hex": data.hex()}


def _prefixes(stored: Mapping[str, Any]) -> list[str]:
    """Prefixes of the newest keys: whole, cut short, and up to each slash."""
    found = [""]
    for key in [key for key in reversed(list(stored)) if "\\" not in key][:2]:
        slashes = [slash.start() for slash in re.finditer("/", key)]
        found += [key[:end] for at in slashes for end in (at, at + 1)] + [key, key[:-1], key[1:]]
    return [prefix for prefix in dict.fromkeys(found) if not prefix.startswith("/")]


PREFIX = Ref(_prefixes, otherwise=Payload(OneOf("", "x"), valid=lambda p: isinstance(p, str)))

CONTRACT = strands = Contract(
    "strands",
    key={"key": KEY},
    initial=None,
    resends=True,
    properties=[READ, DELETE, SEPARATE, LIST, NEW_LOOP],
    binding=Binding(is_async=True, values=Codec(to_bytes, from_bytes)),
)


@strands.write(Method("write", "key", "data"), data=DATA)
def write(stored: Any, data: Any) -> Iterator[tuple[None, Any]]:
    yield None, data


@strands.read(Method("read", "key"), gives_values=True)
def read(stored: Any) -> Iterator[Any]:
    yield stored


@strands.write(Method("delete", "key"), checks=DELETE)
def delete(stored: Any) -> Iterator[tuple[None, None]]:
    yield None, None


@strands.read(Method("list", "prefix"), key=[], prefix=PREFIX, checks=LIST, overlaps="free")
def list_keys(stored: Mapping[str, Any], prefix: str) -> Iterator[list[str]]:
    yield sorted(key for key, data in stored.items() if data is not None and key.startswith(prefix))


async def on_a_new_loop(method: Any, *arguments: Any) -> Any:
    """As Strands runs each sync call of an agent, and the restoring of every agent."""

    async def call() -> Any:
        return await method(*arguments)

    with ThreadPoolExecutor(1) as thread:
        return await asyncio.wrap_future(thread.submit(asyncio.run, call()))


async def _write(storage: Any, key: str, data: Any) -> None:
    await on_a_new_loop(storage.write, key, to_bytes(data))


async def _read(storage: Any, key: str) -> Any:
    data = await on_a_new_loop(storage.read, key)
    return None if data is None else from_bytes(data)


async def _delete(storage: Any, key: str) -> None:
    await on_a_new_loop(storage.delete, key)


async def _list(storage: Any, prefix: str) -> Any:
    return await on_a_new_loop(storage.list, prefix)


def _on_the_usual_loop(op: Op) -> Iterator[Op]:
    yield op | {"op": op["op"].removesuffix("_on_new_loop")}


_ON_A_NEW_LOOP: Any = {
    "checks": NEW_LOOP,
    "simpler": _on_the_usual_loop,
    "generated": False,
    "audit": "never",
    "overlaps": "never",
}


@strands.write(_write, data=DATA, **_ON_A_NEW_LOOP)
def write_on_new_loop(stored: Any, data: Any) -> Any:
    return write.model(stored, data)


@strands.read(_read, **_ON_A_NEW_LOOP)
def read_on_new_loop(stored: Any) -> Any:
    return read.model(stored)


@strands.write(_delete, **_ON_A_NEW_LOOP)
def delete_on_new_loop(stored: Any) -> Any:
    return delete.model(stored)


@strands.read(_list, key=[], prefix=PREFIX, **_ON_A_NEW_LOOP)
def list_keys_on_new_loop(stored: Mapping[str, Any], prefix: str) -> Any:
    return list_keys.model(stored, prefix)


# An agent is restored, has two turns, and is restored elsewhere. Then its session is deleted.
_LATEST = "session/s1/scopes/agent/default/snapshots/snapshot_latest.json"
strands.example(
    read_on_new_loop(key=_LATEST),
    *(write_on_new_loop(key=_LATEST, data=turn) for turn in ("first", "second")),
    read(key=_LATEST),
    on("B", read_on_new_loop(key=_LATEST)),
    list_keys_on_new_loop(prefix="session/s1/"),
    delete_on_new_loop(key=_LATEST),
    read_on_new_loop(key=_LATEST),
)
# The keys of its history are the longest, with a UUID for the session and one for the snapshot.
_UUID = "019b7a3c-5e10-7c44-9d2e-6f0a1b2c3d4"
_FOLDER = f"session/{_UUID}0/scopes/agent/default/snapshots/immutable_history/"
_HISTORY = [f"{_FOLDER}snapshot_{_UUID}{number}.json" for number in (1, 2)]
strands.example(
    *(write(key=key, data=f"turn {turn}") for turn, key in enumerate(_HISTORY)),
    *(read(key=key) for key in _HISTORY),
    list_keys(prefix=_FOLDER),
)
# A prefix is no pattern, and sorting goes by code point.
_KEYS = ("a_c", "abc", "a-c", "a.c", "Ab", "a/b", "a0", "b")
strands.example(
    *(write(key=key, data="a") for key in _KEYS),
    *(list_keys(prefix=p) for p in ("", "a", "a_", "a%", "a*", "a?", "a.", "a[b]", "a/", "A")),
)
