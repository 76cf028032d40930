"""The arguments of a write that must be refused: a sound entry, a place in it, and a value."""

from collections.abc import Iterator
from typing import Any

import attrs

from sessioncheck.contracts.fsstore.fields import every_field, misfits
from sessioncheck.contracts.fsstore.values import UNSTORABLE
from sessioncheck.contracts.segments.near_misses import holding, is_foreign, nested
from sessioncheck.contracts.segments.places import Path, Place, every_kind, places, replaced
from sessioncheck.contracts.segments.values import ENTRY, RECORD, turn_end
from sessioncheck.core.compare import Json
from sessioncheck.spec import OneOf, Op
from sessioncheck.spec.context import Context
from sessioncheck.spec.dependent import Dependent, Undrawn
from sessionspec.replay import DIALECTS, Dialect
from sessionspec.spelling import MAX_DEPTH

_CALLS = ("append", "create_segment", "append_trace", "from_json")
_NOT_OF_THE_TYPE = {
    str: ["lone surrogate", "bytes"],
    float: ["nan", "infinity"],
    dict: ["entry"],
    list: ["set"],
}


def _wrong_values(place: Place) -> list[Json]:
    if place.path[-1] == "payload":
        numbers = [2**64, -(2**63) - 1, [2**64], {"a": -(2**63) - 1}]
        return [*numbers, *({"$python": name} for name in UNSTORABLE)]
    names = ["object", *_NOT_OF_THE_TYPE.get(type(place.value), [])]
    too_large = [3.5e38, -1e39, 10**400] if isinstance(place.value, float) else []
    return [*misfits(place), *too_large, *({"$python": name} for name in names)]


def _draw_path(at: Context) -> Json:
    return list(at.choose.pick(list(places(at.op["entry"]))).path)


def _draw_value(at: Context) -> Json:
    [place] = (each for each in places(at.op["entry"]) if list(each.path) == at.op["path"])
    return at.choose.pick(_wrong_values(place))


def _is_sound(entry: Json, at: Context) -> bool:
    if "dialect" in at.op:
        at = attrs.evolve(at, details={"dialect": at.op["dialect"]})
    return (RECORD if at.op["call"] == "append_trace" else ENTRY).accepts(entry, at)


def _is_in_the_entry(path: Json, at: Context) -> bool:
    return isinstance(path, list) and replaced(at.op["entry"], path, None) is not None


def _is_known(value: Json, at: Context) -> bool:
    return not isinstance(value, dict) or "$python" not in value or value["$python"] in UNSTORABLE


ARGUMENTS: dict[str, Any] = {
    "call": Dependent(
        "append", draw=lambda at: at.choose.pick(_CALLS[:2]), valid=OneOf(*_CALLS).accepts
    ),
    "entry": Dependent(turn_end(1), draw=ENTRY.draw, valid=_is_sound),
    "path": Dependent(["ts"], draw=_draw_path, valid=_is_in_the_entry),
    "value": Dependent(-1, draw=_draw_value, valid=_is_known),
    # The entry's dialect, if that is not the store's.
    "dialect": Undrawn(Dependent("current", valid=OneOf(*DIALECTS).accepts)),
}


def every_kind_of_misfit(dialect: Dialect) -> Iterator[Op]:
    """The arguments for each wrong value of each field, and for the other dialect's entries."""
    for entry, place in every_field(every_kind(dialect)):
        yield from (_with("append", entry, place.path, value) for value in _wrong_values(place))
        if isinstance(place.value, float):
            for call in ("create_segment", "from_json"):
                yield _with(call, entry, place.path, 3.5e38)
    for entry in holding(None, dialect):
        path = list(places(entry))[-1].path
        for payload in nested(MAX_DEPTH + 1 - len(path)):
            yield _with("append", entry, path, payload)
    record = {"ts": 1, "turn": 1, "kind": "lifecycle", "label": "a", "data": [1]}
    for field, value in (("ts", -1), ("label", 1), ("data", {"$python": "nan"})):
        yield _with("append_trace", record, [field], value)
    for name, other in DIALECTS.items():
        for entry in every_kind(other):
            if is_foreign(entry, dialect):
                yield _with("append", entry, ["ts"], 1) | {"dialect": name}


def _with(call: str, entry: Json, path: Path, value: Json) -> Op:
    return {"call": call, "entry": entry, "path": list(path), "value": value}
