"""What the adapters of the agent SDKs share: values on the way in and out, and refusals."""

import contextlib
import copy
import json
import re
import weakref
from collections.abc import Callable, Iterator
from typing import Any

from sessioncheck.compare import Json, is_exotic, plain, same
from sessioncheck.contract import Adapter, Place
from sessioncheck.errors import DriverError, describe
from sessioncheck.execution.awaits import call_on_the_loop
from sessioncheck.execution.tamper import Cancelled
from sessioncheck.stdio.protocol import RemoteError
from sessioncheck.steps import BUSY, REFUSED, Op, Outcome
from sessioncheck.target import Target

#: A value with this field cannot be serialised: in the store's hands, the field is an `object()`.
POISON = {"unserialisable": {"$unserialisable": True}}
CHANGED_ARGUMENTS = "the store changed the objects that it was given"

_USUAL_ID = re.compile(r"[\w-]{1,100}", re.ASCII)
_USUAL_SUBPATH = re.compile(r"subagents/[\w-]{1,60}(/[\w-]{1,60})*", re.ASCII)
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")
_MAX_USUAL_BYTES = 400_000
_BUSY = re.compile(r"\b(locked|busy|deadlock|serializ\w+ (access|failure))", re.I)
_STALE = re.compile(r"Stale|Conflict|Concurren")
_READS = ("get_", "load", "list_")

_open_handles: "weakref.WeakSet[ListAdapter]" = weakref.WeakSet()


def kind_of(error: Exception) -> str:
    """`busy`, `conflict` or `failed`. Neither SDK has errors of its own for the first two."""
    if isinstance(error, RemoteError):
        return error.kind if error.kind in ("busy", "conflict") else "failed"
    if _STALE.search(type(error).__name__):
        return "conflict"
    waited = isinstance(error, BlockingIOError | FileExistsError | TimeoutError)
    return "busy" if waited or _BUSY.search(describe(error)) else "failed"


def is_poisoned(value: Json) -> bool:
    return isinstance(value, dict) and "unserialisable" in value


def is_refusable(op: Op) -> bool:
    """Whether the operation has an id or a value that a store is free to turn down."""
    ids = (op[name] for name in ("project", "session") if name in op)
    text = json.dumps(op, ensure_ascii=False)
    return (
        not all(map(_USUAL_ID.fullmatch, ids))
        or ("subpath" in op and not _USUAL_SUBPATH.fullmatch(op["subpath"]))
        or is_exotic(op)
        or len(text) > _MAX_USUAL_BYTES
        or _LONE_SURROGATE.search(text) is not None
        or any(field in text for field in ('"$unserialisable"', '"provider_data"'))
    )


def batches(op: Op, field: str, numbered: Callable[[int], Json]) -> Iterator[list[Json]]:
    """The values in `field`, or else `count` numbered ones, `each` at a time."""
    if field in op:
        yield op[field]
        return
    end, each = op.get("first", 0) + op["count"], op.get("each") or op["count"]
    for start in range(op.get("first", 0), end, each):
        yield [numbered(n) for n in range(start, min(start + each, end))]


class ListAdapter(Adapter):
    def __init__(self, target: Target, place: Place) -> None:
        self._target = target
        self._place = place
        self._cleanup = contextlib.ExitStack()
        #: Whether another handle has written since this one was opened.
        self._may_be_stale = False
        _open_handles.add(self)

    def close(self) -> None:
        _open_handles.discard(self)
        self._cleanup.close()

    def perform(self, op: Op) -> Outcome:
        if not op["op"].startswith(_READS):
            for other in _open_handles:
                other._may_be_stale |= other is not self
        return super().perform(op)

    def error(self, error: Exception, op: Op) -> Outcome | None:
        if isinstance(error, DriverError | Cancelled):
            return None
        kind = kind_of(error)
        is_stale = kind == "conflict" and self._may_be_stale and not op["op"].startswith(_READS)
        if is_stale or is_refusable(op):
            return REFUSED
        return {"error": BUSY, "exception": describe(error)} if kind != "failed" else None

    def _ask(self, method: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        self._place.beat()
        if self._target.handshake:  # a driver's methods block, which would stop the loop
            return method(*arguments, **options)
        return call_on_the_loop(method, *arguments, **options)

    def _write(self, op: Op, values: list[Json], send: Callable[[list[Any]], Any]) -> Json:
        given = list(map(native, values))
        send(given)
        if not op.get("scribble"):
            return None
        intact = same(as_data(given), values)
        scribble(given)
        return None if intact else CHANGED_ARGUMENTS

    def _read(self, op: Op, answer: Any) -> Json:
        data = as_data(answer)
        if op.get("scribble"):
            scribble(answer)
        return data


def native(value: Json) -> Any:
    return copy.deepcopy(value) | ({"unserialisable": object()} if is_poisoned(value) else {})


def as_data(answer: Any) -> Json:
    """What a store makes of an object that is not JSON is its own affair."""
    if isinstance(answer, list):
        return [as_data(value) if is_poisoned(value) else plain(value) for value in answer]
    return plain(answer | POISON if is_poisoned(answer) else answer)


def scribble(held: Any) -> None:
    """Changes every dictionary in it and empties the outer list, as a careless caller would."""

    def mark(value: Any) -> None:
        if isinstance(value, dict | list):
            for inner in list(value.values() if isinstance(value, dict) else value):
                mark(inner)
        if isinstance(value, dict):
            value["scribbled"] = True

    mark(held)
    if isinstance(held, list):
        held.clear()
