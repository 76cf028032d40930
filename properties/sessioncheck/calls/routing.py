"""Sends a step's calls to a method or to its async twin."""

import asyncio
import functools
from collections.abc import Container, Mapping
from typing import Any

from sessioncheck.core.steps import Op
from sessioncheck.derive.twins import names_to_try
from sessioncheck.spec.binding import Attribute, Binding, Method, has
from sessioncheck.targets.proxies import collected
from sessioncheck.world.awaits import call_on_the_loop, resolve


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
