"""What a store has made, such as ids and cursors, under the names that a trace gives them.

A trace cannot hold an id that the store has yet to choose, so it says `s1`. Scripts hold a copy
of `Names`.
"""

from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple
from uuid import UUID


def kind_of(name: str) -> str:
    return name.rstrip("0123456789.-")


class Names:
    """The ids and cursors that the store has made, by the names that the steps give them."""

    def __init__(self) -> None:
        self.values: dict[str, Any] = {}
        self.first_names: dict[Hashable, str] = {}

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    def bind(self, name: str, value: Any) -> None:
        self.values[name] = value
        self.first_names.setdefault(self.identity(kind_of(name), value), name)

    def name_of(self, kind: str, value: Any) -> str | None:
        return self.first_names.get(self.identity(kind, value))

    @staticmethod
    def identity(kind: str, value: Any) -> Hashable:
        if isinstance(value, str | int | UUID):  # one call may give as text what another does not
            return kind, str(value)
        try:
            return kind, frozenset([value])
        except TypeError:
            return kind, repr(value)


class Change(NamedTuple):
    name: str
    #: None if the name no longer stands for anything, as after the last page.
    value: Any
    #: The key that it is good for, if it is good for only one.
    key: Hashable = None


class CaseNames(Names):
    """The names of one case. Its other processes keep up by way of the `changes`."""

    def __init__(self, changes: Iterable[Change] = ()) -> None:
        super().__init__()
        self.changes: list[Change] = []
        self.keys: dict[str, Hashable] = {}
        self.apply(changes)

    def apply(self, changes: Iterable[Change]) -> None:
        for change in changes:
            self.changes.append(change)
            self.keys[change.name] = change.key
            if change.value is None:
                self.values.pop(change.name, None)
            else:
                self.bind(change.name, change.value)
