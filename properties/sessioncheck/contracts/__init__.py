"""Finds a contract by its name or its origin. A built-in one is imported when it is asked for."""

import functools
import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any, TypeAlias

from sessioncheck.core.errors import CannotCheck, WrongInterface
from sessioncheck.core.traits import Traits
from sessioncheck.derive.contract import Derived, fitted_class
from sessioncheck.derive.rehearsal import rehearse
from sessioncheck.engine import probe
from sessioncheck.engine.contract import FittedContract
from sessioncheck.spec import Contract
from sessioncheck.spec.mistakes import choose_from
from sessioncheck.targets import loading
from sessioncheck.targets.target import Target

Kind: TypeAlias = type[FittedContract[Any]]

#: The module of each. Its `CONTRACT` is a declaration, or a class on the low-level interface.
_MODULES = {
    "segments": "segments.complete",
    "fsstore": "fsstore.complete",
    "pod": "pod.contract",
    "service": "service.own.complete",
    "trpc": "service.trpc.contract",
    "adk": "service.adk.contract",
    "claude": "claude.contract",
    "openai": "openai.contract",
    "langgraph": "langgraph.contract",
    "langgraph-store": "langgraph_store.contract",
    "langchain": "langchain.contract",
    "llamaindex": "llamaindex.contract",
    "strands": "strands.contract",
}
NAMES = tuple(_MODULES)
DEFAULT = "segments"
#: Those that a driver can offer. The others are built on these, or need a framework's objects.
SERVED = ("segments", "claude", "openai", "langgraph")
#: This one is no framework's interface, so it is there only to be bound to a class.
_ONLY_A_MODEL = "history"


def find(contract: str | Contract) -> Kind:
    """By a built-in name, `file.py:NAME`, `package.module:NAME`, or the declaration itself."""
    if isinstance(contract, Contract):
        return _users(contract, contract.origin())
    if not isinstance(contract, str):
        raise CannotCheck(f"a contract is a name or a Contract, and not {contract!r:.60}")
    if contract in NAMES:
        found = _built_in(contract)
        return fitted_class(found, contract) if isinstance(found, Contract) else found
    where, _, name = contract.rpartition(":")
    if not where or not name:
        raise CannotCheck(
            f"unknown contract {contract!r}: choose from {', '.join(NAMES)}, or give file.py:NAME"
        )
    members = vars(loading.module_at(where))
    if not isinstance(members.get(name), Contract):
        known = [other for other, value in members.items() if isinstance(value, Contract)]
        raise CannotCheck(f"{where} has no contract named {name!r}: {choose_from(name, known)}")
    return _users(members[name], contract)


def model_named(name: str) -> Contract:
    """For `bind` and `extend`."""
    if name in (*NAMES, _ONLY_A_MODEL) and isinstance(found := _built_in(name), Contract):
        return found
    known = [n for n in (_ONLY_A_MODEL, *NAMES) if isinstance(_built_in(n), Contract)]
    raise ValueError(f"there is no model named {name!r} to build on: {choose_from(name, known)}")


def of_trace(header: Mapping[str, Any], given: Kind | None) -> Kind:
    """A trace is data, so the only code that it can name is a file in the current folder."""
    name, origin = header["contract"], header.get("origin")
    if given is None and name in NAMES:
        return find(name)
    if given is None and isinstance(origin, str):
        file = origin.rpartition(":")[0]
        is_near = os.path.isfile(file) and Path(file).resolve().is_relative_to(Path.cwd().resolve())
        given = find(origin) if file.endswith(".py") and is_near else None
    if given is None or given.name != name:
        option = origin if isinstance(origin, str) else "file.py:NAME"
        hint = "" if name in NAMES else f"; name that with --contract {option:.200}"
        raise CannotCheck(f"the trace is of the contract {name!r:.80}{hint}")
    return given


def fit(kind: Kind, target: Target, timeout: float) -> FittedContract[Any]:
    """As `probe.fit`, but a target that fits another contract is told which."""
    try:
        return _fit(kind, target, timeout)
    except WrongInterface as error:
        raise _with_advice(error, kind) from None


def fit_whichever(target: Target, timeout: float) -> FittedContract[Any]:
    """For when no contract is named: the default, or else the only one that the target fits."""
    try:
        return _fit(find(DEFAULT), target, timeout)
    except WrongInterface as error:
        if len(names := _fitting(error)) != 1:
            raise _with_advice(error, find(DEFAULT)) from None
    return fit(find(names[0]), target, timeout)


def _fit(kind: Kind, target: Target, timeout: float) -> FittedContract[Any]:
    origin = kind.name if kind.name in NAMES else kind.origin
    finder = functools.partial(find, origin) if origin else None
    if kind.name in NAMES or not issubclass(kind, Derived):
        return probe.fit(kind, target, timeout, finder)
    if kind.declared.binding.details is None:
        rehearse(kind, target, Traits())
    fitted = probe.fit(kind, target, timeout, finder)
    rehearse(kind, target, fitted.traits)
    return fitted


def _fitting(error: WrongInterface) -> list[str]:
    """The built-in contracts whose methods the target has."""
    stores = {name: find(name).store for name in NAMES}
    return [
        name
        for name, store in stores.items()
        if store.name == name
        and (
            error.contract == name
            or (error.methods and not store.missing(error.methods.__contains__))
        )
    ]


def _with_advice(error: WrongInterface, kind: Kind) -> CannotCheck:
    if names := [name for name in _fitting(error) if name != kind.name]:
        return CannotCheck(f"{error}; it fits --contract {' or '.join(names)}")
    if error.methods and kind.name in NAMES:
        return CannotCheck(f"{error}; for methods of its own, see sessioncheck.spec.bind")
    return error


def _built_in(name: str) -> Any:
    module = _MODULES.get(name, f"{name}.contract")
    return importlib.import_module(f"{__name__}.{module}").CONTRACT


def _users(contract: Contract, origin: str | None) -> Kind:
    if contract.name in NAMES:
        if contract is _built_in(contract.name):
            return find(contract.name)
        raise CannotCheck(f"{contract.name} is a built-in contract: give yours another name")
    for kind in ("write", "read"):
        if not any(each.kind == kind and each.generated for each in contract.operations.values()):
            raise CannotCheck(
                f"the contract {contract.name} has no {kind}: declare one with "
                f'@contract.{kind}(Method("name", ...)) above its model function'
            )
    return fitted_class(contract, origin)
