"""Both ends of the stdio protocol for a `segmentlog` store and its operations."""

import contextlib
import functools
import typing
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

import msgspec

import segmentlog
from segmentlog.codec.schema import Schema
from segmentlog.dialects import dialect_named
from sessioncheck.adapters import shapes
from sessioncheck.adapters.segment_codec import trace_record
from sessioncheck.adapters.segments import AwaitedStore
from sessioncheck.compare import Json, plain
from sessioncheck.errors import CannotCheck, DriverError
from sessioncheck.stdio.protocol import RemoteError
from sessioncheck.target import Target

if TYPE_CHECKING:
    from sessioncheck.stdio.link import Link

_KEY = ("session", "segment")
#: The positional parameters of each method, and the type of its result.
_METHODS: dict[str, tuple[Sequence[str], Any]] = {
    "append": ((*_KEY, "entry"), Any),
    "read_all": (_KEY, list[segmentlog.Entry]),
    "create_segment": ((*_KEY, "entries"), Any),
    "truncate": ((*_KEY, "count"), Any),
    "read_entry_count": (_KEY, Any),
    "exists": (_KEY, Any),
    "list_sessions": ((), list[UUID]),
    "list_segments": (("session",), list[UUID]),
    "lookup_session_of": (("segment",), UUID | None),
    "delete_session": (("session",), Any),
    "append_trace": ((*_KEY, "record"), Any),
}
_OPERATIONS: dict[str, tuple[Sequence[str], Any]] = {
    "restore": (_KEY, Any),
    "restore_by_segment": (("segment",), Any),
    "create": (("state",), segmentlog.Head),
    "fork": (("state",), segmentlog.Head),
    "fork_at": ((*_KEY, "turn"), segmentlog.Head),
    "create_compacted_segment": ((*_KEY, "state"), segmentlog.Head),
    "ensure_head_or_fork": (("head", "state"), segmentlog.Head),
    "save_delta": ((*_KEY, "items"), Any),
}
_TYPES: dict[str, Any] = {
    **dict.fromkeys((*_KEY, "new_session", "new_segment"), UUID),
    "entry": segmentlog.Entry,
    "entries": list[segmentlog.Entry],
    "items": list[segmentlog.Item],
    "state": segmentlog.State,
    "head": segmentlog.Head,
}
_KINDS: dict[type[Exception], str] = {
    segmentlog.NotFound: "not_found",
    segmentlog.Conflict: "conflict",
    segmentlog.UnknownTurn: "unknown_turn",
    segmentlog.Corrupt: "corrupt",
    ValueError: "refused",
    BlockingIOError: "busy",
    TimeoutError: "busy",
}


class RemoteStore:
    def __init__(self, link: "Link", handshake: Mapping[str, Json]) -> None:
        self._link = link
        self.dialect = handshake.get("dialect", "current")
        self.close = link.close
        for name in _METHODS:
            setattr(self, name, functools.partial(self.ask, name))

    def ask(self, method: str, *arguments: Any, **options: Any) -> Any:
        names, result_type = (_METHODS | _OPERATIONS)[method]
        given = dict(zip(names, arguments, strict=True)) | options
        params = segmentlog.to_json({k: v for k, v in given.items() if v is not None})
        try:
            return _converted(self._link.ask(method, **params), result_type, self.dialect)
        except RemoteError as error:
            raise _as_native(error, given) from None
        except segmentlog.InvalidEntry as error:
            raise DriverError(f"the driver's result of {method} is malformed: {error}") from None


class RemoteOperations:
    """The driver's own forks and replay where it offers them, and otherwise `segmentlog`'s."""

    def __init__(self, offered: Sequence[str]) -> None:
        self._offered = offered

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name in _OPERATIONS and name in self._offered:
            return lambda store, *arguments, **options: store.ask(name, *arguments, **options)
        operation: Callable[..., Any] = getattr(segmentlog, name)
        return operation


class ServedStore:
    def __init__(self, target: Target, directory: Path, cleanup: contextlib.ExitStack) -> None:
        self._store = AwaitedStore(shapes.open_as("segments", target, cleanup, directory))
        self._dialect = getattr(self._store, "dialect", "current")

    def capabilities(self) -> Json:
        return {"methods": list(_OPERATIONS), "dialect": self._dialect}

    def call(self, method: str, params: Json) -> Json:
        if method not in _METHODS | _OPERATIONS:
            raise CannotCheck(f"unknown method {method!r:.60}")
        options = {
            name: trace_record(value)
            if name == "record"
            else _converted(value, _TYPES.get(name, Any), self._dialect)
            for name, value in params.items()
        }
        arguments = [options.pop(name) for name in (_METHODS | _OPERATIONS)[method][0]]
        if method in _METHODS:
            return segmentlog.to_json(getattr(self._store, method)(*arguments, **options))
        return segmentlog.to_json(getattr(segmentlog, method)(self._store, *arguments, **options))

    def error(self, error: Exception) -> Json:
        kind = next((kind for cls, kind in _KINDS.items() if isinstance(error, cls)), "failed")
        if isinstance(error, segmentlog.Corrupt):
            return {"kind": kind, "line": plain(error.line), "path": str(error.path)}
        return {"kind": kind}


def _converted(data: Json, kind: Any, dialect: str) -> Any:
    """Raises `InvalidEntry`."""
    try:
        return msgspec.convert(data, kind)
    except msgspec.ValidationError as error:
        # The format allows what the quick way does not: unknown fields, and 64 bits in an integer.
        strictly = functools.partial(Schema(dialect_named(dialect), writing=False).conform, data)
        if typing.get_origin(kind) is list:
            return list(strictly(tuple[typing.get_args(kind)[0], ...]))  # type: ignore[misc]
        if kind is segmentlog.Head:
            raise segmentlog.InvalidEntry(str(error)) from None
        return strictly(kind)


def _as_native(error: RemoteError, given: Mapping[str, Any]) -> Exception:
    segment: Any = given["head"].segment if "head" in given else given.get("segment")
    match error.kind:
        case "not_found":
            return segmentlog.NotFound(segment)
        case "conflict":
            return segmentlog.Conflict(given.get("expected_count", -1), -1)
        case "unknown_turn":
            return segmentlog.UnknownTurn(segment, given.get("turn", -1))
        case "corrupt":
            path = error.fields.get("path", f"{segment}.jsonl")
            return segmentlog.Corrupt(path, error.fields.get("line"), str(error))
        case "refused":
            return ValueError(str(error))
    return error
