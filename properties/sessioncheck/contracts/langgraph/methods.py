"""A saver's methods, and how their parameters and results go over stdio."""

from collections.abc import Mapping
from types import SimpleNamespace
from typing import Any

from sessioncheck.contracts.langgraph.objects import as_json, as_value
from sessioncheck.spec import Codec, Method, Wire

_OF_A_TUPLE = ("config", "checkpoint", "metadata", "parent_config", "pending_writes")


def _to_json(value: Any) -> Any:
    """A tuple goes as a list, and a `CheckpointTuple` as an object."""
    if hasattr(value, "pending_writes"):
        return {name: _to_json(getattr(value, name)) for name in _OF_A_TUPLE}
    if isinstance(value, list) or type(value) is tuple:
        return [_to_json(each) for each in value]
    if isinstance(value, Mapping) and all(isinstance(name, str) for name in value):
        return {name: _to_json(field) for name, field in value.items()}
    return as_json(value)


def _as_tuple(data: Any) -> Any:
    return data and SimpleNamespace(**{name: as_value(data.get(name)) for name in _OF_A_TUPLE})


def _as_tuples(listing: Any) -> Any:
    return [_as_tuple(each) for each in listing]


def _as_writes(pairs: Any) -> Any:
    return [(channel, as_value(value)) for channel, value in pairs]


def _method(name: str, *positional: str, **options: Any) -> Method:
    return Method(name, *positional, twin=f"a{name}", **options)


_VALUES = Codec(as_value, _to_json)
CODECS = {"checkpoint": _VALUES, "writes": Codec(_as_writes, _to_json)}
METHODS = (
    _method("put", "config", "checkpoint", "metadata", "new_versions"),
    _method("put_writes", "config", "writes", "task_id", "task_path"),
    _method("get_tuple", "config", returns=Codec(_as_tuple, _to_json)),
    _method(
        "list",
        "config",
        filter="filter",
        before="before",
        limit="limit",
        returns=Codec(_as_tuples, _to_json),
        iterates=True,
    ),
    Method("get_next_version", "current", "channel"),
    _method("delete_thread", "thread_id", optional=True),
    _method("copy_thread", "source_thread_id", "target_thread_id", optional=True),
    _method("prune", "thread_ids", strategy="strategy", optional=True),
    _method("delete_for_runs", "run_ids", optional=True),
    _method(
        "get_delta_channel_history",
        config="config",
        channels="channels",
        returns=_VALUES,
        optional=True,
    ),
)


def _error_fields(error: Exception) -> Any:
    return {"kind": "unsupported"} if isinstance(error, NotImplementedError) else None


def _exception(error: Any, given: Mapping[str, Any]) -> Any:
    return NotImplementedError(str(error)) if error.kind == "unsupported" else error


WIRE = Wire(error_fields=_error_fields, exception=_exception, attributes={"task_path": True})
