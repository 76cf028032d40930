"""Both ends of the stdio protocol for the agent SDKs' stores."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sessioncheck.adapters import shapes
from sessioncheck.adapters.claude import OPTIONAL, is_absent
from sessioncheck.adapters.lists import as_data, kind_of
from sessioncheck.adapters.openai import SAMPLE_SESSION
from sessioncheck.compare import Json
from sessioncheck.errors import CannotCheck
from sessioncheck.execution.awaits import call_on_the_loop
from sessioncheck.target import Target

if TYPE_CHECKING:
    from sessioncheck.stdio.link import Link

_PARAMETERS = {
    "append": ("key", "entries"),
    **dict.fromkeys(("load", "delete", "list_subkeys"), ("key",)),
    **dict.fromkeys(("list_sessions", "list_session_summaries"), ("project_key",)),
}


class RemoteSessionStore:
    def __init__(self, link: "Link", handshake: Mapping[str, Json]) -> None:
        self._link = link
        self.close = link.close
        for name in _PARAMETERS:
            if name in handshake["methods"]:
                setattr(self, name, functools.partial(self._ask, name))

    def _ask(self, method: str, *arguments: Json) -> Json:
        return self._link.ask(method, **dict(zip(_PARAMETERS[method], arguments, strict=True)))


class RemoteSession:
    def __init__(self, link: "Link", session: str) -> None:
        self._link = link
        self._ask = functools.partial(link.ask, session=session)
        self.close = link.close

    def sibling(self, session: str) -> "RemoteSession":
        """Another session in the same process."""
        return RemoteSession(self._link, session)

    def get_items(self, limit: int | None = None) -> Json:
        return self._ask("get_items", limit=limit)

    def add_items(self, items: list[Json]) -> None:
        self._ask("add_items", items=items)

    def pop_item(self) -> Json:
        return self._ask("pop_item")

    def clear_session(self) -> None:
        self._ask("clear_session")


class _Served:
    def error(self, error: Exception) -> Json:
        return {"kind": kind_of(error)}


class ServedSessionStore(_Served):
    def __init__(self, target: Target, directory: Path, cleanup: contextlib.ExitStack) -> None:
        self._store = shapes.open_as("claude", target, cleanup, directory)

    def capabilities(self) -> Json:
        return {"methods": [n for n in OPTIONAL if not is_absent(self._store, n, call_on_the_loop)]}

    def call(self, method: str, params: Json) -> Json:
        if method not in _PARAMETERS:
            raise CannotCheck(f"unknown method {method!r:.60}")
        arguments = (params[name] for name in _PARAMETERS[method])
        return as_data(call_on_the_loop(getattr(self._store, method), *arguments))


class ServedSessions(_Served):
    def __init__(self, target: Target, directory: Path, cleanup: contextlib.ExitStack) -> None:
        self._session: Any = functools.cache(
            functools.partial(shapes.open_as, "openai", target, cleanup, directory)
        )
        self._session(SAMPLE_SESSION)

    def capabilities(self) -> Json:
        return {"methods": []}

    def call(self, method: str, params: Json) -> Json:
        if method not in shapes.METHODS["openai"]:
            raise CannotCheck(f"unknown method {method!r:.60}")
        arguments = [params[name] for name in ("items", "limit") if params.get(name) is not None]
        session = self._session(params["session"])
        return as_data(call_on_the_loop(getattr(session, method), *arguments))
