"""Opens the store on a copy of a disk, and makes some calls: here, or where no tracer slows it."""

import contextlib
import tempfile
from collections.abc import Iterator
from multiprocessing.connection import Connection
from typing import TypeAlias

from sessioncheck.core.steps import Outcome, Trace
from sessioncheck.runner.handles import HandleFailed, LocalHandle, quieten
from sessioncheck.runner.store import CaseDirectory, Store
from sessioncheck.runner.workspace import Workspace
from sessioncheck.world.disk import Tree, materialise
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.syscalls import tracing

#: The outcome of each call that was made, and how opening or closing failed, if it did.
Answers: TypeAlias = tuple[list[Outcome], str | None]

_helpers: dict[Workspace, Process] = {}


def start_helper(workspace: Workspace) -> None:
    """Call this before the worker is traced, or a forked helper will be traced too."""
    traits = workspace.store.traits
    if (traits.processes or traits.driver) and workspace not in _helpers:
        _helpers[workspace] = workspace.store.start(_serve, workspace.scratch)


def answers(workspace: Workspace, like: CaseDirectory, tree: Tree, script: Trace) -> Answers:
    if (helper := _helpers.get(workspace)) is None:
        return _answers_here(workspace, like, tree, script)
    try:
        helper.pipe.send((like.path, like.nonce, like.names, tree, script))
        answered: Answers = helper.pipe.recv()
    except (EOFError, OSError):
        return [], f"the process ended with status {_helpers.pop(workspace).stop()}"
    return answered


@contextlib.contextmanager
def copy_of(workspace: Workspace, like: CaseDirectory, tree: Tree) -> Iterator[CaseDirectory]:
    with workspace.new_directory(like=like) as copy:
        materialise(tree, str(copy.path))
        yield copy


def _answers_here(workspace: Workspace, like: CaseDirectory, tree: Tree, script: Trace) -> Answers:
    outcomes = []
    try:
        with (
            copy_of(workspace, like, tree) as copy,
            contextlib.closing(LocalHandle(workspace.store, copy)) as handle,
        ):
            for op in script:
                workspace.heartbeat.beat()
                outcomes.append(handle.perform(op).outcome)
    except HandleFailed as failure:
        return outcomes, str(failure)
    return outcomes, None


def _serve(store: Store, scratch: str, pipe: Connection) -> None:
    quieten()
    tracing.pass_over_syncs()
    workspace = Workspace(store, scratch)
    Heartbeat.current, tempfile.tempdir = workspace.heartbeat, workspace.temporary
    while True:
        path, nonce, names, tree, script = pipe.recv()
        like = CaseDirectory(path, nonce, workspace.heartbeat.beat, names=names)
        pipe.send(_answers_here(workspace, like, tree, script))
