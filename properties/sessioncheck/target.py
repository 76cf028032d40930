"""Finds the factory that a TARGET names, and opens handles with it."""

import contextlib
import functools
import importlib
import importlib.util
import inspect
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import attrs

from sessioncheck.errors import CannotCheck, describe, without_passwords
from sessioncheck.execution.awaits import call_on_the_loop
from sessioncheck.execution.awaits import resolve as resolve
from sessioncheck.waivers import Waiver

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


def _nothing_to_discard(directory: Path) -> None:
    pass


class Source(NamedTuple):
    """How a script of its own gets a handle."""

    imports: Sequence[str]
    #: An expression, with braces for the factory's arguments.
    opening: str


@attrs.frozen
class Target:
    #: As the command line names it.
    name: str
    factory: Callable[..., Any]
    volatile: bool = False
    #: Replacements for what an adapter puts around the store, so that tests can break that too.
    parts: Mapping[str, Any] = attrs.field(factory=dict)
    waivers: tuple[Waiver, ...] = ()
    source: Source | None = None
    #: If it is another program: asks it for a contract, within a timeout, and gives the target
    #: with its `handshake`.
    introduce: Callable[["Target", str, float], "Target"] | None = None
    handshake: Mapping[str, Any] | None = None
    #: Removes what handles on a directory, or on any below it, have stored outside it.
    discard: Callable[[Path], None] = _nothing_to_discard

    @property
    def keeps_data_elsewhere(self) -> bool:
        return self.discard is not _nothing_to_discard

    def open(self, cleanup: contextlib.ExitStack, *arguments: object, on_loop: bool = False) -> Any:
        """A new handle, which `cleanup` closes.

        An async store is made and closed on the loop, since it may be tied to one thread.
        """
        run = call_on_the_loop if on_loop and not self.handshake else _call_here
        made = run(self.factory, *arguments)
        for enter, leave in (("__aenter__", "__aexit__"), ("__enter__", "__exit__")):
            if hasattr(made, enter):
                handle = run(getattr(made, enter))
                cleanup.callback(run, getattr(made, leave), None, None, None)
                return made if handle is None else handle
        if callable(close := getattr(made, "close", None)):
            cleanup.callback(run, close)
        return made


def _call_here(function: Callable[..., Any], *arguments: object) -> Any:
    return resolve(function(*arguments))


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
        from sessioncheck.stdio import client

        return client.target(target)
    if target in _BACKENDS or target.startswith(_REDIS):
        from sessioncheck.adapters import backends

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
