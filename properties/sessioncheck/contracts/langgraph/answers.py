"""What a saver's reads may answer, beyond the model's usual answer."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from sessioncheck.contracts.langgraph import properties
from sessioncheck.spec import Error, Op, same
from sessionspec.langgraph import reading
from sessionspec.langgraph.values import Place, Saver

Details: TypeAlias = Mapping[str, Any]

#: Marks a checkpoint that was read with only the start of a task's batch of writes.
TORN = {"part_of_a_batch": True}

# One checkpoint


def _with_writes_in_order(found: Any, details: Details) -> Any:
    """Sorts a checkpoint's writes as the model does, if the release leaves their order open."""
    if details["orders_writes"] or found is None:
        return found
    return found | {"pending_writes": reading.by_task(found["pending_writes"])}


def without_racing_writes(found: Any, alongside: Sequence[Op]) -> Any:
    """A saver may read the writes of tasks that are under way at another moment."""
    batches = [other for other in alongside if other["op"] == "put_writes"]
    if not batches or found is None:
        return found
    busy = [batch["task"] for batch in batches]
    settled = found | {"pending_writes": [w for w in found["pending_writes"] if w[0] not in busy]}
    return settled | TORN if any(_has_part_of(batch, found) for batch in batches) else settled


def _has_part_of(batch: Op, found: Any) -> bool:
    sent = [[batch["task"], write["channel"], write["value"]] for write in batch["writes"]]
    seen = [write for write in found["pending_writes"] if write[0] == batch["task"]]
    return 0 < len(seen) < len(sent) and seen == sent[: len(seen)]


def observe_checkpoint(
    saver: Saver, found: Any, details: Details, alongside: Sequence[Op] = ()
) -> Any:
    return without_racing_writes(_with_writes_in_order(found, details), alongside)


# Listings


def _places(saver: Saver, op: Op) -> list[Place]:
    if "thread" not in op:
        return sorted(saver.checkpoints)
    ns = op.get("ns", "")
    return saver.places(op["thread"]) if ns is None else [Place(op["thread"], ns)]


def _matching(saver: Saver, op: Op) -> list[Any]:
    places = _places(saver, op)
    return reading.listing(saver, places, op.get("id"), op.get("before"), op.get("filter"))


def listings(saver: Saver, op: Op) -> Iterator[Any]:
    limit, weaker = op.get("limit"), properties.LIST_SCOPE.broken_by
    every = _matching(saver, op)
    yield every[:limit]
    if limit == 0:
        yield from (weaker(every), weaker(every[:1]))
    if "id" in op:
        yield weaker(_matching(saver, op | {"id": None})[: limit or None])
    if "thread" not in op or op.get("ns", "") is None:
        yield Error("unsupported")
        roots = [each for each in every if not each["ns"]][:limit]
        yield from map(weaker, (roots, [], Error("unforeseen")))


def observe_listing(saver: Saver, listing: Any, op: Op, details: Details) -> Any:
    """A limit may take the newest few of whichever namespaces and threads come first."""
    listing = [_with_writes_in_order(each, details) for each in listing]
    if op.get("limit") is None:
        return listing
    every = _matching(saver, op)
    newest = []
    for place, group in itertools.groupby(listing, lambda each: (each["thread"], each["ns"])):
        newest += [each for each in every if (each["thread"], each["ns"]) == place][: len([*group])]
    is_right = len(listing) == len(every[: op["limit"]]) and same(newest, listing)
    return every[: op["limit"]] if is_right else listing


def is_in_order_of_arrival(expected: Any, actual: Any, state: Saver, op: Op) -> bool:
    """The right checkpoints in another order, where some arrived after newer ones."""
    if not any(each.is_late for place in _places(state, op) for each in state[place]):
        return False
    stored = {(c["thread"], c["ns"], c["id"]): c for c in _matching(state, op | {"before": None})}
    is_whole = len(actual) == len(expected) or "before" in op
    return is_whole and all(same(stored.pop((c["thread"], c["ns"], c["id"])), c) for c in actual)


def count_checkpoints(saver: Saver, op: Op) -> int:
    return sum(len(saver[place]) for place in _places(saver, op))


# The history of a channel


def observe_history(saver: Saver, found: Any, op: Op, details: Details) -> Any:
    """The model's answer, if all that differs is an order of tasks that the release leaves open."""
    if details["orders_writes"]:
        return found

    def by_task(histories: Any) -> Any:
        return {
            c: each | {"writes": reading.by_task(each["writes"])} for c, each in histories.items()
        }

    place = Place(op["thread"], op.get("ns", ""))
    usual = {c: reading.channel_history(saver, place, op.get("id"), c) for c in op["channels"]}
    return usual if same(by_task(usual), by_task(found)) else found
