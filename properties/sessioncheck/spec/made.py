"""The type of what a store makes and the caller hands back: an id, a cursor or a timestamp."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.properties import Property
from sessioncheck.spec.context import Context
from sessioncheck.spec.ids import Id
from sessioncheck.spec.serial import Earlier, Serial


class Made(Earlier):
    """Steps and the model know each value by a name: the `kind` and a number, such as `msg3`.

    As an argument it is one of the names that the state holds, usually the latest. Two values may
    be equal only if the kind is not `unique`.
    """

    def __init__(self, kind: str, *, unique: bool = True, checks: Property | None = None) -> None:
        if not isinstance(kind, str) or not re.fullmatch(r"[A-Za-z_]+", kind):
            raise ValueError(f'a kind is a word, as in Made("msg"), and not {kind!r:.60}')
        self.kind, self.unique, self.checks = kind, unique, checks
        self.spelling = re.compile(rf"{kind}[\d.-]+", re.ASCII)
        #: What it is as a part of the key.
        self.id = MadeId(self)
        super().__init__(_NewName(self), lambda state: self.names_in(state)[::-1])

    def names_in(self, value: Any) -> list[str]:
        texts = (text for text in _texts_in(value) if self.spelling.fullmatch(text))
        return list(dict.fromkeys(texts))


class MadeId(Id):
    def __init__(self, made: Made) -> None:
        kind, spelling = made.kind, made.spelling.pattern
        super().__init__(
            kind + "{n}", many=kind + "-{n}", usual=".*", valid=spelling, alike=(), separators=()
        )
        self.made, self.checks = made, made.checks


class _NewName(Serial):
    def __init__(self, made: Made) -> None:
        super().__init__(made.kind)
        self.made = made

    def accepts(self, value: Json, at: Context) -> bool:
        return isinstance(value, str) and self.made.spelling.fullmatch(value) is not None


def made_of(shape: object) -> Made | None:
    """The kind that a type names, in whichever role."""
    if isinstance(shape, MadeId | _NewName):
        return shape.made
    return shape if isinstance(shape, Made) else None


def _texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict):
        yield from _texts_in(list(value.items()))
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _texts_in(each)
    elif isinstance(value, set | frozenset):
        yield from sorted(_texts_in(list(value)))
    elif dataclasses.is_dataclass(value):
        yield from _texts_in([getattr(value, each.name) for each in dataclasses.fields(value)])
    elif attrs.has(type(value)):
        yield from _texts_in(attrs.astuple(value, recurse=False))
