"""A first look at the previous version, to learn what it offers and that it works at all."""

import contextlib
from collections.abc import Iterator
from typing import Any

import attrs

from sessioncheck.core.compare import Json, same
from sessioncheck.core.errors import CannotCheck, DriverError, explain
from sessioncheck.core.steps import is_exception
from sessioncheck.core.traits import Traits
from sessioncheck.engine.previous import Previous
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.workspace import Workspace
from sessioncheck.targets.errors import RemoteError
from sessioncheck.targets.stdio.steps import STEPS
from sessioncheck.world import awaits


def with_previous(subject: Subject, timeout: float) -> Subject:
    """Raises `CannotCheck`."""
    new, old = subject.target, subject.target.previous
    if old is None:
        return subject
    try:
        if old.server and not (new.server and new.server.url == old.server.url):
            raise CannotCheck(f"{old.name} is not on the server of {new.name}")
        if (old.export is None) != (new.export is None):
            raise CannotCheck("only one of the versions is in JavaScript, whose values are others")
        with Worker(subject, timeout) as worker:
            traits = worker.ask(_look)
    except WorkerLost as lost:
        raise CannotCheck(f"--previous: {old.name} {lost} at its first calls") from None
    except CannotCheck as error:
        raise CannotCheck(f"--previous: {error}") from None
    lacks = dict(subject.traits.lacks)
    if subject.contract.over and traits.driver and traits.driver["contract"] != STEPS:
        lacks[f"the previous {subject.contract.name}"] = (
            f"its driver offers only a {subject.contract.store.name} store, so only that is old"
        )
    return attrs.evolve(subject, traits=attrs.evolve(subject.traits, previous=traits, lacks=lacks))


def _look(subject: Subject, workspace: Workspace) -> Traits:
    name, handshake = subject.previous.target.name, _handshake(subject.previous)
    traits = attrs.evolve(subject.traits, driver=handshake, details={}, lacks={})
    previous, (writes, read) = attrs.evolve(subject.previous, traits=traits), subject.cases.sample()
    with workspace.new_directory() as directory:
        with _opened(previous, directory) as adapter:
            awaited = awaits.calls_awaited()
            of_nothing, *outcomes = (adapter.perform(op) for op in (read, *writes))
            is_async = awaits.calls_awaited() > awaited
            if all(map(is_exception, outcomes)):
                raise CannotCheck(f"{name} fails its first calls: {outcomes[0]['exception']}")
        with _opened(previous, directory) as adapter:
            if same(of_nothing, adapter.perform(read)):
                raise CannotCheck(f"{name} leaves nothing to upgrade: a new handle finds no data")
            lacks = {**adapter.lacks(), **(handshake or {}).get("lacks", {})}
            return attrs.evolve(traits, details=adapter.details(), lacks=lacks, awaits=is_async)


@contextlib.contextmanager
def _opened(previous: Previous, directory: CaseDirectory) -> Iterator[Any]:
    try:
        adapter = previous.open(directory)
    except CannotCheck:
        raise
    except Exception as error:
        raise CannotCheck(f"{previous.target.name} will not open: {explain(error)}") from None
    try:
        yield adapter
    finally:
        with contextlib.suppress(Exception):  # a bug of its own, which is not the upgrade's
            adapter.close()


def _handshake(previous: Previous) -> Json:
    """A driver is asked to take whole steps. Any other than ours offers a store's methods."""
    if not previous.target.command or previous.target.export:
        return previous.introduced.handshake
    try:
        driver = previous.drivers.take()
    except (DriverError, RemoteError, OSError) as error:
        cause = str(error)
    else:
        driver.stop()
        if isinstance(driver.handshake, dict) and driver.handshake.get("contract") == STEPS:
            return driver.handshake
        cause = f"its handshake is {driver.handshake!r:.100}"
    if previous.contract.store.binding.wire is None:
        raise CannotCheck(
            f"{previous.target.name} does not serve the {previous.contract.name} contract, which "
            f"takes `sessioncheck serve` of this release in its environment: {cause}"
        )
    return previous.introduced.handshake
