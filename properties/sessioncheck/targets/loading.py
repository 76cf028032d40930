"""Finds the factory that a TARGET names."""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from sessioncheck.core.errors import CannotCheck, describe, without_passwords
from sessioncheck.core.waivers import Waiver
from sessioncheck.spec.contract import PROMISES
from sessioncheck.targets import model_address
from sessioncheck.targets.node import target as node
from sessioncheck.targets.stdio import client
from sessioncheck.targets.target import Source, Target
from sessioncheck.world import servers

_BUILT_IN = {"fs": "segmentlog:FsStore"}
_BACKENDS = ("memory", "sqlite")
_REDIS = ("redis://", "rediss://")
_EXTRAS: dict[str | None, str] = {
    "agents": "openai",
    "claude_agent_sdk": "claude",
    "google": "adk",
    "google.adk": "adk",
    "trpc_agent_sdk": "trpc",
    "langgraph": "langgraph",
    "langchain_core": "langchain",
    "llama_index": "llamaindex",
    "strands": "strands",
}
_FORMS = (
    "fs, memory, sqlite, redis://..., package.module:factory, file.py:factory, file.ts:factory or "
    "exec:COMMAND"
)


def load(
    target: "str | Callable[..., Any] | Target",
    *,
    volatile: bool = False,
    waivers: tuple[Waiver, ...] = (),
    promises: str | Sequence[str] = (),
    limits: str | Sequence[str] = (),
    cleanup: str | Callable[..., Any] | None = None,
    tools: str | Sequence[str] = (),
    previous: "str | Callable[..., Any] | Target | None" = None,
    is_agent: bool = False,
) -> Target:
    with model_address.while_importing() if is_agent else contextlib.nullcontext():
        found = target if isinstance(target, Target) else _find(target, is_agent)
    named = _listed(promises)
    for name in named:
        if name not in PROMISES:
            raise CannotCheck(f"unknown promise {name!r:.60}: choose from {', '.join(PROMISES)}")
    if volatile and named:
        raise CannotCheck(f"a --volatile store cannot keep the promise {named[0]}")
    if isinstance(cleanup, str):
        cleanup = _function(cleanup, "cleanup", "package.module:function or file.py:function")
    return attrs.evolve(
        found,
        volatile=found.volatile or volatile,
        waivers=found.waivers + waivers,
        promises=found.promises.union(named),
        limits=(*found.limits, *(limits.split() if isinstance(limits, str) else limits)),
        cleanup=cleanup or found.cleanup,
        tools=_tools(tools) or found.tools,
        previous=found.previous if previous is None else _previous(previous, is_agent),
    )


def _previous(given: "str | Callable[..., Any] | Target", is_agent: bool) -> Target:
    if is_agent:
        raise CannotCheck("--previous is for a store, and not for a whole agent")
    if not isinstance(given, str | Target) and not callable(given):
        raise CannotCheck(f"--previous: {given!r:.60} is no factory, nor the name of one")
    try:
        return load(given)
    except CannotCheck as error:
        raise CannotCheck(f"--previous: {error}") from None


def _listed(given: str | Sequence[str]) -> list[str]:
    return [name.strip() for name in (given.split(",") if isinstance(given, str) else given)]


def _tools(given: str | Sequence[str]) -> tuple[str, ...]:
    names = _listed(given)
    for name in names:
        if not re.fullmatch(r"[\w.:/-]+", name):
            raise CannotCheck(f"{name!r:.60} is not the name of a tool: write --tools A,B")
    return tuple(dict.fromkeys(names))


@contextlib.contextmanager
def served(target: Target, server: str | None) -> Iterator[Target]:
    """The target with its server: that at a URL, or a throwaway one, which ends afterwards."""
    if server is None:
        yield target
        return
    with servers.running(server) as running:
        yield on_server(target, running)


def on_server(target: Target, server: servers.Server) -> Target:
    if target.server:
        raise CannotCheck(f"{target.name} names its server already, so it takes no --server")
    return attrs.evolve(target, server=server, promises=target.promises | {"processes"})


def takes_url(target: Target) -> bool:
    """Whether the target could be given a server."""
    if target.introduce or target.server:
        return target.server is None
    with contextlib.suppress(ValueError, TypeError):  # it has no signature
        return "url" in inspect.signature(target.factory).parameters
    return False


def _find(target: str | Callable[..., Any], is_agent: bool) -> Target:
    if callable(target):
        name = _name_of(target)
        where, _, attribute = name.rpartition(":")
        return Target(name, target, source=_source(where, attribute, target))
    if target.startswith("exec:"):
        return client.target(target)
    # A module may be called `env` too, so the variable's value decides.
    prefix, _, variable = target.partition(":")
    in_variable = os.environ.get(variable, "") if prefix == "env" else ""
    if target in _BACKENDS or (in_variable or target).startswith(_REDIS):
        from sessioncheck.targets import backends  # only these need `segmentlog` imported

        if in_variable:
            return backends.redis(in_variable, variable)
        return getattr(backends, target)() if target in _BACKENDS else backends.redis(target)
    if in_javascript := node.find(target, is_agent=is_agent):
        return in_javascript
    named = _BUILT_IN.get(target, target)
    found = _function(named, "target", _FORMS)
    where, _, attribute = named.rpartition(":")
    return Target(target, found, source=_source(where, attribute, found))


def _function(named: str, role: str, forms: str) -> Callable[..., Any]:
    where, _, attribute = named.rpartition(":")
    if not where or not attribute or ":/" in named:
        raise CannotCheck(f"unknown {role} {without_passwords(named)!r}: use {forms}")
    found: Any = module_at(where)
    try:
        found = functools.reduce(getattr, attribute.split("."), found)
    except AttributeError:
        raise CannotCheck(f"{where} has nothing named {attribute!r}") from None
    if not callable(found):
        raise CannotCheck(f"{named} is not a class or function, so it cannot be the {role}")
    function: Callable[..., Any] = found
    return function


def _source(where: str, attribute: str, factory: Any) -> Source | None:
    first = attribute.partition(".")[0]
    if not all(map(str.isidentifier, attribute.split("."))) or first == "partial":
        return None
    imports = [f"from {where} import {first}"]
    if where.endswith(".py"):
        folder, module = os.path.dirname(where) or ".", Path(where).stem
        imports = [f"sys.path.insert(0, {folder!a})", f"from {module} import {first}"]
        if not module.isidentifier():
            imports = ["import runpy", f"{first} = runpy.run_path({where!a})[{first!a}]"]
    opening, inner = f"{attribute}({{}})", inspect.unwrap(factory)
    source = Source(imports, f"await {opening}" if inspect.iscoroutinefunction(inner) else opening)
    if inspect.isasyncgenfunction(inner) or hasattr(factory, "__aenter__"):
        return source.entering("__aenter__")
    return source.entering("__enter__") if inspect.isgeneratorfunction(inner) else source


def module_at(where: str) -> ModuleType:
    is_file = where.endswith(".py")
    if is_file and not os.path.isfile(where):
        raise CannotCheck(f"{where}: no such file")
    # As `python file.py` and `python -m module` would, so that the target's own imports work.
    folder = os.path.dirname(os.path.abspath(where)) if is_file else os.getcwd()
    if folder not in sys.path:
        sys.path.append(folder)
    try:
        return _import_file(Path(where)) if is_file else importlib.import_module(where)
    except (Exception, SystemExit) as error:
        problem = f"cannot import {_locate(error, where)}: {describe(error)}"
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRAS:
            problem += (
                f'; in a clone of sessioncheck, `pip install ".[{_EXTRAS[error.name]}]"` adds it'
            )
        raise CannotCheck(problem) from None


def _import_file(path: Path) -> ModuleType:
    name = path.stem
    while name in sys.modules or name in sys.stdlib_module_names:
        if getattr(sys.modules.get(name), "__file__", None) == os.path.abspath(path):
            return sys.modules[name]
        name += "_"
    spec = importlib.util.spec_from_file_location(name, os.path.abspath(path))
    if spec is None or spec.loader is None:
        raise ImportError("not a Python source file")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
    return module


def _locate(error: BaseException, where: str) -> str:
    """`where`, with the line of that file at which importing it failed."""
    line = error.lineno if isinstance(error, SyntaxError) and _is(error.filename, where) else None
    frame = error.__traceback__
    while frame is not None:
        if _is(frame.tb_frame.f_code.co_filename, where):
            line = frame.tb_lineno
        frame = frame.tb_next
    return f"{where}:{line}" if line else where


def _is(filename: str | None, where: str) -> bool:
    return filename == os.path.abspath(where)


def _name_of(factory: Callable[..., Any]) -> str:
    """How the command line would name the factory, as nearly as it can."""
    name = getattr(factory, "__qualname__", type(factory).__name__)
    module = getattr(factory, "__module__", "")
    file = getattr(sys.modules.get(module), "__file__", None)
    if file and Path(file).is_relative_to(Path.cwd()) and "site-packages" not in file:
        return f"{Path(file).relative_to(Path.cwd())}:{name}"
    return f"{module}:{name}"
