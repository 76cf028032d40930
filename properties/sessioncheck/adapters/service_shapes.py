"""Tells the user of a factory that fits another contract which one that is."""

from sessioncheck.errors import CannotCheck
from sessioncheck.target import Target

_BY_PACKAGE = {"trpc_agent_sdk.": "trpc", "google.adk.": "adk"}
_BY_METHOD = {"read_all": "service", "get_items": "openai", "load": "claude"}


def fitting_contract(made: object) -> str | None:
    first = made[0] if isinstance(made, tuple | list) and made else made
    modules = [kind.__module__ for kind in type(first).__mro__]
    by_package = (c for name, c in _BY_PACKAGE.items() if any(m.startswith(name) for m in modules))
    by_method = (c for name, c in _BY_METHOD.items() if hasattr(first, name))
    return next(by_package, None) or next(by_method, None)


def misfit(target: Target, made: object, contract: str, wanted: str) -> CannotCheck:
    other = fitting_contract(made)
    hint = f"; try --contract {other}" if other not in (None, contract) else ""
    kind = type(made).__name__
    return CannotCheck(f"{target.name} returns a {kind}, and {contract} needs {wanted}{hint}")
