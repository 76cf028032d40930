"""The declaration, with its model: each key holds some bytes, or None."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from sessioncheck.spec import (
    Binding,
    Codec,
    Contract,
    Id,
    Method,
    OneOf,
    Payload,
    Property,
    Ref,
    Text,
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

# A store may normalise slashes, so no key has one at an end or two in a row. One that keeps keys as
# files may refuse a key that is another's folder, which the `+` makes unusual.
KEY = Id(
    "session/s{n}/state.json",
    many="many/{n}",
    usual=r"[\w.-]{1,100}(/[\w.-]{1,100})*",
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
    """Of the newest keys: whole, cut short, and up to each slash."""
    found = [""]
    for key in [key for key in reversed(list(stored)) if "\\" not in key][:2]:
        slashes = [slash.start() for slash in re.finditer("/", key)]
        found += [key[:end] for at in slashes for end in (at, at + 1)] + [key, key[:-1], key[1:]]
    return [prefix for prefix in dict.fromkeys(found) if not prefix.startswith("/")]


CONTRACT = strands = Contract(
    "strands",
    key={"key": KEY},
    initial=None,
    properties=[READ, DELETE, SEPARATE, LIST],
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


@strands.read(
    Method("list", "prefix"),
    key=[],
    prefix=Ref(_prefixes, otherwise=Payload(OneOf("", "x"), valid=lambda p: isinstance(p, str))),
    checks=LIST,
    overlaps="free",
)
def list_keys(stored: Mapping[str, Any], prefix: str) -> Iterator[list[str]]:
    yield sorted(key for key, data in stored.items() if data is not None and key.startswith(prefix))


# A prefix is no pattern, and sorting goes by code point.
_KEYS = ("a_c", "abc", "a-c", "a.c", "Ab", "a/b", "a0", "b")
strands.example(
    *(write(key=key, data="a") for key in _KEYS),
    *(list_keys(prefix=p) for p in ("", "a", "a_", "a%", "a*", "a?", "a.", "a[b]", "a/", "A")),
)
