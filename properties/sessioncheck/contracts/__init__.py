"""The built-in contracts. Each is imported only when it is asked for."""

import functools
import importlib
from typing import Any

from sessioncheck.core.errors import CannotCheck, WrongInterface
from sessioncheck.derive.contract import fitted_class
from sessioncheck.engine import probe
from sessioncheck.engine.contract import FittedContract
from sessioncheck.spec import Contract
from sessioncheck.targets.target import Target

#: The module of each. Its `CONTRACT` is a declaration, or a class on the low-level interface.
_MODULES = {
    "segments": "segments.fitted",
    "fsstore": "fsstore.contract",
    "pod": "pod.contract",
    "service": "service.own.contract",
    "trpc": "service.trpc.contract",
    "adk": "service.adk.contract",
    "claude": "claude.contract",
    "openai": "openai.contract",
    "langgraph": "langgraph.contract",
    "langgraph-store": "langgraph_store.contract",
}
NAMES = tuple(_MODULES)
#: Those that a driver can offer. The others are built on these, or need a framework's objects.
SERVED = ("segments", "claude", "openai", "langgraph")


def find(contract: str | Contract) -> type[FittedContract[Any]]:
    found: Any = contract
    if isinstance(contract, str):
        if contract not in NAMES:
            raise CannotCheck(f"unknown contract {contract!r}: choose from {', '.join(NAMES)}")
        found = importlib.import_module(f"{__name__}.{_MODULES[contract]}").CONTRACT
    return fitted_class(found) if isinstance(found, Contract) else found


def fit(kind: type[FittedContract[Any]], target: Target, timeout: float) -> FittedContract[Any]:
    """As `probe.fit`, but a target that fits another contract is told which."""
    try:
        return probe.fit(kind, target, timeout, functools.partial(find, kind.name))
    except WrongInterface as error:
        for name in NAMES:
            store = find(name).store
            has_all = error.methods and not store.missing(error.methods.__contains__)
            if store.name == name and (has_all or error.contract == name):
                raise CannotCheck(f"{error}; it fits --contract {name}") from None
        raise
