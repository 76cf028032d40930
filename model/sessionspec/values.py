"""What a store is: sessions, which hold segments, which are logs of lines."""

import json
from collections.abc import Mapping
from typing import Any, NamedTuple, TypeAlias

from attrs import evolve, field, frozen

Json: TypeAlias = Any


class Key(NamedTuple):
    """Names a segment. Ids are opaque, except that a newer one is greater."""

    session: str
    segment: str


def exactly(value: Json) -> str:
    """Tells `1` from `1.0` and `true`, which Python's `==` does not."""
    return json.dumps(value, sort_keys=True)


def unordered(mapping: Mapping[Any, Any]) -> frozenset[Any]:
    """Lets a frozen value compare and hash a field that is a mapping."""
    return frozenset(mapping.items())


@frozen(cache_hash=True)
class Entry:
    """A valid line. `spelling` is set when something other than the store wrote it."""

    data: Json = field(eq=exactly)
    spelling: str | None = None


@frozen
class Blank:
    spelling: str


@frozen
class Bad:
    spelling: str
    is_utf8: bool = True


Line: TypeAlias = Entry | Blank | Bad


@frozen(cache_hash=True)
class Log:
    lines: tuple[Line, ...] = ()
    #: A torn write after the last line, and those that appends have moved to a side file.
    fragment: str | None = None
    set_aside: frozenset[str] = frozenset()

    @property
    def entries(self) -> list[Json]:
        return [line.data for line in self.lines if isinstance(line, Entry)]

    @property
    def count(self) -> int:
        return sum(not isinstance(line, Blank) for line in self.lines)

    @property
    def bad_lines(self) -> dict[int, Bad]:
        """By line number, which starts at 1 and counts blank lines."""
        return {n: line for n, line in enumerate(self.lines, 1) if isinstance(line, Bad)}


@frozen(cache_hash=True)
class Store:
    sessions: frozenset[str] = frozenset()
    logs: Mapping[Key, Log] = field(factory=dict, eq=unordered)
    traces: Mapping[Key, Log] = field(factory=dict, eq=unordered)

    def with_session(self, session: str) -> "Store":
        return evolve(self, sessions=self.sessions | {session})

    def with_log(self, key: Key, log: Log) -> "Store":
        return Store(self.sessions | {key.session}, {**self.logs, key: log}, self.traces)


@frozen
class Error:
    kind: str
    line: int | None = None


@frozen
class Weaker:
    """An answer that real stores give, and that breaks the named property but loses nothing."""

    breaks: str
    answer: Json | Error


NOT_FOUND = Error("not_found")
CONFLICT = Error("conflict")
UNKNOWN_TURN = Error("unknown_turn")

#: Every answer that a call may give, each with the store that it leaves. The usual one is first.
Allowed: TypeAlias = list[tuple[Json | Error, Store]]
