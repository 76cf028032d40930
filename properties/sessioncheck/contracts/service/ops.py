"""The operations: their shapes, and short ways to write them."""

import json
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from sessioncheck.adapters.service_ops import DEFAULTS
from sessioncheck.compare import Json
from sessioncheck.steps import Op

_MAX_BATCH = 5000
_MAX_SECONDS = 10**8


class Shape(NamedTuple):
    is_read: bool
    required: str
    optional: str = ""


SHAPES = {
    "create": Shape(False, "session", "state as show scribble"),
    "delete": Shape(False, "session"),
    "hold": Shape(False, "session as"),
    "append": Shape(False, "session event", "via retry poison show scribble"),
    "append_many": Shape(False, "session count", "at"),
    "set_state": Shape(False, "session state", "via"),
    "save": Shape(False, "session", "via"),
    "summarise": Shape(False, "session text keep", "via"),
    "store_memory": Shape(False, "session"),
    "read_events": Shape(True, "session", "last since scribble"),
    "read_history": Shape(True, "session"),
    "read_state": Shape(True, "session", "scribble"),
    "read_summary": Shape(True, "session"),
    "ask_summary": Shape(True, "session"),
    "read_user_state": Shape(True, ""),
    "list_sessions": Shape(True, "", "in_order"),
    "search_memory": Shape(True, "query", "limit"),
    "try_generated_ids": Shape(True, ""),
}

_NUMBER = (int, float)
_TYPES: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("app", "user", "session", "as", "via", "text", "query"), (str,)),
    **dict.fromkeys(("id", "author", "role", "name"), (str,)),
    **dict.fromkeys(("state", "event", "extra", "args", "response"), (dict,)),
    **dict.fromkeys(("call", "result", "native"), (dict,)),
    **dict.fromkeys(("retry", "poison", "show", "scribble", "in_order", "partial"), (bool,)),
    **dict.fromkeys(("count", "keep", "last", "limit"), (int,)),
    **dict.fromkeys(("at", "since"), _NUMBER),
    "parts": (list,),
    # Of the operations in `own`.
    **dict.fromkeys(("argument", "value", "log", "how"), (str,)),
    **dict.fromkeys(("tell", "resume", "buried"), (bool,)),
    **dict.fromkeys(("others", "before"), (list,)),
    "refuse": (int,),
}
_BOUNDS = {
    "count": (1, _MAX_BATCH),
    "limit": (1, _MAX_BATCH),
    **dict.fromkeys(("keep", "last", "at", "since"), (0, _MAX_SECONDS)),
}
_TOOL_FIELDS = {"call": "id name args", "result": "id name response"}


def validate(op: Op, shapes: Mapping[str, Shape] = SHAPES) -> None:
    if (shape := shapes.get(op["op"])) is None:
        raise ValueError(f"unknown operation {op['op']!r:.60}")
    try:
        json.dumps(op, allow_nan=False, ensure_ascii=False).encode()
    except ValueError:
        raise ValueError("NaN, Infinity and lone surrogates are not JSON data") from None
    fields = {name: value for name, value in op.items() if name != "op"}
    if op["op"] == "list_sessions" and fields.get("user", "") is None:
        del fields["user"]
    _validate_fields(fields, op["op"], shape.required, f"{shape.optional} app user")
    if not all(fields.get(name, True) for name in ("app", "user", "session")):
        raise ValueError("an app, a user and a session need a name")
    if op["op"] == "summarise" and not re.fullmatch(r"(?s)\S(.*\S)?", op["text"]):
        raise ValueError("a summary needs text, with no blanks around it")
    if op["op"] == "set_state" and any(name.startswith(("app:", "user:")) for name in op["state"]):
        raise ValueError("set_state is for the session's own state")
    if "event" in op:
        _validate_event(op["event"])


def _validate_event(event: Json) -> None:
    _validate_fields(event, "an event", "id author", "role parts state at partial extra")
    if not event["id"]:
        raise ValueError("an event needs an id")
    for part in event.get("parts", ()):
        if not isinstance(part, dict) or len(part) != 1:
            raise ValueError('a part has one of "text", "call", "result" and "native"')
        _validate_fields(part, "a part", "", "text call result native")
        for kind in part.keys() & _TOOL_FIELDS.keys():
            _validate_fields(part[kind], f"a {kind}", _TOOL_FIELDS[kind], "")


def _validate_fields(fields: dict[str, Json], what: str, required: str, optional: str) -> None:
    for name in required.split():
        if name not in fields:
            raise ValueError(f'{what} needs "{name}"')
    for name, value in fields.items():
        if name not in f"{required} {optional}".split():
            raise ValueError(f"{what} takes no {name!r:.60}")
        if type(value) not in _TYPES[name]:
            raise ValueError(f'"{name}" must be of type {_TYPES[name][-1].__name__}')
        if name in _BOUNDS and not _BOUNDS[name][0] <= value <= _BOUNDS[name][1]:
            raise ValueError('"{}" must be from {:,} to {:,}'.format(name, *_BOUNDS[name]))


class At(NamedTuple):
    """Writes the operations on one session."""

    session: str = "s"
    user: str = DEFAULTS["user"]
    app: str = DEFAULTS["app"]

    def op(self, name: str, **fields: Any) -> Op:
        """The session is left out of operations that take none, and so is each default."""
        named = {
            field: value
            for field, value in reversed(self._asdict().items())
            if DEFAULTS.get(field) != value and (field != "session" or field in SHAPES[name][1])
        }
        return {"op": name, **named, **{key.rstrip("_"): value for key, value in fields.items()}}

    def create(self, state: Json = None, **fields: Any) -> Op:
        return self.op("create", **({"state": state} if state else {}), **fields)

    def append(self, event: Json, **fields: Any) -> Op:
        return self.op("append", event=event, **fields)

    def summarise(self, keep: int, text: str = "so far", **fields: Any) -> Op:
        return self.op("summarise", text=text, keep=keep, **fields)

    def hold(self, name: str = "x") -> Op:
        return self.op("hold", as_=name)


def said(number: int, text: str = "hi", **fields: Any) -> Json:
    return {"id": f"e{number}", "author": "user", "parts": [{"text": text}], **fields}


def setting(number: int, state: Json, **fields: Any) -> Json:
    return {"id": f"e{number}", "author": "agent", "state": state, **fields}
