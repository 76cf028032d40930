"""A trace's values as `segmentlog`'s and back, with symbols for the ids."""

from typing import Any

from sessioncheck.contracts.segments import native
from sessioncheck.contracts.segments.ids import Ids
from sessioncheck.core.compare import Json


class Codec:
    def __init__(self, ids: Ids, dialect: str) -> None:
        self._ids = ids
        self._details = {"dialect": dialect}

    def entry(self, data: Json) -> Any:
        return native.entry(self._ids.concrete(data), self._details)

    def entries_data(self, entries: object) -> Json:
        return self._ids.symbolic(native.entries_data(entries))

    def state(self, data: Json) -> Any:
        return native.state(data, self._details)

    def state_data(self, state: object) -> Json:
        return self._ids.symbolic(native.to_json(state))

    def items(self, data: list[Json]) -> list[Any]:
        return native.items(data, self._details)
