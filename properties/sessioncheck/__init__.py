"""Property-based checks for the session stores of AI agents.

`suite` is the Python interface. Every module of this package is internal.
"""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from sessioncheck.pytest_suite import suite

__all__ = ["suite"]


def __getattr__(name: str) -> Any:
    # Lazy, because pytest imports this package's plugin in every project where it is installed.
    if name == "suite":
        from sessioncheck.pytest_suite import suite

        return suite
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
