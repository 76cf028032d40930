"""Starts the processes that open a store: forks of this one, or of a clean interpreter."""

import contextlib
import functools
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import attrs
import psutil

from sessioncheck.core.traits import Traits
from sessioncheck.core.waivers import Waiver
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.template import Template
from sessioncheck.world.processes import Child, Process

#: Gives the class of a contract, in any interpreter.
Finder = Callable[[], type[FittedContract[Any]]]


def start(
    contract: FittedContract[Any],
    serve: Callable[..., None],
    *arguments: Any,
    own_group: bool = False,
    leaves: str = "",
) -> Process:
    """Runs `serve(contract, *arguments, pipe)` in a new process."""
    if contract.template is None:
        forked = functools.partial(serve, contract, *arguments)
        return Child(forked, own_group=own_group, leaves=leaves)
    return contract.template.start(
        _serve_anew,
        contract.traits,
        contract.target.waivers,
        serve,
        arguments,
        own_group=own_group,
        leaves=leaves,
    )


def foreign_threads() -> list[str]:
    """The names of the threads that a fork of this process would lack."""
    return [
        thread.name
        for thread in threading.enumerate()
        if thread not in (threading.current_thread(), threading.main_thread())
        # pytest-xdist's own have no `Thread` object but a dummy.
        and not thread.name.startswith(("sessioncheck", "Dummy-"))
    ]


def lost_threads(contract: FittedContract[Any]) -> str | None:
    """Why a hang may be the checker's doing."""
    if contract.template or contract.target.handshake or not (names := foreign_threads()):
        return None
    return (
        f"its workers are forks, which lack this process's threads ({', '.join(names[:3])}). "
        "Give a factory that can be imported by its name, so that they can start afresh"
    )


def is_safe_to_fork() -> bool:
    """Not if a store may hold a thread or a connection already, nor on macOS."""
    if sys.platform == "darwin" or foreign_threads():
        return False
    with contextlib.suppress(psutil.Error):
        return not any(each.raddr for each in psutil.Process().net_connections())
    return True


def _serve_anew(
    made: Any,
    template: Template,
    traits: Traits,
    waivers: tuple[Waiver, ...],
    serve: Callable[..., None],
    arguments: tuple[Any, ...],
    pipe: Connection,
) -> None:
    find, target = made
    contract = find()(attrs.evolve(target, waivers=waivers), traits)
    contract.template = template
    serve(contract, *arguments, pipe)
