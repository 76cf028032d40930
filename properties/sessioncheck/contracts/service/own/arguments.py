"""The `offer` operation: a call that is ordinary but for one argument."""

import math
from collections.abc import Callable
from typing import Any

from segmentlog import InvalidEntry, service
from sessioncheck.core.steps import Op, Outcome
from sessioncheck.spec import Error
from sessionspec.service import arguments as model
from sessionspec.service.arguments import BAD_COUNT, BAD_KEY, MAX_LEVELS
from sessionspec.service.values import INVALID

#: The kind of each parameter of each method and value, in the order of its signature.
SIGNATURES = {
    "create_session": {
        "app": "name",
        "user": "name",
        "id": "optional name",
        "state": "optional state",
    },
    "get_session": {"key": "key"},
    "list_sessions": {"app": "name", "user": "optional name"},
    "delete_session": {"key": "key"},
    "append_event": {"key": "key", "event": "event"},
    "user_state": {"app": "name", "user": "name"},
    "summarise": {"key": "key", "text": "text", "keep": "count"},
    "store_memory": {"key": "key"},
    "search_memory": {"app": "name", "user": "name", "query": "text", "limit": "count"},
    "Event": {
        "author": "text",
        "parts": "parts",
        "state": "state",
        "role": "optional text",
        "metadata": "object",
        "id": "name",
        "timestamp": "number",
    },
    "Call": {"id": "text", "name": "text", "arguments": "json"},
    "Result": {"id": "text", "name": "text", "response": "json"},
}
#: The kind of each argument that can be offered.
ARGUMENTS = {
    f"{owner}.{name}": kind for owner, kinds in SIGNATURES.items() for name, kind in kinds.items()
}
_KEYWORD_ONLY = ("state", "keep", "limit")
_ERRORS = {InvalidEntry: INVALID, TypeError: BAD_KEY, ValueError: BAD_COUNT}


def _nested(levels: int, wrap: Callable[[object], object]) -> object:
    return wrap(_nested(levels - 1, wrap)) if levels else None


def _endless() -> object:
    value: list[object] = []
    value.append(value)
    return value


VALUES: dict[str, object] = {
    "null": None,
    "true": True,
    "minus one": -1,
    "a float": 1.0,
    "NaN": math.nan,
    "empty text": "",
    "three letters": "abc",
    "bytes": b"abc",
    "an empty list": [],
    "a list of three": ["a", "b", "c"],
    "a tuple of two": ("a", "b"),
    "a tuple of four": ("a", "b", "c", "d"),
    "a tuple with empty text": ("a", "", "c"),
    "a tuple with a number": ("a", "b", 1),
    "an object with a number for a name": {1: 1},
    "an object with a set": {"user:k": 1, "k": {1}},
    "an object with a tuple": {"k": [(1,)]},
    "an object with infinity": {"k": {"n": math.inf}},
    "an object with a set as temp:": {"temp:k": {1}},
    "an object without end": {"k": _endless()},
    "lists to the limit": _nested(MAX_LEVELS, lambda inner: [inner]),
    "lists past the limit": _nested(MAX_LEVELS + 1, lambda inner: [inner]),
    "objects to the limit": _nested(MAX_LEVELS, lambda inner: {"k": inner}),
    "objects past the limit": _nested(MAX_LEVELS + 1, lambda inner: {"k": inner}),
}


def refusal(argument: str, value: str) -> Error | None:
    return model.refusal(ARGUMENTS[argument], VALUES[value])


def is_in_event(argument: str) -> bool:
    return argument.startswith(("Event.", "Call.", "Result."))


def is_argument(argument: str) -> bool:
    if argument not in ARGUMENTS:
        raise ValueError(f"it must be one of {', '.join(ARGUMENTS)}")
    return True


def can_be_offered(value: str, argument: str, partial: bool = False) -> bool:
    if value not in VALUES:
        raise ValueError(f"it must be one of {', '.join(VALUES)}")
    if not refusal(argument, value) and not (partial and is_in_event(argument)):
        raise ValueError("a value that is fit can only be offered in a partial event")
    return True


def offer(sessions: Any, key: service.SessionKey, op: Op) -> None:
    owner, _, name = op["argument"].partition(".")
    value = VALUES[op["value"]]
    if owner in ("Call", "Result"):
        part = getattr(service, owner)(**dict.fromkeys(SIGNATURES[owner], "f") | {name: value})
        owner, name, value = "Event", "parts", (part,)
    if owner == "Event":
        fields: Any = {"author": "user", "partial": op.get("partial", False), name: value}
        owner, name, value = "append_event", "event", service.Event(**fields)
    usual = {"key": key, "event": service.Event("user"), "text": "so far", "query": "tea"}
    given = usual | key._asdict() | {name: value}
    arguments = [given[n] for n in SIGNATURES[owner] if n not in _KEYWORD_ONLY]
    getattr(sessions, owner)(*arguments, **{n: given[n] for n in _KEYWORD_ONLY if n in given})


def outcome_of(error: Exception) -> Outcome | None:
    named = _ERRORS.get(type(error))
    return {"error": named.kind} if named else None
