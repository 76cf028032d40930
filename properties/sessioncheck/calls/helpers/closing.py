"""Closes a store, or each of a factory's services, if it can be closed."""

import inspect
from typing import Any


def close(store: Any) -> list[Any]:
    services = store if isinstance(store, tuple) else [store]
    return [each.close() for each in services if hasattr(each, "close")]


async def aclose(store: Any) -> None:
    for closing in filter(inspect.isawaitable, close(store)):
        await closing
