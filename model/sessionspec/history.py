"""A history of messages, oldest first, as chat stores keep one for each session.

A read yields each allowed answer, and a write each answer with the history that it leaves.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias, TypeVar

from sessionspec.values import Json, Weaker

T = TypeVar("T")
History: TypeAlias = tuple[Json, ...]
Results: TypeAlias = Iterator[tuple[Json, History]]

_MAX_PREFIXES = 20


def add(history: History, message: Json) -> Results:
    yield None, (*history, message)


def add_many(history: History, messages: list[Json]) -> Results:
    yield None, (*history, *messages)


def replace(history: History, messages: list[Json]) -> Results:
    yield None, tuple(messages)


def half_replaced(history: History, messages: list[Json]) -> Iterator[History | Weaker]:
    """A store that clears and adds in separate steps may stop anywhere."""
    yield history
    for length in range(min(len(messages), _MAX_PREFIXES)):
        yield Weaker("batch-is-whole", tuple(messages[:length]))
        # It may add before it clears, or one of its adds may land late, after another's write.
        yield Weaker("batch-is-whole", (*history, *messages[: length + 1]))
        yield Weaker("batch-is-whole", (*history, messages[length]))


def get(history: History, limit: int | None = None) -> Iterator[Json]:
    yield list(history if limit is None else history[max(len(history) - limit, 0) :])
    if limit == 0 and history:
        yield Weaker("limit-zero", list(history))


def pop(history: History) -> Results:
    yield (history[-1], history[:-1]) if history else (None, history)


def remove(history: History, index: int) -> Results:
    if index < len(history):
        yield history[index], (*history[:index], *history[index + 1 :])
    else:
        yield None, history


def clear(history: History) -> Results:
    yield None, ()


def sessions(histories: Mapping[str, History]) -> Iterator[Json]:
    yield sorted(name for name, history in histories.items() if history)


def holding_messages(histories: Mapping[str, History], listed: list[str]) -> list[str]:
    """A listing may be in any order, and may show sessions that are empty."""
    return sorted(name for name in listed if histories.get(name))


def each_id_once(history: History) -> Iterator[History]:
    """The histories that a store may keep instead, if an `id` is repeated."""
    names = [message.get("id", index) for index, message in enumerate(history)]
    if len(set(names)) < len(names):
        yield from deduplicated(names, history)


def deduplicated(names: Sequence[object], values: Sequence[T]) -> Iterator[tuple[T, ...]]:
    """Of two values with one name, either may stay, at the position of either."""
    pairs = list(zip(names, values, strict=True))
    for order in (list(dict.fromkeys(names)), list(dict.fromkeys(reversed(names)))[::-1]):
        for bodies in (dict(reversed(pairs)), dict(pairs)):
            yield tuple(bodies[name] for name in order)
