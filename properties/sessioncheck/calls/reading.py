"""Turns an answer into JSON by its layout (see `spec/layouts.py`). Scripts hold a copy of this."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from sessioncheck.core.names import Names


class Unreadable(TypeError):
    """The answer is not of the type that was declared."""


class Reader:
    """Turns an answer into plain data, with a name in place of each id or cursor of the store's.

    `new` has the name for the next new value of each kind. One of a kind in `repeated` gets that
    name even if it equals an earlier one. A layout has the form of the answer: a text stands for a
    value of that kind, a tuple for a stored value, and None for one that is taken as it is.
    """

    def __init__(
        self,
        names: Names,
        new: Mapping[str, str] | None = None,
        repeated: Iterable[str] = (),
        convert: Callable[[Any], Any] | None = None,
    ) -> None:
        self.names, self.new, self.repeated, self.convert = names, new or {}, repeated, convert

    def read(self, value: Any, layout: Any) -> Any:
        if value is None or layout is None:
            return value
        if isinstance(layout, str):
            return self.name(layout, value)
        if isinstance(layout, tuple):
            return self.stored(self.convert(value) if self.convert else value, layout[0])
        if isinstance(layout, dict):
            fields = fields_of(value)
            if len(fields) == len(layout) and not fields.keys() >= layout.keys():
                value = tuple(fields.values())  # such as a page's, whatever it calls them
            return self.record(value, layout)
        if isinstance(value, str | Mapping) or not isinstance(value, Iterable):
            raise Unreadable(f"a {type(value).__name__} is no list")
        return [self.read(each, layout[0]) for each in value]

    def stored(self, value: Any, layout: Any) -> Any:
        return self.record(value, layout) if isinstance(layout, dict) else self.read(value, layout)

    def record(self, value: Any, layout: dict[str, Any]) -> Any:
        fields = fields_of(value)
        if type(value) in (tuple, list) and len(value) == len(layout):
            fields = dict(zip((name.rstrip("?") for name in layout), value, strict=True))
        record = {"scribbled": True} if "scribbled" in fields else {}  # it is not the store's
        for marked, inner in layout.items():
            name = marked.rstrip("?")
            field = fields[name] if name in fields else getattr(value, name, ...)
            if isinstance(value, Mapping) and name not in fields:
                continue
            if field is ... and name == marked:
                raise Unreadable(f"a {type(value).__name__} has no {name!r}")
            if name == marked or (field is not None and field is not ...):
                record[name] = self.read(field, inner)
        return record

    def name(self, kind: str, value: Any) -> str:
        known = self.names.name_of(kind, value)
        if kind in self.new and (known is None or kind in self.repeated):
            self.bind(self.new[kind], value)
            return self.new[kind]
        return known or f"{kind}? {value!r:.80}"

    def bind(self, name: str, value: Any) -> None:
        self.names.bind(name, value)


def fields_of(value: Any) -> dict[str, Any]:
    """The fields of a dict, a row or an object."""
    if hasattr(value, "_asdict"):
        return dict(value._asdict())
    if callable(getattr(value, "keys", None)):
        return dict(value)
    slots = (name for kind in type(value).__mro__ for name in getattr(kind, "__slots__", ()))
    names = [name for name in (*getattr(value, "__dict__", ()), *slots) if name[0] != "_"]
    return {name: getattr(value, name) for name in names if hasattr(value, name)}
