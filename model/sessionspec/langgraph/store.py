"""LangGraph's `BaseStore`. A namespace is spelled with dots, which no label may hold."""

import operator
from collections.abc import Mapping
from typing import TypeAlias

from attrs import field, frozen

from sessionspec.values import Entry, Json, exactly, unordered

Key: TypeAlias = tuple[str, str]

_COMPARISONS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


@frozen(cache_hash=True)
class Items:
    values: Mapping[Key, Entry] = field(factory=dict, eq=unordered)
    #: Every namespace that a write has named. One that is empty may be listed or not.
    named: frozenset[str] = frozenset()


def put(store: Items, changes: Mapping[Key, Json]) -> Items:
    """A value of None deletes the item."""
    values = {**store.values, **{key: Entry(value) for key, value in changes.items()}}
    for key in (key for key, value in changes.items() if value is None):
        del values[key]
    return Items(values, store.named | {namespace for namespace, _ in changes})


def get(store: Items, key: Key) -> Json:
    if key not in store.values:
        return None
    return {"namespace": key[0], "key": key[1], "value": store.values[key].data}


def search(store: Items, prefix: list[str], filter: Mapping[str, Json]) -> list[Json]:
    """Sorted, since the ranking is free."""
    below = (key for key in sorted(store.values) if key[0].split(".")[: len(prefix)] == prefix)
    items = (get(store, key) for key in below)
    return [item for item in items if _matches(item["value"], filter)]


def is_left_open(value: Json, filter: Mapping[str, Json]) -> bool:
    """Whether the filter asks how a field compares that the value does not have."""
    return any(isinstance(wanted, dict) and name not in value for name, wanted in filter.items())


def namespaces(names: set[str], prefix: str, suffix: str, max_depth: int | None) -> set[str]:
    """In a prefix or a suffix, `*` stands for any one label."""

    def starts_with(labels: list[str], pattern: list[str]) -> bool:
        pairs = zip(labels, pattern, strict=False)
        return len(labels) >= len(pattern) and all(wanted in (got, "*") for got, wanted in pairs)

    first, last = (pattern.split(".") if pattern else [] for pattern in (prefix, suffix))
    return {
        ".".join(labels[:max_depth])
        for labels in (name.split(".") for name in names)
        if starts_with(labels, first) and starts_with(labels[::-1], last[::-1])
    }


def _matches(value: Json, filter: Mapping[str, Json]) -> bool:
    return all(
        name in value and _holds(value[name], relation, operand)
        for name, wanted in filter.items()
        for relation, operand in (wanted if isinstance(wanted, dict) else {"$eq": wanted}).items()
    )


def _holds(held: Json, relation: str, operand: Json) -> bool:
    if relation in _COMPARISONS:
        return bool(_COMPARISONS[relation](held, operand))
    return (exactly(held) == exactly(operand)) == (relation == "$eq")
