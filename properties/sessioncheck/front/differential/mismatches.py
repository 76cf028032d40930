"""Every place at which two outcomes differ. A lost event is one difference, not a shifted list."""

import json
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from sessioncheck.core.compare import ABSENT, Difference, Json, differences, same
from sessioncheck.core.steps import Outcome


class Mismatch(NamedTuple):
    #: Its path starts below the outcome.
    difference: Difference
    #: In a list: the position of the item that differs, and that item.
    position: int | None = None
    item: Json = None


def mismatches(expected: Outcome, actual: Outcome) -> list[Mismatch]:
    if "ok" not in expected or "ok" not in actual:
        kind = str(actual.get("exception") or actual.get("error", "accepted")).partition(":")[0]
        return [] if same(expected, actual) else [Mismatch(Difference("", expected, actual, kind))]
    left, right = expected["ok"], actual["ok"]
    if same(left, right):
        return []
    if isinstance(left, list) and isinstance(right, list):
        return sorted(_in_lists(left, right), key=lambda mismatch: mismatch.position or 0)
    return [Mismatch(found, None, left or right) for found in differences(left, right)]


def _in_lists(expected: list[Json], actual: list[Json]) -> Iterator[Mismatch]:
    wanted, found = _positions(expected), _positions(actual)

    def whole(index: int, left: Json, right: Json, kind: str) -> Mismatch:
        item = right if left is ABSENT else left
        return Mismatch(Difference(f"[{index}]", left, right, kind), index, item)

    for identity, index in wanted.items():
        item = expected[index]
        if identity not in found:
            yield whole(index, item, ABSENT, "lost")
        elif not same(item, other := actual[found[identity]]):
            yield from (Mismatch(d, index, item) for d in differences(item, other, f"[{index}]"))
    for identity, index in found.items():
        if identity not in wanted:
            yield whole(index, ABSENT, actual[index], "extra")
    orders = [i for i in wanted if i in found], [i for i in found if i in wanted]
    for due, came in zip(*orders, strict=True):
        if due != came:
            yield whole(wanted[due], expected[wanted[due]], actual[found[came]], "reordered")
            return


def _positions(items: list[Json]) -> dict[tuple[str, int], int]:
    """By identity: an item's id or else all of it, and how many such items came before."""
    seen: Counter[str] = Counter()
    positions = {}
    for index, item in enumerate(items):
        name = json.dumps(item.get("id", item) if isinstance(item, dict) else item, sort_keys=True)
        positions[name, seen[name]] = index
        seen[name] += 1
    return positions
