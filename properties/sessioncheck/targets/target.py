"""A store under test: its factory, and how to open handles with it."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from sessioncheck.core.errors import CannotCheck, explain
from sessioncheck.core.waivers import Waiver
from sessioncheck.spec.contract import Contract
from sessioncheck.world.awaits import call_on_the_loop, resolve
from sessioncheck.world.servers import Server

_EXIT_STACKS = (contextlib.ExitStack, contextlib.AsyncExitStack)


def _nothing_to_discard(directory: Path) -> None:
    pass


class Source(NamedTuple):
    """How a script of its own gets a handle."""

    imports: Sequence[str]
    #: An expression, with braces for the factory's arguments.
    opening: str

    def entering(self, method: str) -> "Source":
        """For a factory that gives a context manager, with `__enter__` or `__aenter__`."""
        if "stack.enter_" in self.opening:
            return self
        if method == "__aenter__":
            stack, opening = "AsyncExitStack", f"await stack.enter_async_context({self.opening})"
        else:
            stack, opening = "ExitStack", f"stack.enter_context({self.opening})"
        return Source([*self.imports, f"stack = contextlib.{stack}()"], opening)


class Export(NamedTuple):
    """A factory in JavaScript."""

    file: str
    name: str


@attrs.frozen
class Target:
    #: As the command line names it.
    name: str
    factory: Callable[..., Any]
    volatile: bool = False
    #: Replacements for what an adapter puts around the store, so that tests can break that too.
    parts: Mapping[str, Any] = attrs.field(factory=dict)
    waivers: tuple[Waiver, ...] = ()
    #: What the store is held to besides its contract, out of `spec.contract.PROMISES`.
    promises: frozenset[str] = frozenset()
    #: What the store is not meant to take, as `derive.limits` reads it.
    limits: tuple[str, ...] = ()
    #: The agent's tools that the model may call.
    tools: tuple[str, ...] = ()
    source: Source | None = None
    export: Export | None = None
    #: If it is another program: asks it for the store of the named contract, within a timeout, and
    #: gives the target with its `handshake`.
    introduce: Callable[["Target", Contract, str, float], "Target"] | None = None
    handshake: Mapping[str, Any] | None = None
    #: The command of an `exec:COMMAND` target.
    command: Sequence[str] = ()
    #: The store's earlier version.
    previous: "Target | None" = None
    #: Removes what handles on a directory, or on any below it, have stored outside it.
    discard: Callable[[Path], None] = _nothing_to_discard
    #: The user's `--cleanup`. It gets each case's directory, and any server's `url`.
    cleanup: Callable[..., Any] | None = None
    server: Server | None = None
    #: The handles of one process share its data, and nothing is meant to outlast that process.
    in_memory: bool = False
    #: `__enter__` or `__aenter__`, once this process has had a context manager from the factory.
    entered_by: set[str] = attrs.field(factory=set, eq=False)

    @property
    def keeps_data_elsewhere(self) -> bool:
        return self.discard is not _nothing_to_discard

    def clean_up(self, directory: Path) -> None:
        if self.cleanup is None:
            return
        options = {"url": self.server.url} if self.server else {}
        try:
            resolve(self.cleanup(directory, **options))
        except Exception as error:
            raise CannotCheck(f"--cleanup raised {explain(error)}") from None

    def open(
        self,
        cleanup: contextlib.ExitStack,
        *arguments: object,
        on_loop: bool = False,
        url: str | None = None,
    ) -> Any:
        """A new handle, which `cleanup` closes.

        An async store is made and closed on the loop, since it may be tied to one thread.
        """
        run = call_on_the_loop if on_loop and not self.handshake else _call_here
        made = run(functools.partial(self.factory, url=url) if url else self.factory, *arguments)
        for enter, leave in (("__aenter__", "__aexit__"), ("__enter__", "__exit__")):
            if hasattr(made, enter):
                handle = run(getattr(made, enter))
                cleanup.callback(run, getattr(made, leave), None, None, None)
                # A store that passes `__enter__` on to its own exit stack gives that back.
                if handle is None or handle is made or isinstance(handle, _EXIT_STACKS):
                    return made
                self.entered_by.add(enter)
                return handle
        for service in made if isinstance(made, tuple) else [made]:
            if callable(close := getattr(service, "close", None)):
                cleanup.callback(run, close)
        return made


def _call_here(function: Callable[..., Any], *arguments: object) -> Any:
    return resolve(function(*arguments))
