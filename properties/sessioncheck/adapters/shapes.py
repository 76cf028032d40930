"""Opens a handle, and tells a factory that fits another contract which one that is."""

import contextlib
import inspect
from typing import Any

from sessioncheck.errors import CannotCheck
from sessioncheck.target import Target

#: The methods that each kind of store must have.
METHODS = {
    "segments": (
        *("append", "read_all", "create_segment", "truncate", "read_entry_count", "exists"),
        *("list_sessions", "list_segments", "lookup_session_of", "delete_session", "append_trace"),
    ),
    "claude": ("append", "load"),
    "openai": ("get_items", "add_items", "pop_item", "clear_session"),
    "trpc": ("create_session", "get_session", "append_event", "create_session_summary"),
    "adk": ("create_session", "get_session", "append_event", "flush"),
}


def open_as(kind: str, target: Target, cleanup: contextlib.ExitStack, *arguments: object) -> Any:
    """Raises `CannotCheck` if the factory, or what it returns, is of another shape."""
    if not _takes(target, arguments):
        others = arguments[:1] if len(arguments) > 1 else (*arguments, "s1")
        hint = ""
        with contextlib.suppress(Exception), contextlib.ExitStack() as brief:
            hint = _hint(target.open(brief, *others))
        wanted = "(directory, session_id)" if len(arguments) > 1 else "(directory)"
        raise CannotCheck(f"{target.name} cannot be called as factory{wanted}{hint}")
    is_async = inspect.iscoroutinefunction(getattr(target.factory, "append", None))
    store = target.open(cleanup, *arguments, on_loop=kind != "segments" or is_async)
    if missing := _missing(kind, _first(store) if kind == "trpc" else store):
        cleanup.close()
        has_not = f"{type(store).__name__} has no {missing[0]}()"
        raise CannotCheck(f"{target.name} is no {kind} store: {has_not}{_hint(store)}")
    return store


def _takes(target: Target, arguments: tuple[object, ...]) -> bool:
    try:
        _signature(target.factory).bind(*arguments)
    except TypeError:
        return False
    except ValueError:  # it has no signature, so only a call can tell
        pass
    return True


def _signature(factory: Any) -> inspect.Signature:
    if id(factory) not in _signatures:
        _signatures[id(factory)] = factory, inspect.signature(factory)
    return _signatures[id(factory)][1]


# Working one out costs more than opening a store does.
_signatures: dict[int, tuple[Any, inspect.Signature]] = {}


def _missing(kind: str, store: object) -> list[str]:
    return [name for name in METHODS[kind] if not callable(getattr(store, name, None))]


def _first(made: object) -> object:
    """A trpc factory may return a session service and a memory service."""
    return made[0] if isinstance(made, tuple) and made else made


def _hint(store: object) -> str:
    fitting = (kind for kind in METHODS if not _missing(kind, _first(store)))
    return next((f"; it fits --contract {kind}" for kind in fitting), "")
