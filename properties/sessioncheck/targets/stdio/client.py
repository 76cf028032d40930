"""The `exec:COMMAND` target: stand-ins that let the usual adapters talk to a driver."""

import contextlib
import functools
import os
import shlex
import shutil
import sys
from pathlib import Path
from typing import Any, NoReturn

import attrs

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import (
    CannotCheck,
    DriverError,
    WrongInterface,
    describe,
    without_passwords,
)
from sessioncheck.core.traits import NO_OVERLAP
from sessioncheck.spec.contract import PROMISES, Contract
from sessioncheck.targets.errors import RemoteError
from sessioncheck.targets.stdio.calls import RemoteFunctions, RemoteStore
from sessioncheck.targets.stdio.link import Link, Pool
from sessioncheck.targets.stdio.protocol import VERSION
from sessioncheck.targets.target import Target
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Child

_CHOICES = {"numbers": ("exact", "double"), "expected_count": (True, False)}


def target(spelled: str) -> Target:
    name = without_passwords(spelled)
    try:
        command = shlex.split(spelled.removeprefix("exec:"))
    except ValueError as error:
        raise CannotCheck(f"{name}: {str(error).lower()}") from None
    if (public := list(map(without_passwords, command))) != command:
        # The shell's quoting may have hidden where a password ends.
        name = without_passwords(f"exec:{shlex.join(public)}")
    if not command:
        raise CannotCheck("exec: needs a command after it")
    # Beside this Python too, so that `sessioncheck serve` works in an inactive environment.
    path = os.pathsep.join([os.environ.get("PATH", ""), os.path.dirname(sys.executable)])
    if (program := shutil.which(command[0], path=path)) is None:
        raise CannotCheck(f"{name}: there is no program {command[0]!r} that can be run")
    return running(name, [os.path.abspath(program), *command[1:]])


def running(name: str, command: list[str], start_seconds: float = 0) -> Target:
    """The target for a driver, which gets at least `start_seconds` for its handshake."""
    introduce = functools.partial(_introduce, command, start_seconds)
    return Target(name, _before_the_handshake, introduce=introduce, command=command)


def _before_the_handshake(*arguments: object) -> NoReturn:
    raise CannotCheck("a driver cannot open a store before its handshake")


def _introduce(
    command: list[str],
    start_seconds: float,
    unstarted: Target,
    store: Contract,
    contract: str,
    timeout: float,
) -> Target:
    if store.binding.wire is None:
        raise CannotCheck(f"the {contract} contract needs Python objects, not a driver")
    kind = store.name
    url = unstarted.server.url if unstarted.server else None
    pool = Pool(command, kind, max(timeout, start_seconds), url)
    handshake = _checked(_in_own_group(pool, None, unstarted.name), kind, unstarted.name)
    handshake["methods"] = [*store.required_methods, *handshake["methods"]]
    if not handshake.get("expected_count", True):
        if contract != kind:
            raise CannotCheck(
                f"the {contract} contract needs expected_count, which the driver lacks"
            )
        handshake["lacks"] = {"expected_count": "the driver does not offer it"}

    pool.is_shared = "overlap" in handshake["methods"]
    handshake["lacks"]["moves of the clock"] = "a driver has its own"
    if not pool.is_shared:
        handshake["lacks"]["overlap in one process"] = NO_OVERLAP

    def open_store(directory: Path, *key: str, url: str | None = None) -> RemoteStore:
        try:
            link = Link(
                pool, directory, url, dict(zip(store.binding.factory_takes, key, strict=True))
            )
        except RemoteError as error:
            if "fits" not in error.fields:
                raise
            raise WrongInterface(f"{unstarted.name}: {error}", (), error.fields["fits"]) from None
        return RemoteStore(store, link, handshake, *key)

    def discard(directory: Path) -> None:
        if "discard" not in handshake["methods"]:
            return
        if Heartbeat.current and pool.idle:
            pool.idle[0].ask("discard", {"directory": str(directory)})
        elif not Heartbeat.current:
            _in_own_group(pool, directory, unstarted.name)

    parts = {"operations": RemoteFunctions(store, handshake)}
    return attrs.evolve(
        unstarted, factory=open_store, handshake=handshake, parts=parts, discard=discard
    )


def _in_own_group(pool: Pool, discarding: Path | None, name: str) -> Json:
    """The handshake of a driver that runs in a process group of its own, and ends with it."""

    def serve(pipe: Any) -> None:
        try:
            driver = pool.start()
            if discarding:
                driver.ask("discard", {"directory": str(discarding)}, starts_within=60)
            pipe.send((None, driver.handshake))
        except (DriverError, OSError) as error:
            pipe.send((f"{name} will not open: {why_not_started(error)}", None))

    child = Child(serve, own_group=True)
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(child.stop)
        problem, handshake = child.pipe.recv()
    if problem:
        raise CannotCheck(problem)
    return handshake


def why_not_started(error: Exception) -> str:
    if not isinstance(error, RemoteError):
        return str(error)
    return describe(error) if "name" in error.fields else f"the driver answered: {error}"


def _checked(handshake: Json, kind: str, name: str) -> dict[str, Json]:
    if not isinstance(handshake, dict) or handshake.get("protocol") != VERSION:
        raise CannotCheck(f'{name}: its handshake lacks "protocol": {VERSION}: {handshake!r:.100}')
    if (offered := handshake.get("contract")) != kind:
        problem = f"{name} is no {kind} store: its handshake says {offered!r:.60}"
        raise WrongInterface(problem, contract=str(offered))
    for field in ("methods", "survives"):
        if not isinstance(handshake.setdefault(field, []), list):
            raise CannotCheck(f'{name}: "{field}" in its handshake must be a list')
    if not all(promise in PROMISES for promise in handshake["survives"]):
        raise CannotCheck(
            f'{name}: "survives" in its handshake may hold only {", ".join(PROMISES)}'
        )
    for field, choices in _CHOICES.items():
        if handshake.get(field, choices[0]) not in choices:
            raise CannotCheck(f'{name}: "{field}" in its handshake must be one of {choices}')
    return handshake | {"lacks": {}}
