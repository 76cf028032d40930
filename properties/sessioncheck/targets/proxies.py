"""Stand-ins that let one function use a store, whether its methods are coroutines or not."""

import functools
import inspect
import time
from collections.abc import Callable, Container
from typing import Any

from sessioncheck.world.awaits import resolve


class Blocking:
    """The named methods return their results.

    `beat` shows before each call that the store has not hung. `note` is told all about the call.
    """

    def __init__(
        self,
        store: Any,
        methods: Container[str],
        beat: Callable[[], None] = lambda: None,
        note: Callable[..., None] | None = None,
    ) -> None:
        self.wrapped = store
        self._methods, self._beat, self._note = methods, beat, note

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.wrapped, name)

        def call(*arguments: Any, **options: Any) -> Any:
            self._beat()
            start = time.monotonic_ns()
            try:
                result = resolve(found(*arguments, **options))
            except Exception as error:
                if self._note:
                    self._note(name, arguments, options, error, start)
                raise
            if self._note:
                self._note(name, arguments, options, result, start)
            return result

        return call if name in self._methods else found


class Awaitable:
    """Every method is a coroutine. Each call shows that the store has not hung."""

    def __init__(self, store: Any, beat: Callable[[], None]) -> None:
        self.wrapped = store
        self._beat = beat

    def __getattr__(self, name: str) -> Any:
        found = getattr(self.wrapped, name)

        def call(*arguments: Any, **options: Any) -> Any:
            self._beat()
            # Called at once, since a store may take its place in a queue before it awaits.
            return _awaited(found(*arguments, **options))

        return call if inspect.isroutine(found) or isinstance(found, functools.partial) else found


async def collected(values: Any) -> list[Any]:
    return [value async for value in values]


async def _awaited(result: Any) -> Any:
    return await result if inspect.isawaitable(result) else result
