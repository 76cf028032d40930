"""Finds a contract by its name or its origin. A built-in one is imported when it is asked for."""

import contextlib
import functools
import importlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sessioncheck.core.errors import CannotCheck, WrongInterface
from sessioncheck.core.traits import Traits
from sessioncheck.derive.model_mistakes import check_model
from sessioncheck.engine import agent_probe, probe
from sessioncheck.engine.binding_mistakes import check_binding
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.spec import Contract
from sessioncheck.spec.mistakes import choose_from
from sessioncheck.targets import loading
from sessioncheck.targets.target import Target

#: The module in which each is declared, as `CONTRACT`.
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
    "llamaindex-memory": "llamaindex.memory",
    "strands": "strands.contract",
    "agent": "agent.contract",
}
NAMES = tuple(_MODULES)
DEFAULT, AGENT = "segments", "agent"
#: Those that a driver can offer. The others are built on these, or need a framework's objects.
SERVED = ("segments", "claude", "openai", "langgraph")
#: This one is no framework's interface, so it is there only to be bound to a class.
_ONLY_A_MODEL = "history"
_loaded: set[Contract] = set()


def find(contract: str | Contract) -> Contract:
    """By a built-in name, `file.py:NAME`, `package.module:NAME`, or the declaration itself."""
    if isinstance(contract, Contract):
        return _usable(contract)
    if not isinstance(contract, str):
        raise CannotCheck(f"a contract is a name or a Contract, and not {contract!r:.60}")
    if contract in NAMES:
        return _built_in(contract)
    where, _, name = contract.rpartition(":")
    if not where or not name:
        raise CannotCheck(
            f"unknown contract {contract!r}: choose from {', '.join(NAMES)}, or give file.py:NAME"
        )
    members = vars(loading.module_at(where))
    if not isinstance(found := members.get(name), Contract):
        known = [other for other, value in members.items() if isinstance(value, Contract)]
        raise CannotCheck(f"{where} has no contract named {name!r}: {choose_from(name, known)}")
    if found.name not in NAMES:
        found.found_at = contract
    return _usable(found)


def model_named(name: str) -> Contract:
    """For `bind` and `extend`."""
    known = (_ONLY_A_MODEL, *NAMES)
    if name not in known:
        raise ValueError(
            f"there is no model named {name!r} to build on: {choose_from(name, known)}"
        )
    return _built_in(name)


def of_trace(header: Mapping[str, Any], given: Contract | None) -> Contract:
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


def examine(contract: Contract, target: Target, timeout: float) -> Subject:
    """As `probe.examine`, but a target that fits another contract is told which."""
    try:
        return _examine(contract, target, timeout)
    except WrongInterface as error:
        raise _with_advice(error, contract) from None


def examine_as_whichever(target: Target, timeout: float) -> Subject:
    """For when no contract is named: the default, or else the only one that the target fits."""
    try:
        return _examine(find(DEFAULT), target, timeout)
    except WrongInterface as error:
        if len(names := _fitting(error)) != 1:
            raise _with_advice(error, find(DEFAULT)) from None
    return examine(find(names[0]), target, timeout)


def _examine(contract: Contract, target: Target, timeout: float) -> Subject:
    if contract.converses:
        return agent_probe.examine(contract, target, timeout)
    if target.tools:
        raise CannotCheck("--tools is for a whole agent: give --contract agent")
    origin, is_users = contract.origin(), contract.name not in NAMES
    if is_users and contract.binding.details is None:
        check_model(contract, Traits())
    finder = functools.partial(find, origin) if origin else None
    subject = probe.examine(contract, target, timeout, finder)
    if is_users:
        check_model(contract, subject.traits)
    if is_users and not _has_built_in_calls(contract) and subject.traits.pace:
        with Worker(subject, timeout) as worker, contextlib.suppress(WorkerLost):  # a finding
            worker.ask(check_binding)
    return subject


def _has_built_in_calls(contract: Contract) -> bool:
    """As one that `extend` has made."""
    return any(contract.binding is each.binding for each in _loaded)


def _fitting(error: WrongInterface) -> list[str]:
    """The built-in contracts whose methods the target has."""
    return [
        contract.name
        for contract in map(find, NAMES)
        if contract.over is None
        and not contract.converses
        and (
            error.contract == contract.name
            or (error.methods and not contract.missing(error.methods.__contains__))
        )
    ]


def _with_advice(error: WrongInterface, contract: Contract) -> CannotCheck:
    if names := [name for name in _fitting(error) if name != contract.name]:
        return CannotCheck(f"{error}; it fits --contract {' or '.join(names)}")
    if error.methods and contract.name in NAMES:
        return CannotCheck(f"{error}; for methods of its own, see sessioncheck.spec.bind")
    return error


def _built_in(name: str) -> Contract:
    module = _MODULES.get(name, f"{name}.contract")
    contract: Contract = importlib.import_module(f"{__name__}.{module}").CONTRACT
    contract.found_at = name
    _loaded.add(contract)
    return contract


def _usable(contract: Contract) -> Contract:
    if contract.name in NAMES and contract is not _built_in(contract.name):
        raise CannotCheck(f"{contract.name} is a built-in contract: give yours another name")
    for kind in ("write", "read"):
        if not any(each.kind == kind and each.generated for each in contract.operations.values()):
            raise CannotCheck(
                f"the contract {contract.name} has no {kind}: declare one with "
                f'@contract.{kind}(Method("name", ...)) above its model function'
            )
    return contract
