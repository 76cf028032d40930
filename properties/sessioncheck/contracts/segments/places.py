"""The places in an entry, and what does not belong in each."""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from sessioncheck.contracts.segments.entries import Shapes
from sessioncheck.core.compare import Json
from sessioncheck.spec import OneOf
from sessioncheck.spec.context import Context
from sessioncheck.spec.pools import Extreme
from sessionspec.replay import Dialect

Path: TypeAlias = Sequence[str | int]

SOME_UUID = "019abcde-0000-7000-8000-000000000000"
#: Fields that take more than one type.
_ANY_TYPE = ("payload", "reasoning")
_WRONG: dict[type, list[Json]] = {
    str: [1],
    int: [1.0, -1, 2**64, True],
    float: ["1"],
    bool: [0],
    list: ["a"],
    dict: ["a"],
}
_NOT_BASE64 = ["a", "aGk", "aGl=", "aG k="]


class Place(NamedTuple):
    path: Path
    #: As `kind.field`, and with `[]` for an element. Some objects have no kind.
    name: str
    value: Json

    def misfits(self) -> list[Json]:
        if self.path[-1] in _ANY_TYPE:
            return []
        return _NOT_BASE64 if self.name == "image.data" else _WRONG.get(type(self.value), [])


def entries_at(extreme: Extreme, dialect: Dialect, session: str) -> Iterator[Json]:
    """Entries that between them have every kind of entry, item and input. A header is first."""
    at = Context({}, {"session": session}, next_number=itertools.count(1).__next__, extreme=extreme)
    return OneOf(*Shapes(dialect).entries.values()).edges(at)


def every_kind(dialect: Dialect, number: int = 1) -> Iterator[Json]:
    """Entries with every field filled in, and real ids."""
    for entry in entries_at(Extreme(["a"], number), dialect, SOME_UUID):
        origins = entry.keys() & {"forked_from", "compacted_from"}
        yield entry | {name: entry[name] | {"segment_id": SOME_UUID} for name in origins}


def places(value: Json, path: Path = (), name: str = "") -> Iterator[Place]:
    """Each field but the tags, for which a number is left free, and each element."""
    if path:
        yield Place(path, name, value)
    if name.endswith(".payload"):
        return
    if isinstance(value, list):
        for index, element in enumerate(value):
            yield from places(element, (*path, index), f"{name}[]")
    elif isinstance(value, dict):
        for field in (field for field in value if field != "kind"):
            kind = "" if field == "ts" else value.get("kind", "")
            yield from places(value[field], (*path, field), f"{kind}.{field}")


def replaced(value: Json, path: Path, new: Json) -> Json:
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = replaced(value[path[0]], path[1:], new)
    return copy
