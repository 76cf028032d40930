"""How a trace spells the values that are not JSON.

Each is an object with one field, such as `{"$bytes": "00ff"}`. The exception is a tuple, which
LangGraph's serializer gives back as a list: it is a list whose first element is `"$tuple"`.
"""

import dataclasses
import enum
import math
import uuid
from collections import deque
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple


class Colour(enum.Enum):
    RED = "red"


class Role(enum.StrEnum):
    ADMIN = "admin"


class Priority(enum.IntEnum):
    HIGH = 2


@dataclasses.dataclass
class Order:
    item: Any
    price: Any


class Point(NamedTuple):
    x: Any
    y: Any


_ENUMS = {"Colour.RED": Colour.RED, "Role.ADMIN": Role.ADMIN, "Priority.HIGH": Priority.HIGH}
_MAKERS: dict[str, Any] = {
    "$bytes": bytes.fromhex,
    "$datetime": datetime.fromisoformat,
    "$date": date.fromisoformat,
    "$time": time.fromisoformat,
    "$timedelta": lambda seconds: timedelta(seconds=seconds),
    "$uuid": uuid.UUID,
    "$decimal": Decimal,
    "$float": float,
    "$path": Path,
    "$set": set,
    "$frozenset": frozenset,
    "$deque": deque,
    "$numbered": dict,
    "$enum": _ENUMS.get,
    "$dataclass": lambda fields: Order(**fields),
    "$namedtuple": lambda fields: Point(**fields),
}
_UNSET = [("status", "success"), ("example", False)]


def as_value(data: Any) -> Any:
    if isinstance(data, list):
        values = [as_value(each) for each in data]
        return tuple(values) if data[:1] == ["$tuple"] else values
    if not isinstance(data, dict):
        return data
    fields = {name: as_value(field) for name, field in data.items()}
    if len(fields) != 1:
        return fields
    [(tag, inner)] = fields.items()
    if tag in ("$message", "$document", "$model"):
        return _as_model(tag, inner)
    return _MAKERS[tag](inner) if tag in _MAKERS else fields


def _as_model(tag: str, fields: Any) -> Any:
    """`RunInfo` stands for an application's pydantic model, as LangGraph knows nothing of it."""
    from langchain_core.documents import Document
    from langchain_core.messages import messages_from_dict
    from langchain_core.outputs import RunInfo

    if tag == "$message":
        return messages_from_dict([{"type": fields["type"], "data": fields}])[0]
    return Document(**fields) if tag == "$document" else RunInfo(**fields)


def as_json(value: Any) -> Any:
    if type(value) in (str, int, bool, type(None)):
        return value
    match value:
        case enum.Enum():
            return {"$enum": f"{type(value).__name__}.{value.name}"}
        case Point():
            return {"$namedtuple": as_json(value._asdict())}
        case list() | tuple(("$tuple", *_)):
            return [as_json(each) for each in value]
        case dict() if any(type(name) is int for name in value):
            return {"$numbered": sorted(map(list, value.items()), key=str)}
        case dict():
            return {name: as_json(field) for name, field in value.items()}
        case float() if not math.isfinite(value):
            return {"$float": str(value)}
        case bytes():
            return {"$bytes": value.hex()}
        case datetime():
            return {"$datetime": value.isoformat()}
        case date():
            return {"$date": value.isoformat()}
        case time():
            return {"$time": value.isoformat()}
        case timedelta():
            return {"$timedelta": value.total_seconds()}
        case uuid.UUID():
            return {"$uuid": str(value)}
        case Decimal():
            return {"$decimal": str(value)}
        case Path():
            return {"$path": str(value)}
        case set():
            return {"$set": sorted(value, key=str)}
        case frozenset():
            return {"$frozenset": sorted(value, key=str)}
        case deque():
            return {"$deque": as_json(list(value))}
        case Order():
            return {"$dataclass": as_json(vars(value))}
    return _model_as_json(value) if hasattr(value, "model_dump") else value


def _model_as_json(model: Any) -> Any:
    """A pydantic model, without the fields that are unset."""
    kind = type(model).__name__
    always = ("content", "id", "tool_calls") if kind == "AIMessage" else ("content",)
    fields = {
        name: as_json(value)
        for name, value in model
        if name in always or (value not in (None, [], {}) and (name, value) not in _UNSET)
    }
    if kind.endswith(("Message", "MessageChunk")):
        return {"$message": fields}
    return {{"Document": "$document", "RunInfo": "$model"}.get(kind, f"${kind}"): fields}


def with_our_classes(saver: Any) -> Any:
    """A serializer with an allowlist rebuilds only the classes that the application has named."""
    serde = getattr(saver, "serde", None)
    if not hasattr(getattr(serde, "serde", serde), "with_msgpack_allowlist"):
        return saver
    from langchain_core.outputs import RunInfo

    classes = (Colour, Role, Priority, Order, Point, RunInfo)
    names = [(each.__module__, each.__name__) for each in classes]
    return saver.with_allowlist(names) if hasattr(saver, "with_allowlist") else saver
