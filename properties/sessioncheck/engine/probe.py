"""A first look at the target, to learn which checks apply to it."""

import contextlib
from typing import Any

from sessioncheck.core.compare import same
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.traits import Traits
from sessioncheck.engine.contract import FittedContract
from sessioncheck.engine.handles import HandleFailed, RemoteHandle
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.engine.workspace import Workspace
from sessioncheck.targets.target import Target
from sessioncheck.world import awaits, interpose
from sessioncheck.world.recorder import Recorder, read_tree

_OPENING_TIMEOUTS = 3  # a first call may have imports or connections to make


def fit(kind: type[FittedContract[Any]], target: Target, timeout: float) -> FittedContract[Any]:
    """The contract, fitted to what the target turns out to be. Raises `CannotCheck`."""
    if target.introduce:
        target = target.introduce(target, kind.store, kind.name, timeout * _OPENING_TIMEOUTS)
    traits = Traits(volatile=target.volatile, driver=target.handshake)
    with Worker(kind(target, traits), timeout * _OPENING_TIMEOUTS) as worker:
        try:
            worker.ask(_try_opening)
        except WorkerLost as lost:
            how = "hangs" if lost.status is None else f"ends its process with status {lost.status}"
            notes = [f"{target.name} will not open: it {how}", *worker.notes()]
            raise CannotCheck("; ".join(notes)) from None
        with contextlib.suppress(WorkerLost):  # a finding, which the checks will make
            traits = worker.ask(_find_traits)
    return kind(target, traits)


def _try_opening(workspace: Workspace) -> None:
    with workspace.new_directory() as directory:
        try:
            adapter = workspace.contract.open(directory)
        except CannotCheck:
            raise
        except Exception as error:
            name = workspace.contract.target.name
            raise CannotCheck(f"{name} will not open: {describe(error)}") from None
        with contextlib.suppress(Exception):  # a finding, which the checks will make
            adapter.close()


def _find_traits(workspace: Workspace) -> Traits:
    contract, volatile = workspace.contract, workspace.contract.target.volatile
    writes, read = contract.sample()
    driver = contract.target.handshake
    workspace.processes.get("P")
    interpose.install(workspace.scratch)
    with workspace.new_directory() as directory:
        recorder = interpose.watch.recorder = Recorder(str(directory.path), workspace.temporary)
        adapter = contract.open(directory)
        awaited = awaits.calls_awaited()
        for write in writes:
            adapter.perform(write)
        answer = adapter.perform(read)
        is_async = awaits.calls_awaited() > awaited
        lacks, details = adapter.lacks(), adapter.details()
        with contextlib.suppress(Exception):
            adapter.close()
        interpose.watch.recorder = None
        on_disk = any(content for _, content in read_tree(str(directory.path)))
        is_visible = on_disk and recorder.unaccounted() is None
        # Data in files is shared by processes, and a store that fails at that has a bug.
        may_span = contract.spans_processes and not volatile and driver is None
        processes = on_disk and may_span
        if not on_disk and may_span:
            with contextlib.suppress(HandleFailed):
                other = RemoteHandle(workspace.processes, "P", directory, None)
                processes = same(answer, other.perform(read).outcome)
                other.close()
    return Traits(
        volatile=volatile,
        processes=processes,
        calls_are_visible=is_visible and not volatile,
        details=details,
        awaits=is_async and driver is None,
        lacks={**lacks, **(driver or {}).get("lacks", {})},
        driver=driver,
        on_disk=on_disk and not volatile,
    )
