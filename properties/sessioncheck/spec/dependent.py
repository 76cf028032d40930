"""The types of arguments whose values depend on the store, the other arguments or the case."""

from collections.abc import Callable, Iterator
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.spec.context import Context, call_by_name
from sessioncheck.spec.shapes import LEFT_OUT, Constant, Optional, Shape, shape_of


class _Nothing(Constant):
    def __init__(self) -> None:
        self.value, self.is_numbered = LEFT_OUT, False

    def accepts(self, value: Json, at: Context) -> bool:
        return value is LEFT_OUT


class Given(Shape):
    """The shape that a function gives, from the store's `details` or from earlier arguments.

    If it gives None, the argument is left out. Which values are valid is up to a `Payload`.
    """

    def __init__(self, shape: Callable[..., Any]) -> None:
        self._shape = shape

    def draw(self, at: Context) -> Json:
        return self._at(at).draw(at)

    def small(self, at: Context) -> Iterator[Json]:
        return self._at(at).small(at)

    def edges(self, at: Context) -> Iterator[Json]:
        return self._at(at).edges(at)

    def accepts(self, value: Json, at: Context) -> bool:
        return self._at(at).accepts(value, at)

    def _at(self, at: Context) -> Shape:
        described = call_by_name(self._shape, [], at.op | {"details": at.details})
        return _Nothing() if described is None else shape_of(described)


class Dependent(Shape):
    """An argument that must fit the others of its step, and so has no edges and does not shrink."""

    def __init__(
        self,
        usual: Json,
        *,
        valid: Callable[[Json, Context], bool],
        draw: Callable[[Context], Json] | None = None,
    ) -> None:
        self._usual, self._draw, self._valid = usual, draw, valid

    def draw(self, at: Context) -> Json:
        return self._draw(at) if self._draw else self._usual

    def small(self, at: Context) -> Iterator[Json]:
        yield self._usual

    edges = small

    def accepts(self, value: Json, at: Context) -> bool:
        return value is not LEFT_OUT and self._valid(value, at)

    def simpler(self, value: Json) -> Iterator[Json]:
        return iter(())


class Hazard(Optional):
    """An optional part that many stores get wrong, which would then hide all else in its case.

    It is drawn in few cases, and left out of the derived scenarios.
    """

    def __init__(self, name: str, shape: Any) -> None:
        super().__init__(shape)
        self._name = name

    def draw(self, at: Context) -> Json:
        choose = at.choose
        # Two features must both be on, so that few cases have it.
        is_met = not choose.mix.small and choose.uses(self._name) and choose.uses(self._name[::-1])
        return super().draw(at) if is_met else LEFT_OUT

    def small(self, at: Context) -> Iterator[Json]:
        yield LEFT_OUT

    edges = small


class Undrawn(Hazard):
    """An optional argument that only examples have."""

    def __init__(self, shape: Json) -> None:
        super().__init__("undrawn", shape)

    def draw(self, at: Context) -> Json:
        return LEFT_OUT
