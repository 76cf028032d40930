"""The types of the ids that name things in a store.

The derived traces choose these themselves: the same id again, its neighbours, and ids like it.
"""

import re
from collections.abc import Iterator, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import numbered
from sessioncheck.spec import pools
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import Optional, Shape


class Id(Shape):
    """Arguments that share one of these objects name the same kind of thing.

    `plain` and `many` spell the ids of a few things and of very many. A store may refuse an id
    that does not match `usual`. `alike` lists families that it may take for one another, and
    `separators` what it may join this id to the next with.
    """

    def __init__(
        self,
        plain: str = "s{n}",
        *,
        default: str | None = None,
        many: str = "many-{n}",
        usual: str = r"[\w-]{1,100}",
        valid: str = r"(?s)(?!/|.*\.\.).+",
        alike: Sequence[Sequence[str]] = pools.ALIKE_IDS,
        also_alike: Sequence[Sequence[str]] = (),
        separators: Sequence[str] = pools.SEPARATORS,
        checks: Property | None = None,
    ) -> None:
        self.default, self.many, self.separators = default, many, separators
        self.alike = [*also_alike, *alike]
        self.checks = checks
        self._plain = plain
        self._usual = re.compile(usual, re.ASCII)
        self._valid = re.compile(valid)

    def name(self, number: int) -> str:
        """The plain id with that number, from 1."""
        return self.default if self.default and number == 1 else numbered(self._plain, number)

    def draw(self, at: Context) -> Json:
        return self.name(at.choose.between(1, 2))

    def small(self, at: Context) -> Iterator[Json]:
        yield self.name(1)

    edges = small

    def accepts(self, value: Json, at: Context) -> bool:
        return isinstance(value, str) and self._valid.fullmatch(value) is not None

    def simpler(self, value: Json) -> Iterator[Json]:
        return iter(())

    def is_refusable(self, value: Json) -> bool:
        return isinstance(value, str) and not self._usual.fullmatch(value)


class New(Shape):
    """An id that the trace has not used, for something that the call makes."""

    def __init__(self, id: Id) -> None:
        self.id = id

    def draw(self, at: Context) -> Json:
        return self.id.draw(at)

    def small(self, at: Context) -> Iterator[Json]:
        return self.id.small(at)

    edges = small

    def accepts(self, value: Json, at: Context) -> bool:
        return self.id.accepts(value, at)

    def simpler(self, value: Json) -> Iterator[Json]:
        return iter(())

    def is_refusable(self, value: Json) -> bool:
        return self.id.is_refusable(value)


class OrAll(Optional):
    """An id for which null means all of them."""

    def accepts(self, value: Json, at: Context) -> bool:
        return value is None or super().accepts(value, at)


def id_in(shape: Shape) -> Id | None:
    """The kind of thing that an argument of this shape names, if it names one."""
    if isinstance(shape, Optional):
        return id_in(shape.shape)
    if isinstance(shape, New):
        return shape.id
    return shape if isinstance(shape, Id) else None
