"""The types of ids that the caller makes, and that sort by age."""

import re
from collections.abc import Callable, Iterator, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.spec.context import Context
from sessioncheck.spec.scalars import Ref
from sessioncheck.spec.shapes import Optional, Shape


class Serial(Shape):
    """A new id, later than those before it: `c1`, `c4`, and in a repeated step `c5.0`, `c5.1`.

    `awaited` finds those in the state that something refers to already. Some draws take one.
    """

    def __init__(self, letter: str, *, awaited: Callable[..., Sequence[str]] | None = None) -> None:
        self._letter, self._awaited = letter, awaited
        self._valid = re.compile(rf"{letter}(0|[1-9]\d{{0,5}})(\.(0|[1-9]\d{{0,4}}))?", re.ASCII)

    def name(self, number: int) -> str:
        return f"{self._letter}{number}"

    def numbers(self, id: str) -> tuple[int, ...]:
        """What it sorts by."""
        return tuple(map(int, re.findall(r"\d+", id)))

    def draw(self, at: Context) -> Json:
        awaited = self._awaited and at.ask(self._awaited)
        return at.choose.pick(awaited) if awaited and at.choose.chance(0.8) else self.usual(at)

    def small(self, at: Context) -> Iterator[Json]:
        yield at.fill(self._letter + "{n}")

    edges = small

    def accepts(self, value: Json, at: Context) -> bool:
        return isinstance(value, str) and self._valid.fullmatch(value) is not None

    def simpler(self, value: Json) -> Iterator[Json]:
        return iter(())


class Earlier(Ref):
    """One of the ids that `options` finds in the state, or now and then one that is yet to come."""

    def __init__(self, serial: Serial, options: Callable[..., Sequence[str]]) -> None:
        super().__init__(options, serial)
        self.serial = serial


def serial_in(shape: Shape) -> Serial | None:
    if isinstance(shape, Optional):
        return serial_in(shape.shape)
    if isinstance(shape, Earlier):
        return shape.serial
    return shape if isinstance(shape, Serial) else None
