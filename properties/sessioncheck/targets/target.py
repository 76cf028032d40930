"""A store under test: its factory, and how to open handles with it."""

import contextlib
import functools
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import attrs

from sessioncheck.core.waivers import Waiver
from sessioncheck.spec.contract import Contract
from sessioncheck.world.awaits import call_on_the_loop, resolve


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
    #: What the store is held to besides its contract, out of `spec.contract.PROMISES`.
    promises: frozenset[str] = frozenset()
    source: Source | None = None
    #: If it is another program: asks it for the store of the named contract, within a timeout, and
    #: gives the target with its `handshake`.
    introduce: Callable[["Target", Contract, str, float], "Target"] | None = None
    handshake: Mapping[str, Any] | None = None
    #: Removes what handles on a directory, or on any below it, have stored outside it.
    discard: Callable[[Path], None] = _nothing_to_discard

    @property
    def keeps_data_elsewhere(self) -> bool:
        return self.discard is not _nothing_to_discard

    def at(self, url: str | None) -> "Target":
        """With a factory that is given the URL of its server, if it has one."""
        if url is None:
            return self
        return attrs.evolve(self, factory=functools.partial(self.factory, url=url))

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
        for service in made if isinstance(made, tuple) else [made]:
            if callable(close := getattr(service, "close", None)):
                cleanup.callback(run, close)
        return made


def _call_here(function: Callable[..., Any], *arguments: object) -> Any:
    return resolve(function(*arguments))
