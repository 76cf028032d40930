"""Writes that must be refused."""

import json
from collections.abc import Iterator

from sessioncheck.contracts.fsstore import spellings
from sessioncheck.contracts.fsstore.fields import misfits, tour
from sessioncheck.contracts.fsstore.steps import FIRST, op_on
from sessioncheck.contracts.fsstore.values import UNSTORABLE
from sessioncheck.contracts.segments.near_misses import holding, is_foreign, nested
from sessioncheck.contracts.segments.places import Path, Place, every_kind, places
from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Op
from sessionspec.replay import DIALECTS, Dialect
from sessionspec.spelling import MAX_DEPTH
from sessionspec.values import Key


def write_unstorable(key: Key, call: str, entry: Json, path: Path, value: Json) -> Op:
    return op_on("write_unstorable", key, call=call, entry=entry, path=list(path), value=value)


def wrong_values(place: Place) -> list[Json]:
    if place.path[-1] == "payload":
        numbers = [2**64, -(2**63) - 1, [2**64], {"a": -(2**63) - 1}]
        return [*numbers, *({"$python": name} for name in UNSTORABLE)]
    names = {
        str: ["lone surrogate", "bytes"],
        float: ["nan", "infinity"],
        dict: ["entry"],
        list: ["set"],
    }.get(type(place.value), [])
    too_large = [3.5e38, -1e39, 10**400] * isinstance(place.value, float)
    return [*misfits(place), *too_large, *({"$python": name} for name in ["object", *names])]


def unstorable(dialect: Dialect) -> Iterator[Op]:
    for entry, place in tour(every_kind(dialect)):
        for value in wrong_values(place):
            yield write_unstorable(FIRST, "append", entry, place.path, value)
        if isinstance(place.value, float):
            for call in ("create_segment", "from_json"):
                yield write_unstorable(FIRST, call, entry, place.path, 3.5e38)
    for entry in holding(None, dialect):
        path = list(places(entry))[-1].path
        for payload in nested(MAX_DEPTH + 1 - len(path)):
            yield write_unstorable(FIRST, "append", entry, path, payload)
    record = {"ts": 1, "turn": 1, "kind": "lifecycle", "label": "a", "data": [1]}
    for field, value in (("ts", -1), ("label", 1), ("data", {"$python": "nan"})):
        yield write_unstorable(FIRST, "append_trace", record, [field], value)
    yield from _of_the_other_dialect(dialect)


def _of_the_other_dialect(dialect: Dialect) -> Iterator[Op]:
    [(name, other)] = [pair for pair in DIALECTS.items() if pair[1] is not dialect]
    entries = [entry for entry in every_kind(other) if is_foreign(entry, dialect)]
    entries += [json.loads(spelling.text) for spelling in spellings.foreign_parts(dialect)]
    for entry in entries:
        for call in ("append", "from_json"):
            yield write_unstorable(FIRST, call, entry, ["ts"], 1) | {"dialect": name}
