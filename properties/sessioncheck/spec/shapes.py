"""The types of arguments, and how they combine. A dict is a record, and a literal a constant."""

import contextlib
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from typing import Any

from hypothesis import strategies as st

from sessioncheck.core.compare import Json, plain, same
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import AS_INTEGER, numbered, without
from sessioncheck.spec.context import Context
from sessioncheck.spec.simpler import simpler_json, simpler_list

#: The value of an optional field that is left out.
LEFT_OUT: Any = object()


class Shape(ABC):
    """A set of JSON values, with the ones that are worth trying."""

    #: The property that a wrong answer breaks if this argument has a part in it.
    checks: Property | None = None

    @abstractmethod
    def draw(self, at: Context) -> Json:
        """Any one, by way of `at.choose`."""

    @abstractmethod
    def small(self, at: Context) -> Iterator[Json]:
        """The few plain ones that are raced, failed and crashed. The first is the usual one."""

    @abstractmethod
    def edges(self, at: Context) -> Iterator[Json]:
        """Ones that between them have every alternative, with their texts at `at.extreme`."""

    @abstractmethod
    def accepts(self, value: Json, at: Context) -> bool:
        """May also raise `ValueError`, to say why not."""

    def simpler(self, value: Json) -> Iterator[Json]:
        """Values to try in its place, the boldest first. Invalid ones are passed over."""
        return simpler_json(value)

    def is_refusable(self, value: Json) -> bool:
        """Whether a store is free to turn the value down, if it then changes nothing."""
        return False

    def usual(self, at: Context) -> Json:
        return next(self.small(at))


def shape_of(described: Any) -> Shape:
    if isinstance(described, Shape):
        return described
    if isinstance(described, dict) and described:
        return Record(described)
    if not same(plain(described), described):
        raise TypeError(
            f"{described!r:.60} is neither a type nor a JSON value: {_instead_of(described)}"
        )
    return Constant(described)


def _instead_of(described: Any) -> str:
    builtins = {str: "Text()", int: "Int()", float: "Float()", bool: "OneOf(True, False)"}
    if isinstance(described, type) and issubclass(described, Shape):
        return f"write {described.__name__}(...), with the brackets"
    if isinstance(described, type) and described in builtins:
        return f"write {builtins[described]}"
    if isinstance(described, st.SearchStrategy):
        return "write From(strategy, edges=[...])"
    if isinstance(described, Property):
        return "a property goes in `checks=`"
    if isinstance(described, list | tuple) or described is list:
        return "write ListOf(...) or OneOf(...)"
    return "write one such as Text(), Json() or a dict of those"


class Constant(Shape):
    """`{n}` in a text stands for a number that no other value has."""

    def __init__(self, value: Json) -> None:
        self.value = value
        self.is_numbered = not same(numbered(value, 0), value)

    def draw(self, at: Context) -> Json:
        return at.fill(self.value) if self.is_numbered else self.value

    def small(self, at: Context) -> Iterator[Json]:
        yield self.draw(at)

    edges = small

    def accepts(self, value: Json, at: Context) -> bool:
        if self.value == AS_INTEGER:
            return type(value) is int
        return type(value) is type(self.value) if self.is_numbered else same(value, self.value)

    def simpler(self, value: Json) -> Iterator[Json]:
        return iter(())


class Record(Shape):
    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.fields = {name: shape_of(field) for name, field in fields.items()}

    def draw(self, at: Context) -> Json:
        return _present({name: field.draw(at) for name, field in self.fields.items()})

    def small(self, at: Context) -> Iterator[Json]:
        yield _present({name: field.usual(at) for name, field in self.fields.items()})

    def edges(self, at: Context) -> Iterator[Json]:
        """A field that has run out of edges starts again, with new numbers."""
        streams = {name: field.edges(at) for name, field in self.fields.items()}
        unfinished = set(streams)
        while True:
            record = {}
            for name, field in self.fields.items():
                try:
                    record[name] = next(streams[name])
                except StopIteration:
                    unfinished.discard(name)
                    streams[name] = field.edges(at)
                    record[name] = next(streams[name])
            if not unfinished:
                return
            yield _present(record)

    def accepts(self, value: Json, at: Context) -> bool:
        return (
            isinstance(value, dict)
            and value.keys() <= self.fields.keys()
            and all(f.accepts(value.get(name, LEFT_OUT), at) for name, f in self.fields.items())
        )

    def simpler(self, value: Json) -> Iterator[Json]:
        if isinstance(value, dict) and value.keys() <= self.fields.keys():
            yield from (without(value, n) for n in value if isinstance(self.fields[n], Optional))
            for name, field in value.items():
                yield from (value | {name: new} for new in self.fields[name].simpler(field))

    def is_refusable(self, value: Json) -> bool:
        fields = self.fields.items() if isinstance(value, dict) else ()
        return any(name in value and field.is_refusable(value[name]) for name, field in fields)


class OneOf(Shape):
    """The first alternative is the plainest."""

    def __init__(self, *alternatives: Any, checks: Property | None = None) -> None:
        if not alternatives:
            raise TypeError("OneOf() needs at least one alternative")
        self.alternatives = list(map(shape_of, alternatives))
        self.checks = checks

    def draw(self, at: Context) -> Json:
        return at.choose.pick(self.alternatives).draw(at)

    def small(self, at: Context) -> Iterator[Json]:
        return (alternative.usual(at) for alternative in self.alternatives[:2])

    def edges(self, at: Context) -> Iterator[Json]:
        # A record is made again for each alternative, which with long texts costs too much.
        alternatives = self.alternatives
        if at.extreme.is_bulky and all(isinstance(each, Constant) for each in alternatives):
            alternatives = alternatives[:1]
        for alternative in alternatives:
            yield from alternative.edges(at)

    def accepts(self, value: Json, at: Context) -> bool:
        return any(alternative.accepts(value, at) for alternative in self.alternatives)

    def simpler(self, value: Json) -> Iterator[Json]:
        at = Context({}, next_number=lambda: 1)
        if len(repr(plainest := self.usual(at))) < len(repr(value)):
            yield plainest
        for alternative in self.alternatives:
            with contextlib.suppress(ValueError):  # which is one way not to accept it
                if alternative.accepts(value, at):
                    yield from alternative.simpler(value)

    def is_refusable(self, value: Json) -> bool:
        return any(alternative.is_refusable(value) for alternative in self.alternatives)


class Optional(Shape):
    """An argument or a field that may be left out, and usually is."""

    def __init__(self, shape: Any) -> None:
        self.shape = shape_of(shape)
        self.checks = self.shape.checks

    def draw(self, at: Context) -> Json:
        return self.shape.draw(at) if at.choose.chance(0.5) else LEFT_OUT

    def small(self, at: Context) -> Iterator[Json]:
        yield LEFT_OUT
        yield self.shape.usual(at)

    def edges(self, at: Context) -> Iterator[Json]:
        yield from self.shape.edges(at)
        if at.extreme.sparse:
            yield LEFT_OUT

    def accepts(self, value: Json, at: Context) -> bool:
        return value is LEFT_OUT or self.shape.accepts(value, at)

    def simpler(self, value: Json) -> Iterator[Json]:
        return self.shape.simpler(value)

    def is_refusable(self, value: Json) -> bool:
        return self.shape.is_refusable(value)


def without_optional(shape: Shape) -> Shape:
    return shape.shape if isinstance(shape, Optional) else shape


class ListOf(Shape):
    def __init__(self, element: Any, *, least: int = 0, checks: Property | None = None) -> None:
        self.element = shape_of(element)
        self.least = least
        self.checks = checks

    def draw(self, at: Context) -> Json:
        return at.choose.several(lambda: self.element.draw(at), least=self.least)

    def small(self, at: Context) -> Iterator[Json]:
        for length in (1, 2):
            yield [self.element.usual(at) for _ in range(max(length, self.least))]

    def edges(self, at: Context) -> Iterator[Json]:
        yield list(self.element.edges(at))
        if at.extreme.sparse and not self.least:
            yield []

    def accepts(self, value: Json, at: Context) -> bool:
        is_list = isinstance(value, list) and len(value) >= self.least
        return is_list and all(self.element.accepts(element, at) for element in value)

    def simpler(self, value: Json) -> Iterator[Json]:
        return simpler_list(value, self.element.simpler)

    def is_refusable(self, value: Json) -> bool:
        return isinstance(value, list) and any(map(self.element.is_refusable, value))


def _present(record: Json) -> Json:
    return {name: value for name, value in record.items() if value is not LEFT_OUT}
