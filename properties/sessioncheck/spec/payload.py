"""The type of the values that a store keeps."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import numbered
from sessioncheck.spec.context import Context, call_by_name
from sessioncheck.spec.shapes import LEFT_OUT, Shape, shape_of
from sessioncheck.spec.simpler import simpler_json


class Payload(Shape):
    """What a store keeps, such as a message. It is made `like` that shape, but may be more.

    `plain` is the ordinary one, with `{n}` to tell its copies apart. `typical` is a stretch of a
    real conversation, or a function of the store's details that gives one. A function `valid` lets
    traces hold, and shrink to, values of other shapes. Shrinking leaves the fields in `keep` alone.
    """

    def __init__(
        self,
        like: Any,
        *,
        plain: Json = None,
        typical: Sequence[Json] | Callable[..., Sequence[Json]] = (),
        valid: Callable[..., bool] | None = None,
        refusable: Callable[[Json], bool] | None = None,
        keep: Iterable[str] = (),
        checks: Property | None = None,
    ) -> None:
        self.checks = checks
        self.like = shape_of(like)
        self._typical = typical
        self._plain = plain
        self._valid = valid
        self._refusable = refusable or self.like.is_refusable
        self._keep = frozenset(keep)

    def draw(self, at: Context) -> Json:
        if at.choose.chance(0.6):
            return self.like.draw(at)
        if not at.choose.mix.small and at.choose.chance(0.4):
            return at.choose.pick(list(self.edges(at)))
        typical = () if at.choose.mix.small else self.typical(at.details)
        return at.choose.pick(typical) if typical and at.choose.chance(0.5) else self.usual(at)

    def checking(self, checks: Property | None) -> "Payload":
        """The same values, as an argument that bears on that property."""
        twin = copy.copy(self)
        twin.checks = checks
        return twin

    def typical(self, details: Mapping[str, Json]) -> Sequence[Json]:
        return self._typical(details) if callable(self._typical) else self._typical

    def small(self, at: Context) -> Iterator[Json]:
        yield self.like.usual(at) if self._plain is None else at.fill(self._plain)

    def edges(self, at: Context) -> Iterator[Json]:
        return self.like.edges(at)

    def accepts(self, value: Json, at: Context) -> bool:
        if self._valid is None:
            return value in self.typical(at.details) or self.like.accepts(value, at)
        offered = at.op | {"details": at.details}
        return value is not LEFT_OUT and call_by_name(self._valid, [value], offered)

    def simpler(self, value: Json) -> Iterator[Json]:
        plainest = (numbered(self._plain, n) for n in (1, 2) if self._plain is not None)
        yield from (each for each in plainest if len(repr(each)) < len(repr(value)))
        yield from simpler_json(value, keep=self._keep) if self._valid else self.like.simpler(value)

    def is_refusable(self, value: Json) -> bool:
        return self._refusable(value)
