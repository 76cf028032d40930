"""Python values that JSON data cannot stand for, to put into entries."""

import enum
from collections import OrderedDict
from collections.abc import Callable, Sequence
from typing import Any

import msgspec
from msgspec import structs

from segmentlog import entries
from sessioncheck.core.compare import Json


def _cycle() -> list[object]:
    holder: list[object] = []
    holder.append(holder)
    return holder


#: Values that no log can hold. A trace names one as `{"$python": name}`.
UNSTORABLE: dict[str, Callable[[], object]] = {
    "nan": lambda: float("nan"),
    "infinity": lambda: float("inf"),
    "huge integer": lambda: 10**5000,
    "object": object,
    "bytes": lambda: b"a",
    "set": lambda: {1},
    "number as key": lambda: {1: 2},
    "lone surrogate": lambda: "\ud83d",
    "lone surrogate as key": lambda: {"\ud83d": 1},
    "cycle": _cycle,
    "entry": lambda: entries.TurnEnd(1, 1),
}


def with_value_at(held: Any, path: Sequence[str | int], value: Json) -> Any:
    """A copy of an entry, or of its JSON, with the value at that path."""
    if not path:
        is_named = isinstance(value, dict) and "$python" in value
        return UNSTORABLE[value["$python"]]() if is_named else value
    step: Any = path[0]
    if isinstance(held, msgspec.Struct):
        return structs.replace(held, **{step: with_value_at(getattr(held, step), path[1:], value)})
    copy = dict(held) if isinstance(held, dict) else list(held)
    copy[step] = with_value_at(held[step], path[1:], value)
    return type(held)(copy)


def _as_enum(value: Any) -> Any:
    return enum.Enum("Choice", {"ONE": value}, type=type(value))["ONE"]  # type: ignore[index]


#: For each way of being loose, what it does to a field, and to a value in a payload.
LOOSENESS: dict[str, tuple[dict[type, Any], dict[type, Any]]] = {
    "lists for tuples": ({tuple: list}, {}),
    "tuples for lists": ({}, {list: tuple}),
    "subclasses": (
        {str: _as_enum, int: _as_enum},
        {str: _as_enum, int: _as_enum, float: _as_enum, dict: OrderedDict},
    ),
    "integers for floats": ({float: lambda x: int(x) if x.is_integer() and x else x}, {}),
    "more digits": ({float: lambda x: x * (1 + 1e-9)}, {}),
}


def loosened(value: Any, how: str, *, in_payload: bool = False) -> Any:
    """A value that means the same, in other types than a store gives back."""
    if isinstance(value, msgspec.Struct):
        fields = structs.asdict(value).items()
        loose = {k: loosened(v, how, in_payload=k == "payload") for k, v in fields}
        if "user_segments" in loose:
            loose["user_segments"] = loose["user_segments"] or ()
        return structs.replace(value, **loose)
    if isinstance(value, dict):
        value = {key: loosened(field, how, in_payload=True) for key, field in value.items()}
    elif isinstance(value, list | tuple):
        value = type(value)(loosened(element, how, in_payload=in_payload) for element in value)
    change = LOOSENESS[how][in_payload].get(type(value))
    return change(value) if change else value
