"""Which arguments the service takes. A call with any other raises, and changes nothing."""

import math
from collections.abc import Callable

from sessionspec.service.sessions import TEMP
from sessionspec.service.values import INVALID
from sessionspec.values import Error

MAX_LEVELS = 127
BAD_KEY = Error("type_error")
BAD_COUNT = Error("value_error")


def refusal(kind: str, value: object) -> Error | None:
    """The error for this value, given where one of that kind belongs."""
    if value is None and kind.startswith("optional "):
        return None
    kind = kind.removeprefix("optional ")
    if kind == "key":
        if not isinstance(value, tuple) or len(value) != 3:
            return BAD_KEY
        return None if all(map(_is_name, value)) else INVALID
    if kind == "count":
        return None if type(value) is int and value >= 0 else BAD_COUNT
    return None if _TAKES[kind](value) else INVALID


def _is_text(value: object) -> bool:
    return type(value) is str


def _is_name(value: object) -> bool:
    return _is_text(value) and value != ""


def _is_number(value: object) -> bool:
    return type(value) is int or (type(value) is float and math.isfinite(value))


def _is_json(value: object, levels: int = MAX_LEVELS) -> bool:
    if type(value) is dict and all(map(_is_text, value)):
        value = list(value.values())
    if type(value) is list:
        return levels > 0 and all(_is_json(inner, levels - 1) for inner in value)
    return value is None or type(value) in (str, bool) or _is_number(value)


def _is_object(value: object) -> bool:
    return type(value) is dict and _is_json(value)


def _is_state(value: object) -> bool:
    return type(value) is dict and _is_object(
        {name: v for name, v in value.items() if not str(name).startswith(TEMP)}
    )


_TAKES: dict[str, Callable[[object], bool]] = {
    "text": _is_text,
    "name": _is_name,
    "number": _is_number,
    "json": _is_json,
    "object": _is_object,
    "state": _is_state,
    # Plain data is never an event, a call or a result.
    "event": lambda value: False,
    "parts": lambda value: isinstance(value, tuple | list) and all(map(_is_text, value)),
}
