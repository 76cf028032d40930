"""Reaches the functions and locks that code took hold of before they were replaced."""

import _thread
import functools
import sys
import threading
from collections import defaultdict
from collections.abc import Callable, Mapping, Set
from types import FunctionType, GetSetDescriptorType, MemberDescriptorType, ModuleType
from typing import Any

# Of the standard library, only the modules through which stores reach files, locks and sleep.
_STANDARD = frozenset(
    {"os", "io", "fcntl", "time", "threading", "tempfile", "sqlite3", "sqlite3.dbapi2"}
)
_TOOLS = frozenset(
    {"sessioncheck", "sessionspec", "hypothesis", "pytest", "_pytest", "pluggy", "xdist"}
    | {"execnet", "rich", "click", "attr", "attrs", "pygments", "coverage", "__main__"}
)
_DEPTH = 3
# Most of what a framework's modules hold. Skipping it shortens the start of each worker.
_PLAIN = frozenset(
    {str, int, bool, float, bytes, tuple, set, frozenset, type(None)}
    | {property, GetSetDescriptorType, MemberDescriptorType, ModuleType}
)


def rebind(replacements: Mapping[Any, Callable[..., Any]], adopt: Callable[[Any], Any]) -> None:
    """Swap functions for their replacements, and pass all else through `adopt`.

    This covers `from os import write`, default arguments, and locks kept in a module, a class or
    a container. What it misses is noticed later, as a change or a wait that nobody accounts for.
    """
    # A partial, like a built-in function and unlike a plain one, does not become a method.
    by_id = {
        id(real): new if isinstance(new, type) else functools.partial(new)
        for real, new in replacements.items()
    }
    sources = {*by_id, *(id(sys.modules[name]) for name in _STANDARD & sys.modules.keys())}
    sources |= {id(_thread), id(_thread.LockType), id(_thread.RLock)}
    sources |= {id(getattr(threading, name)) for name in threading.__all__}
    for name, module in list(sys.modules.items()):
        package = name.partition(".")[0]
        if name in _STANDARD:
            # Of these, only `tempfile` keeps such functions in classes and default arguments.
            depth = _DEPTH if name == "tempfile" else 0
            _Rebinder(by_id, lambda value: value, name).visit(vars(module), depth)
        elif package not in _TOOLS and package not in sys.stdlib_module_names:
            names = getattr(module, "__dict__", {})
            # Of a framework's thousand modules, few have anything to do with files or locks.
            if "-packages" not in str(names.get("__file__")) or _has_any(names, sources):
                _Rebinder(by_id, adopt, name).visit(names, _DEPTH)


def _has_any(names: Mapping[str, Any], sources: Set[int]) -> bool:
    """Whether a module holds one of the objects with these ids, or an instance of one."""
    values = list(names.values())
    return not sources.isdisjoint(map(id, [*values, *map(type, values)]))


class _Rebinder:
    def __init__(self, by_id: Mapping[int, Any], adopt: Callable[[Any], Any], module: str) -> None:
        self._by_id = by_id
        self._adopt = adopt
        self._module = module
        #: To what depth each has been visited. The members of an enum, say, all lead to each other.
        self._visited: dict[int, int] = {}

    def visit(self, holder: Any, depth: int) -> None:
        if self._visited.get(id(holder), -1) >= depth:
            return
        self._visited[id(holder)] = depth
        kind = type(holder)
        if issubclass(kind, dict):
            self._each(list(dict.items(holder)), holder.__setitem__, depth)
            if kind is defaultdict:
                holder.default_factory = self._swap(holder.default_factory, 0)
        elif kind is list:
            self._each(list(enumerate(holder)), holder.__setitem__, depth)
        elif kind is FunctionType:
            if holder.__defaults__ and holder.__module__ == self._module:
                holder.__defaults__ = tuple(self._swap(value, 0) for value in holder.__defaults__)
        elif issubclass(kind, type):
            if vars(holder).get("__module__") == self._module:
                self._each(list(vars(holder).items()), functools.partial(setattr, holder), depth)
        elif kind.__module__ in (self._module, "threading") and kind is not ModuleType:
            self.visit(getattr(holder, "__dict__", None), depth)

    def _each(self, items: list[Any], assign: Callable[[Any, Any], None], depth: int) -> None:
        for key, value in items:
            if (kind := type(value)) in _PLAIN:
                continue
            is_entered = kind is FunctionType or not _is_bookkeeping(key)
            if (new := self._swap(value, depth if is_entered else 0)) is not value:
                assign(key, new)

    def _swap(self, value: Any, depth: int) -> Any:
        if depth:
            self.visit(value, depth - 1)
        return self._by_id.get(id(value)) or self._adopt(value)


def _is_bookkeeping(key: object) -> bool:
    """Such as `__builtins__`, `__annotations__` and the schemas of a library's classes."""
    return type(key) is str and key[:2] == key[-2:] == "__"
