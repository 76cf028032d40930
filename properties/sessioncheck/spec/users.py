"""The type of the argument that says on whose behalf a call is made."""

from collections.abc import Iterator

from sessioncheck.core.compare import Json
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import Shape

USUAL, OTHER = "u1", "u2"
#: What a careless comparison, a prefix or a pattern takes for the usual user.
ALIKE = ("U1", "u10", "u", "u%", "u_", "u*")


class User(Shape):
    """Mostly one and the same. Every call is also tried as the others."""

    def draw(self, at: Context) -> Json:
        return OTHER if at.choose.chance(0.15) else USUAL

    def small(self, at: Context) -> Iterator[Json]:
        yield USUAL

    def edges(self, at: Context) -> Iterator[Json]:
        yield OTHER

    def accepts(self, value: Json, at: Context) -> bool:
        return isinstance(value, str) and value != ""

    def simpler(self, value: Json) -> Iterator[Json]:
        plain = (USUAL, OTHER)
        return iter(plain[: plain.index(value)] if value in plain else plain)

    def is_refusable(self, value: Json) -> bool:
        return value not in (USUAL, OTHER)
