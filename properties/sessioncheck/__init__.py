"""Property-based checks for the session stores of AI agents.

`suite` and `machine` are the Python interface. Every module of this package is internal.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessioncheck.front.pytest_suite import suite
    from sessioncheck.front.state_machine import machine

__all__ = ["machine", "suite"]

_HOMES = {"machine": "state_machine", "suite": "pytest_suite"}


def __getattr__(name: str) -> Any:
    # Lazy, because pytest imports this package's plugin in every project where it is installed.
    if name in _HOMES:
        return getattr(importlib.import_module(f"{__name__}.front.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
