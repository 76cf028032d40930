"""Checks what callers give, and turns it into the JSON that is stored and back."""

import json
import math
from typing import TypeAlias

from segmentlog.codec.jsontext import MAX_DEPTH, TOO_DEEP
from segmentlog.errors import InvalidEntry
from segmentlog.fields import Json
from segmentlog.service.values import Call, Event, Result

Record: TypeAlias = dict[str, Json]

APP, USER, TEMP = "app:", "user:", "temp:"


def copied(value: Json, where: str = "value", depth: int = 0) -> Json:
    """A deep copy. Raises `InvalidEntry` for anything that would not read back as it is."""
    kind = type(value)
    if value is None or kind in (str, int, bool) or (kind is float and math.isfinite(value)):
        return value
    if depth >= MAX_DEPTH:
        raise InvalidEntry(f"{where[:60]}: {TOO_DEEP}")
    if kind is list:
        return [copied(v, f"{where}[{index}]", depth + 1) for index, v in enumerate(value)]
    if kind is dict:
        return {
            text(name, f"a key of {where}"): copied(v, f"{where}[{name!r}]", depth + 1)
            for name, v in value.items()
        }
    raise InvalidEntry(f"{where} is {value if kind is float else f'a {kind.__name__}'}, not JSON")


def text(value: object, where: str) -> str:
    if type(value) is not str:
        raise InvalidEntry(f"{where} must be a str, not {type(value).__name__}")
    return value


def name(value: object, where: str) -> str:
    if not (checked := text(value, where)):
        raise InvalidEntry(f"{where} must not be empty")
    return checked


def lasting(state: object) -> Record:
    """The state without its `temp:` part, which may hold anything."""
    pairs = _object(state, "state").items()
    kept: Record = copied(
        {key: v for key, v in pairs if not text(key, "a key of state").startswith(TEMP)}, "state"
    )
    return kept


def shared_part(state: Record) -> Record:
    return {key: value for key, value in state.items() if key.startswith((APP, USER))}


def own_part(state: Record) -> Record:
    return {key: value for key, value in state.items() if not key.startswith((APP, USER))}


def from_event(event: Event) -> Record:
    if not isinstance(event, Event):
        raise InvalidEntry(f"an event must be an Event, not {type(event).__name__}")
    if not isinstance(event.parts, tuple | list):
        raise InvalidEntry(f"parts must be a tuple, not {type(event.parts).__name__}")
    if type(event.timestamp) not in (int, float):
        raise InvalidEntry(f"a timestamp must be a number, not {type(event.timestamp).__name__}")
    return {
        "id": name(event.id, "an event's id"),
        "author": text(event.author, "an author"),
        "role": None if event.role is None else text(event.role, "a role"),
        "parts": [_from_part(part) for part in event.parts],
        "state": lasting(event.state),
        "metadata": copied(_object(event.metadata, "metadata"), "metadata"),
        "timestamp": copied(event.timestamp, "the timestamp"),
    }


def to_event(stored: Record) -> Event:
    """The event shares its lists and dicts with the record."""
    fields: Record = stored | {"parts": tuple(map(_to_part, stored["parts"]))}
    return Event(**fields)


def is_same_event(first: Record, second: Record) -> bool:
    """A retry may be stamped anew. As text, `1`, `1.0` and `true` differ."""
    left, right = (json.dumps(e | {"timestamp": 0}, sort_keys=True) for e in (first, second))
    return left == right


def _object(value: object, where: str) -> Record:
    if not isinstance(value, dict):
        raise InvalidEntry(f"{where} must be a dict, not {type(value).__name__}")
    return value


def _from_part(part: object) -> Record:
    if isinstance(part, str):
        return {"text": text(part, "a part")}
    if isinstance(part, Call):
        kind, body = "call", {"arguments": copied(part.arguments, "arguments")}
    elif isinstance(part, Result):
        kind, body = "result", {"response": copied(part.response, "response")}
    else:
        raise InvalidEntry(f"a part must be a str, Call or Result, not {type(part).__name__}")
    return {kind: {"id": text(part.id, "a call's id"), "name": text(part.name, "a tool"), **body}}


def _to_part(part: Record) -> str | Call | Result:
    if "call" in part:
        return Call(**part["call"])
    return Result(**part["result"]) if "result" in part else text(part["text"], "a part")
