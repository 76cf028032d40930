"""Methods that have an async twin. A store may have either, or both.

A step with `"async": true` goes to the twin. A step whose method the store lacks goes to the other
one of the pair, so a trace means the same on any store.
"""

import itertools
from collections.abc import Callable, Container, Iterable, Iterator

from sessioncheck.core.steps import Op, Trace, edited, handle_of
from sessioncheck.spec.binding import Method
from sessioncheck.spec.contract import Race

ASYNC = "async"
#: The detail that lists which of the methods and their twins the store lacks.
ABSENT = "absent"
#: Which steps are async, for `in_pattern`. Between them, each way follows each.
PATTERNS = ((False, True, True), (True, False, False))


def names_to_try(method: Method, op: Op, absent: Container[str]) -> list[str]:
    """The one that the step asks for first. If the store has neither, the call has to show it."""
    names = method.names[::-1] if op.get(ASYNC) else method.names
    return [name for name in names if name not in absent] or [method.name]


def awaited(steps: Trace, is_awaited: Callable[[Op], bool] = lambda op: True) -> list[Op]:
    return edited(steps, lambda op: op | {ASYNC: True} if is_awaited(op) else op)


def by_handle(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Each twice: with handle A sync and the others async, and the other way round."""
    for steps in traces:
        yield awaited(steps, lambda op: handle_of(op) != "A")
        yield awaited(steps, lambda op: handle_of(op) == "A")


def in_pattern(steps: Trace, pattern: Iterable[bool]) -> list[Op]:
    """With the pattern over and over, so that one handle is used in both ways."""
    flags = itertools.cycle(pattern)
    return awaited(steps, lambda op: next(flags))


def both_races(races: Iterable[Race]) -> Iterator[Race]:
    """Each with sync tasks and with async ones. Then a sync task races an async one."""
    mixed = []
    for race in races:
        yield race
        yield Race(race.setup, [awaited(task) for task in race.tasks])
        mixed.append(Race(race.setup, [awaited(race.tasks[0]), *race.tasks[1:]]))
    yield from mixed
