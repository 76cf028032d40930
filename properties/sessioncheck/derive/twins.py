"""Methods that have an async twin. A store may have either, or both.

A step with `"async": true` goes to the twin. A step whose method the store lacks goes to the other
one of the pair, so a trace means the same on any store.
"""

import asyncio
import functools
import itertools
from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from typing import Any

from sessioncheck.core.steps import Op, Trace, edited, handle_of
from sessioncheck.spec.binding import Attribute, Binding, Method, has
from sessioncheck.spec.contract import Race
from sessioncheck.world.awaits import call_on_the_loop, resolve

ASYNC = "async"
#: The detail that lists which of the methods and their twins the store lacks.
ABSENT = "absent"
#: Which steps are async, for `by_turns`. Between them, each way follows each.
PATTERNS = ((False, True, True), (True, False, False))


def names_to_try(method: Method, op: Op, absent: Container[str]) -> list[str]:
    """The one that the step asks for first. If the store has neither, the call has to show it."""
    names = method.names[::-1] if op.get(ASYNC) else method.names
    return [name for name in names if name not in absent] or [method.name]


class Routed:
    """The store as one step sees it: each declared method is a function that gives the result.

    On the first look at a store, `stubs` collects the methods that turn out to be absent.
    """

    def __init__(
        self,
        store: Any,
        binding: Binding,
        methods: Mapping[str, Method],
        op: Op,
        absent: Container[str],
        stubs: set[str] | None,
    ) -> None:
        self._store, self._binding, self._methods = store, binding, methods
        self._op, self._absent, self._stubs = op, absent, stubs

    def __getattr__(self, name: str) -> Any:
        method = self._methods.get(name)
        return functools.partial(self._call, method) if method else getattr(self._store, name)

    def _call(self, method: Method, /, *arguments: Any, **options: Any) -> Any:
        names = names_to_try(method, self._op, self._absent)
        if self._stubs is None:
            return self._call_one(method, names[0], arguments, options)
        for name in names:
            try:
                return self._call_one(method, name, arguments, options)
            except Exception as error:
                if has(self._store, name) and not self._binding.is_stub(error):
                    raise
                self._stubs.add(name)
        raise NotImplementedError(method.name)

    def _call_one(self, method: Method, name: str, arguments: Any, options: Any) -> Any:
        found = getattr(self._store, name)
        if isinstance(method, Attribute) and name == method.name:
            result = resolve(found)
        elif name == method.twin or self._binding.is_async:
            result = call_on_the_loop(found, *arguments, **options)
        else:
            result = resolve(found(*arguments, **options))
        if not method.iterates:
            return result
        return resolve(collected(result)) if hasattr(result, "__aiter__") else list(result)


async def collected(values: Any) -> list[Any]:
    return [value async for value in values]


class Twinned:
    """For a thread: a store whose named methods run their async twins on the loop."""

    def __init__(self, store: Any, loop: Any, twins: Mapping[str, str]) -> None:
        self.store, self.loop, self.twins = store, loop, twins

    def __getattr__(self, name: str) -> Any:
        async def call(*arguments: Any, **options: Any) -> Any:
            result = getattr(self.store, self.twins[name])(*arguments, **options)
            return await (collected(result) if hasattr(result, "__aiter__") else result)

        def wait(*arguments: Any, **options: Any) -> Any:
            return asyncio.run_coroutine_threadsafe(call(*arguments, **options), self.loop).result()

        return wait if name in self.twins else getattr(self.store, name)


def awaited(steps: Trace, is_awaited: Callable[[Op], bool] = lambda op: True) -> list[Op]:
    return edited(steps, lambda op: op | {ASYNC: True} if is_awaited(op) else op)


def by_handle(traces: Iterable[Trace]) -> Iterator[Trace]:
    """Each twice: with handle A sync and the others async, and the other way round."""
    for steps in traces:
        yield awaited(steps, lambda op: handle_of(op) != "A")
        yield awaited(steps, lambda op: handle_of(op) == "A")


def by_turns(steps: Trace, pattern: Iterable[bool]) -> list[Op]:
    """With the pattern over and over, so that one handle is used in both ways."""
    turns = itertools.cycle(pattern)
    return awaited(steps, lambda op: next(turns))


def both_races(races: Iterable[Race]) -> Iterator[Race]:
    """Each with sync tasks and with async ones. Then a sync task races an async one."""
    mixed = []
    for race in races:
        yield race
        yield Race(race.setup, [awaited(task) for task in race.tasks])
        mixed.append(Race(race.setup, [awaited(race.tasks[0]), *race.tasks[1:]]))
    yield from mixed
