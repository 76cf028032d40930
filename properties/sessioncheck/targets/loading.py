"""Finds the factory that a TARGET names."""

import functools
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable
from pathlib import Path
from types import ModuleType
from typing import Any

import attrs

from sessioncheck.core.errors import CannotCheck, describe, without_passwords
from sessioncheck.core.waivers import Waiver
from sessioncheck.targets import backends
from sessioncheck.targets.stdio import client
from sessioncheck.targets.target import Source, Target

_BUILT_IN = {"fs": "segmentlog:FsStore"}
_BACKENDS = ("memory", "sqlite")
_REDIS = ("redis://", "rediss://")
_EXTRAS: dict[str | None, str] = {
    "agents": "openai",
    "claude_agent_sdk": "claude",
    "google": "adk",
    "google.adk": "adk",
    "trpc_agent_sdk": "trpc",
}
_FORMS = "fs, memory, sqlite, redis://..., package.module:factory, file.py:factory or exec:COMMAND"


def load(
    target: "str | Callable[..., Any] | Target",
    *,
    volatile: bool = False,
    waivers: tuple[Waiver, ...] = (),
) -> Target:
    found = target if isinstance(target, Target) else _find(target)
    return attrs.evolve(found, volatile=found.volatile or volatile, waivers=found.waivers + waivers)


def _find(target: str | Callable[..., Any]) -> Target:
    if callable(target):
        name = _name_of(target)
        where, _, attribute = name.rpartition(":")
        return Target(name, target, source=_source(where, attribute, target))
    if target.startswith("exec:"):
        return client.target(target)
    if target in _BACKENDS or target.startswith(_REDIS):
        return getattr(backends, target)() if target in _BACKENDS else backends.redis(target)
    where, _, attribute = _BUILT_IN.get(target, target).rpartition(":")
    if not where or not attribute or ":/" in target:
        raise CannotCheck(f"unknown target {without_passwords(target)!r}: use {_FORMS}")
    found: Any = _import(where)
    try:
        found = functools.reduce(getattr, attribute.split("."), found)
    except AttributeError:
        raise CannotCheck(f"{where} has nothing named {attribute!r}") from None
    if not callable(found):
        raise CannotCheck(f"{target} is not a class or function, so it cannot open a store")
    return Target(target, found, source=_source(where, attribute, found))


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
    if inspect.isasyncgenfunction(inner) or hasattr(factory, "__aenter__"):
        opening = f"await stack.enter_async_context({opening})"
        imports.append("stack = contextlib.AsyncExitStack()")
    elif inspect.isgeneratorfunction(inner):
        opening = f"stack.enter_context({opening})"
        imports.append("stack = contextlib.ExitStack()")
    return Source(imports, f"await {opening}" if inspect.iscoroutinefunction(inner) else opening)


def _import(where: str) -> ModuleType:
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
            problem += f"; it comes with the extra sessioncheck[{_EXTRAS[error.name]}]"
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
