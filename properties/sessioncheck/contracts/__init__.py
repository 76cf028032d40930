"""The contracts. Each is imported only when it is asked for, since some need an extra."""

import importlib
from typing import TYPE_CHECKING, Any

from sessioncheck.errors import CannotCheck

if TYPE_CHECKING:
    from sessioncheck.contract import Contract

NAMES = ("segments", "fsstore", "pod", "service", "trpc", "adk", "claude", "openai")


def find(name: str) -> "type[Contract[Any]]":
    if name not in NAMES:
        raise CannotCheck(f"unknown contract {name!r}: choose from {', '.join(NAMES)}")
    contract: type[Contract[Any]] = importlib.import_module(f"{__name__}.{name}").CONTRACT
    return contract
