"""Types for arguments that derivation must not vary on its own."""

from collections.abc import Callable, Iterator

from sessioncheck.core.compare import Json
from sessioncheck.spec import Hazard, Shape
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import LEFT_OUT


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


class Undrawn(Hazard):
    """An optional argument that only examples have."""

    def __init__(self, shape: Json) -> None:
        super().__init__("undrawn", shape)

    def draw(self, at: Context) -> Json:
        return LEFT_OUT
