"""Holds a value against the annotations of the stored types, under one dialect."""

import functools
import math
import warnings
from collections.abc import Mapping
from typing import Any, NoReturn
from uuid import UUID

import attrs
from msgspec import Struct, structs
from msgspec import inspect as types

from segmentlog import inputs
from segmentlog.codec.jsontext import checked_text, is_base64, storable, to_f32
from segmentlog.dialects import Dialect
from segmentlog.entries import Config
from segmentlog.errors import DialectWarning, InvalidEntry
from segmentlog.ids import parse_id

_Path = tuple[str | int, ...]
_JSON_NAMES: dict[type, str] = {
    type(None): "null",
    bool: "a boolean",
    int: "an integer",
    float: "a float",
    str: "a string",
    list: "an array",
    tuple: "an array",
    dict: "an object",
}


@attrs.frozen
class Schema:
    """Reading leaves out what the dialect does not know. Writing refuses it instead."""

    dialect: Dialect
    writing: bool

    def conform(self, value: object, annotation: Any) -> Any:
        """`value`, given as JSON or as stored types, in the form in which it reads back."""
        return self._any(value, _type_of(annotation), ())

    def _any(self, value: object, kind: types.Type, path: _Path) -> Any:
        match kind:
            case types.StrType() if isinstance(value, str):
                return checked_text(value)
            case types.UnionType():
                return self._union(value, kind.types, path)
            case types.StructType():
                return self._union(value, (kind,), path)
            case types.VarTupleType() if isinstance(value, list | tuple):
                return tuple(self._any(v, kind.item_type, (*path, i)) for i, v in enumerate(value))
            case types.IntType():
                return _integer(value, kind.ge, kind.le, path)
            case types.Metadata(type=types.IntType(ge=low), extra={"le": high}):
                return _integer(value, low, high, path)
            case types.Metadata(extra={"base64": True}):
                return _base64(value, path)
            case types.BoolType() if isinstance(value, bool):
                return value
            case types.FloatType() if isinstance(value, int | float) and type(value) is not bool:
                return self._float(value, path)
            case types.LiteralType():
                return self._choice(value, kind.values, path)
            case types.UUIDType():
                parsed = parse_id(value) if isinstance(value, str) else value
                return parsed if isinstance(parsed, UUID) else _fail(path, "expected a UUID")
            case types.AnyType():
                return storable(value, level=len(path) + 1)
        _fail(path, f"cannot be {_describe(value)}")

    def _union(self, value: object, options: tuple[types.Type, ...], path: _Path) -> Any:
        if value is None and isinstance(options[-1], types.NoneType):
            return None
        objects = [option for option in options if isinstance(option, types.StructType)]
        if not objects:
            # The one union of two scalars is "a string or an integer".
            return self._any(value, options[len(options) > 2 and not isinstance(value, str)], path)
        if isinstance(value, Struct):
            chosen = next((option for option in objects if isinstance(value, option.cls)), None)
            if chosen is None:
                _fail(path, f"cannot be {_describe(value)}")
            fields = structs.asdict(value)
        elif isinstance(value, dict):
            chosen, fields = _by_kind(value, objects, path), value
        else:
            _fail(path, f"expected an object, not {_describe(value)}")
        if chosen.tag in self.dialect.foreign_kinds:
            if self.writing or objects[-1].cls is not inputs.Unknown:
                _fail(path, self._foreign(chosen.tag))
            self._warn_left_out(chosen.tag)
            return inputs.Unknown()
        return self._object(fields, chosen, path)

    def _object(self, given: Mapping[str, Any], kind: types.StructType, path: _Path) -> Any:
        fields = {}
        for field in kind.fields:
            name, full_name = field.name, f"{kind.tag}.{field.name}"
            if full_name in self.dialect.foreign_fields:
                if given.get(name) not in (None, (), []):
                    if self.writing:
                        _fail(path, self._foreign(full_name))
                    self._warn_left_out(full_name)
            elif full_name in self.dialect.required_fields and given.get(name) is None:
                _fail(path, f"missing field {name!r}, as in the {self.dialect.other} dialect")
            elif name in given:
                fields[name] = self._any(given[name], field.type, (*path, name))
            elif field.required or (kind.cls is Config and name == "stop_sequences"):
                _fail(path, f"missing field {name!r}")
        if self.writing and fields.get("user_segments") == ():
            del fields["user_segments"]
        return kind.cls(**fields)

    def _choice(self, value: object, choices: tuple[Any, ...], path: _Path) -> str:
        if not isinstance(value, str) or value not in choices:
            _fail(path, f"unknown value {value!r:.60}")
        if value in self.dialect.foreign_kinds:
            _fail(path, self._foreign(value))
        return checked_text(value)

    def _float(self, value: float, path: _Path) -> float | None:
        rounded = to_f32(value) if abs(value) < 1e39 and math.isfinite(value) else None
        if rounded is None and self.writing:
            _fail(path, "does not fit a finite 32-bit float")
        return rounded

    def _foreign(self, name: object) -> str:
        return f"{name!r} belongs to the {self.dialect.other} dialect, not {self.dialect.name}"

    def _warn_left_out(self, name: object) -> None:
        warnings.warn(f"{self._foreign(name)}: it is left out", DialectWarning, stacklevel=1)


@functools.cache
def _type_of(annotation: Any) -> types.Type:
    return types.type_info(annotation)


def _by_kind(
    value: Mapping[str, Any], options: list[types.StructType], path: _Path
) -> types.StructType:
    if options[0].tag is None:
        return options[0]
    kind = value.get("kind")
    if not isinstance(kind, str):
        _fail(path, "'kind' must be a string" if "kind" in value else "missing field 'kind'")
    for option in options:
        if option.tag == kind or option.cls is inputs.Unknown:
            return option
    _fail(path, f"unknown kind {kind!r:.60}")


def _integer(value: object, low: int | None, high: int | None, path: _Path) -> int:
    if not isinstance(value, int) or isinstance(value, bool):
        _fail(path, f"expected an integer from {low} to {high}, not {_describe(value)}")
    if (low is not None and value < low) or (high is not None and value > high):
        _fail(path, f"is outside the range {low} to {high}")
    return int(value)


def _base64(value: object, path: _Path) -> str:
    if isinstance(value, str) and is_base64(value):
        return checked_text(value)
    _fail(path, "expected padded standard base64 text")


def _describe(value: object) -> str:
    return _JSON_NAMES.get(type(value), f"a {type(value).__name__}")


def _fail(path: _Path, reason: str) -> NoReturn:
    where = "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    raise InvalidEntry(f"{where[1:]}: {reason}" if path else reason)
