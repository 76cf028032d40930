"""The types of texts, numbers, free-form JSON, and values from a strategy or from the state."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from hypothesis import strategies as st

from sessioncheck.core.compare import Json as Value
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import AS_INTEGER
from sessioncheck.spec import pools
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import LEFT_OUT, Shape, shape_of

#: Of the values that a `Ref` finds in the state, so many are its edges.
_MAX_OPTIONS = 12
#: The usual text of a step. Each has a number of its own.
PLAIN_TEXT = re.compile(r"t(\d{1,9})")
#: The shrinker tries `t1` to `t9` in place of a text.
_PLAIN_TEXTS = 9


class Text(Shape):
    def __init__(self, *, longest: int | None = None) -> None:
        self._longest = longest

    def draw(self, at: Context) -> Value:
        return at.choose.text()[: self._longest]

    def small(self, at: Context) -> Iterator[Value]:
        yield at.fill("t{n}")

    def edges(self, at: Context) -> Iterator[Value]:
        texts = at.extreme.texts
        text = texts[at.fill(AS_INTEGER) % len(texts)] if texts else self.usual(at)
        yield text[: self._longest]

    def accepts(self, value: Value, at: Context) -> bool:
        return isinstance(value, str)

    def simpler(self, value: Value) -> Iterator[Value]:
        """A plain text is not cut, since it tells its value from the others."""
        plain = PLAIN_TEXT.fullmatch(value)
        last = min(int(plain[1]) - 1, _PLAIN_TEXTS) if plain else _PLAIN_TEXTS
        yield from (f"t{n}" for n in range(1, last + 1) if self._longest not in (0, 1))
        if not plain:
            yield from super().simpler(value)


class Int(Shape):
    def __init__(self, low: int = -(2**63), high: int = 2**64 - 1) -> None:
        self._low, self._high = low, high

    def draw(self, at: Context) -> Value:
        return at.choose.integer(self._low, self._high)

    def small(self, at: Context) -> Iterator[Value]:
        yield self._within(1)

    def edges(self, at: Context) -> Iterator[Value]:
        yield self._within(at.extreme.integer if at.extreme.texts else at.fill(AS_INTEGER))

    def accepts(self, value: Value, at: Context) -> bool:
        return type(value) is int and self._low <= value <= self._high

    def _within(self, number: int) -> int:
        return max(self._low, min(self._high, number))


class Float(Shape):
    def __init__(self, values: Sequence[float] = pools.FLOATS) -> None:
        self._values = values

    def draw(self, at: Context) -> Value:
        return at.choose.pick(self._values)

    def small(self, at: Context) -> Iterator[Value]:
        yield 0.5

    def edges(self, at: Context) -> Iterator[Value]:
        """All of them once. Beside awkward texts, one is enough."""
        return self.small(at) if at.extreme.texts else iter(self._values)

    def accepts(self, value: Value, at: Context) -> bool:
        return type(value) is float


class Json(Shape):
    """Any JSON value."""

    def draw(self, at: Context) -> Value:
        return at.choose.json()

    def small(self, at: Context) -> Iterator[Value]:
        yield at.fill({"a": ["t{n}"]})

    def edges(self, at: Context) -> Iterator[Value]:
        [text], [number] = Text().edges(at), Int().edges(at)
        if not at.extreme.texts:
            yield from (pools.everything_json(), pools.nested(12), *pools.TWINS)
            return
        yield {text[: pools.LONGEST_KEY]: [text, number]}
        if not at.extreme.is_bulky:
            yield from (text, number)

    def accepts(self, value: Value, at: Context) -> bool:
        return value is not LEFT_OUT


class From(Shape):
    """The values of a Hypothesis strategy, which must be JSON. `edges` starts with a plain one."""

    def __init__(self, strategy: st.SearchStrategy[Any], edges: Sequence[Value]) -> None:
        if not edges:
            raise TypeError("From() needs `edges`: a plain value, then any that are worth trying")
        self._strategy = strategy
        self._edges = edges

    def draw(self, at: Context) -> Value:
        return at.choose.draw(self._strategy)

    def small(self, at: Context) -> Iterator[Value]:
        return iter(self._edges[:2])

    def edges(self, at: Context) -> Iterator[Value]:
        return iter(self._edges)

    def accepts(self, value: Value, at: Context) -> bool:
        return value is not LEFT_OUT

    def simpler(self, value: Value) -> Iterator[Value]:
        """Only what the strategy is known to make, since the model may define nothing else."""
        return (edge for edge in self._edges if len(repr(edge)) < len(repr(value)))


class Count(Shape):
    """A number whose edges are around what `near` gives for the state, such as a length.

    The usual one is `offset` away from that.
    """

    def __init__(
        self,
        near: Callable[..., int],
        *,
        offset: int = -1,
        least: int = 0,
        checks: Property | None = None,
    ) -> None:
        self.near = near
        self.checks = checks
        self._offset = offset
        self._least = least

    def draw(self, at: Context) -> Value:
        return self.usual(at) if at.choose.chance(0.5) else at.choose.pick(list(self.edges(at)))

    def small(self, at: Context) -> Iterator[Value]:
        size = at.ask(self.near)
        yield 2 if size is None else max(size + self._offset, self._least)

    def edges(self, at: Context) -> Iterator[Value]:
        size = at.ask(self.near) or 0
        counts = (0, 1, 2, size // 2, size - 1, size, size + 1, 2 * size - 1)
        return iter(sorted({max(count, self._least) for count in counts}))

    def accepts(self, value: Value, at: Context) -> bool:
        return type(value) is int and self._least <= value < 2**64


class Ref(Shape):
    """One of the values that `options` finds in the state, or one of the shape `otherwise`."""

    def __init__(self, options: Callable[..., Sequence[Value]], otherwise: Any) -> None:
        self._options = options
        self.otherwise = shape_of(otherwise)

    def draw(self, at: Context) -> Value:
        options = at.ask(self._options)
        if options and at.choose.chance(0.85):
            return at.choose.pick(options)
        return self.otherwise.draw(at)

    def small(self, at: Context) -> Iterator[Value]:
        yield next(iter(at.ask(self._options) or self.otherwise.small(at)))

    def edges(self, at: Context) -> Iterator[Value]:
        yield from (at.ask(self._options) or [])[:_MAX_OPTIONS]
        yield from self.otherwise.edges(at)

    def accepts(self, value: Value, at: Context) -> bool:
        return self.otherwise.accepts(value, at)

    def simpler(self, value: Value) -> Iterator[Value]:
        return self.otherwise.simpler(value)
