"""Places in the store's own source, at which a finding's faults struck and its tasks switched."""

from collections.abc import Sequence
from typing import NamedTuple


class Line(NamedTuple):
    file: str
    number: int
    function: str
    #: It and its neighbours, each with its number.
    context: Sequence[tuple[int, str]] = ()

    @property
    def text(self) -> str:
        return dict(self.context).get(self.number, "").strip()

    def __str__(self) -> str:
        return f"{self.file}:{self.number}, in {self.function}"


class Place(NamedTuple):
    #: What happened there, such as `task 0 paused at`. With no lines, it is a whole clause.
    event: str
    #: The innermost first, and then its callers.
    lines: Sequence[Line] = ()
    #: The SQL or the command that was under way.
    statement: str = ""
