"""Opens the store on a copy of a disk, and makes some calls: here, or where no tracer slows it."""

import contextlib
import tempfile
from collections.abc import Generator, Iterator
from multiprocessing.connection import Connection
from typing import Any

from sessioncheck.core.steps import Outcome, Trace
from sessioncheck.engine import starting
from sessioncheck.engine.contract import CaseDirectory, FittedContract
from sessioncheck.engine.handles import HandleFailed, LocalHandle, quieten
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world.disk import Tree, materialise
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.processes import Process
from sessioncheck.world.syscalls import tracing

_helpers: dict[Workspace, Process] = {}


def start_helper(workspace: Workspace) -> None:
    """Call this before the worker is traced, or a forked helper will be traced too."""
    traits = workspace.contract.traits
    if (traits.processes or traits.driver) and workspace not in _helpers:
        _helpers[workspace] = starting.start(workspace.contract, _serve, workspace.scratch)


def outcomes(
    workspace: Workspace, like: CaseDirectory, tree: Tree, script: Trace
) -> Generator[Outcome, None, None]:
    """Of each call in turn. Raises `HandleFailed`."""
    if (helper := _helpers.get(workspace)) is None:
        yield from _outcomes_here(workspace, like, tree, script)
        return
    try:
        helper.pipe.send((like.path, like.nonce, tree, script))
        answers, failure = helper.pipe.recv()
    except (EOFError, OSError):
        status = _helpers.pop(workspace).stop()
        raise HandleFailed(f"the process ended with status {status}") from None
    yield from answers
    if failure:
        raise HandleFailed(failure)


@contextlib.contextmanager
def copy_of(workspace: Workspace, like: CaseDirectory, tree: Tree) -> Iterator[CaseDirectory]:
    with workspace.new_directory(like=like) as copy:
        materialise(tree, str(copy.path))
        yield copy


def _outcomes_here(
    workspace: Workspace, like: CaseDirectory, tree: Tree, script: Trace
) -> Generator[Outcome, None, None]:
    with copy_of(workspace, like, tree) as copy:
        handle = LocalHandle(workspace.contract, copy)
        try:
            for op in script:
                workspace.heartbeat.beat()
                yield handle.perform(op).outcome
        except GeneratorExit:  # the store has answered wrongly, and may well not close
            with contextlib.suppress(HandleFailed):
                handle.close()
            raise
        handle.close()


def _serve(contract: FittedContract[Any], scratch: str, pipe: Connection) -> None:
    quieten()
    tracing.pass_over_syncs()
    workspace = Workspace(contract, scratch)
    Heartbeat.current, tempfile.tempdir = workspace.heartbeat, workspace.temporary
    while True:
        path, nonce, tree, script = pipe.recv()
        like = CaseDirectory(path, nonce, workspace.heartbeat.beat)
        answers: list[Outcome] = []
        try:
            for outcome in _outcomes_here(workspace, like, tree, script):
                answers.append(outcome)  # one by one, since those before a failure count
        except HandleFailed as failure:
            pipe.send((answers, str(failure)))
        else:
            pipe.send((answers, None))
