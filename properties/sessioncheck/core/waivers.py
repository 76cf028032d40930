"""Findings and differences that the user allows. They are listed as allowed, never hidden."""

import re
from collections.abc import Container, Iterable

import attrs


@attrs.frozen
class Waiver:
    """Names a property, a path, a kind of difference, or several. `*` stands for any text."""

    reason: str
    property: str | None = None
    #: Covers what is below it, too.
    path: str | None = None
    difference: str | None = None
    #: A saved trace. Running it gives the property and the difference, if it still fails.
    trace: str | None = None
    #: The run fails if this matches nothing.
    strict: bool = False

    def covers(self, name: str | None, path: str) -> bool:
        return self.names_property(name) and self.names_place(path, ())

    def names_property(self, name: str | None) -> bool:
        if self.property is None:
            return self.trace is None
        return name is not None and re.fullmatch(_pattern(self.property), name) is not None

    def names_place(self, path: str, kinds: Container[str]) -> bool:
        if self.difference and self.difference not in kinds:
            return False
        return not self.path or re.match(_pattern(self.path) + r"($|[.\[])", path) is not None

    def __str__(self) -> str:
        place = " at ".join(filter(None, (self.property, self.path)))
        return self.trace or ": ".join(filter(None, (place, self.difference)))


def covering(waivers: Iterable[Waiver], name: str | None, path: str) -> Waiver | None:
    """The first waiver for a finding of the named property, at this path."""
    return next((waiver for waiver in waivers if waiver.covers(name, path)), None)


def _pattern(text: str) -> str:
    return ".*".join(map(re.escape, re.split(r"\*+", text)))
