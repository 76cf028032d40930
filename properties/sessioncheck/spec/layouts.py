"""Where the values of a type have places of interest. A layout is plain data, for scripts to hold.

None is a value with no such place, and a text is one. `[layout]` is a list, a dict is a record, and
`(layout,)` is a stored value. The name of a field ends in `?` if None means that it is left out.
"""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

from sessioncheck.core.compare import Json
from sessioncheck.spec.context import Context
from sessioncheck.spec.ids import New
from sessioncheck.spec.made import Made, made_of
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.scalars import Ref
from sessioncheck.spec.shapes import ListOf, OneOf, Optional, Record, Shape

Layout: TypeAlias = Any


def layout_of(shape: Shape, place: Callable[[Shape], str | None]) -> Layout:
    """`place` says which types are of interest, and what to call them."""
    if found := place(shape):
        return found
    match shape:
        case Record():
            fields = shape.fields.items()
            return {name + _mark(field): layout_of(field, place) for name, field in fields}
        case ListOf():
            return [layout_of(shape.element, place)]
        case Payload():
            return (layout_of(shape.like, place),)
        case Optional():
            return layout_of(shape.shape, place)
        case OneOf():
            layouts = list(filter(None, (layout_of(each, place) for each in shape.alternatives)))
            return layouts[0] if layouts and layouts.count(layouts[0]) == len(layouts) else None
    return None


def made_in(shape: Shape) -> Made | None:
    if isinstance(shape, New):
        return made_of(shape.id)
    if isinstance(shape, Ref) and not isinstance(shape, Made):
        return made_in(shape.otherwise)
    if isinstance(shape, OneOf):
        return next(filter(None, map(made_in, shape.alternatives)), None)
    return made_of(shape)


def places_in(layout: Layout) -> Iterator[str]:
    if isinstance(layout, str):
        yield layout
    elif layout:
        for inner in layout.values() if isinstance(layout, dict) else layout:
            yield from places_in(inner)


def holds_records(layout: Layout) -> bool:
    """Whether it has a stored value with fields, to which a store may add its own."""
    if isinstance(layout, tuple) and isinstance(layout[0], dict):
        return True
    inner = layout.values() if isinstance(layout, dict) else layout
    return isinstance(layout, dict | list) and any(map(holds_records, inner))


def mapped(value: Json, layout: Layout, change: Callable[[str, str], Any]) -> Any:
    """The value with each text at a place changed. The function gets the place and the text."""
    match layout, value:
        case str(), str():
            return change(layout, value)
        case tuple(), _:
            return mapped(value, layout[0], change)
        case list(), list():
            return [mapped(each, layout[0], change) for each in value]
        case dict(), dict():
            return {
                name: mapped(field, layout.get(name) or layout.get(f"{name}?"), change)
                for name, field in value.items()
            }
    return value


def _mark(field: Shape) -> str:
    try:
        return "?" if isinstance(field, Optional) and not field.accepts(None, Context({})) else ""
    except (ValueError, TypeError, LookupError, AttributeError):  # a type may refuse by raising
        return "?"
