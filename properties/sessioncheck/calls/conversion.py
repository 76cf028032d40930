"""Applies a binding's codec to values. Scripts hold a copy of this."""

from collections.abc import Callable
from typing import Any


def converted(convert: Callable[[Any], Any], held: Any) -> Any:
    """Each value of a list, or the one value. None stands for no value."""
    if isinstance(held, list):
        return [convert(value) for value in held]
    return None if held is None else convert(held)
