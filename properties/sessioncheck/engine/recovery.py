"""Reopens the store on each disk that a crash could leave: reads, writes, and reads again."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sessioncheck.core.compare import WAIVED, Difference
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    PROCESS_HANDLES,
    RAISED,
    Op,
    Trace,
    bare,
    operations,
)
from sessioncheck.engine.contract import CaseDirectory
from sessioncheck.engine.handles import HandleFailed, LocalHandle
from sessioncheck.engine.judge import Judge, Possibility
from sessioncheck.engine.workspace import Workspace
from sessioncheck.world.disk import Tree, materialise

_MAX_FILES_SHOWN = 4


class Failure(NamedTuple):
    difference: Difference
    notes: list[str]


def crash_during(
    workspace: Workspace,
    directory: CaseDirectory,
    steps: Trace,
    crashes: Iterable[tuple[Tree, bool]],
    *,
    in_flight: Sequence[Possibility],
    acknowledged: Sequence[Possibility],
    whole: Tree,
) -> tuple[int, Failure | None]:
    """Tries each disk, given with whether the last step had returned, until one fails.

    `whole` is the disk without a crash. Returns the number tried, and the failure.
    """
    contract = workspace.contract
    writes = contract.follow_up(bare(steps[-1]))
    script = [
        *contract.audit(operations(steps), thorough=False),
        *writes,
        *contract.audit(writes, thorough=False),
    ]
    # A disk that can also follow the acknowledgement is held to that stricter standard alone.
    returned_by_tree = dict(crashes)
    for tried, (tree, returned) in enumerate(returned_by_tree.items(), 1):
        when = "after the last step has returned" if returned else "during the last step"
        notes = [f"the crash comes {when}, and leaves:", *_damage(tree, whole)]
        workspace.heartbeat.start_round()
        workspace.heartbeat.note(notes)
        with workspace.new_directory(like=directory) as copy:
            materialise(tree, str(copy.path))
            failure = _recover(workspace, copy, script, acknowledged if returned else in_flight)
        if failure:
            return tried, failure._replace(notes=notes + failure.notes)
    return len(returned_by_tree), None


def _recover(
    workspace: Workspace, directory: CaseDirectory, script: list[Op], states: Sequence[Possibility]
) -> Failure | None:
    judge = Judge(workspace.contract, states)
    judge.reopen(*LOCAL_HANDLES, *PROCESS_HANDLES)
    try:
        handle = LocalHandle(workspace.contract, directory)
        try:
            for index, op in enumerate(script):
                workspace.heartbeat.beat()
                objection = judge.accept(op, handle.perform(op).outcome, faulted=False)
                if objection and not objection.breaks and objection.difference.kind != WAIVED:
                    writes = [o["op"] for o in script[:index] if not workspace.contract.is_read(o)]
                    then = ", ".join(["reopen", *writes, op["op"]])
                    return Failure(objection.difference, [f"then: {then}"])
        finally:
            handle.close()
    except HandleFailed as failure:
        actual = {"error": RAISED, "exception": str(failure)}
        return Failure(Difference("", {"ok": None}, actual, "will not open"), ["then: reopen"])
    return None


def _damage(tree: Tree, whole: Tree) -> list[str]:
    lines = list(_differences(dict(tree), dict(whole))) or ["every change made"]
    return [f"  {line}" for line in lines[:_MAX_FILES_SHOWN]]


def _differences(left: dict[str, bytes | None], whole: dict[str, bytes | None]) -> Iterator[str]:
    for path in sorted(left.keys() | whole.keys()):
        content, complete = left.get(path) or b"", whole.get(path) or b""
        if path not in left:
            if os.path.dirname(path) in ("", *left):
                yield f"{path} missing"
        elif path not in whole:
            yield f"{path} still there"
        elif content != complete:
            nuls = len(content) - len(content.rstrip(b"\0"))
            ending = f", the last {nuls} of them NULs" if nuls else ""
            yield f"{path} with {len(content)} bytes{ending}, where the step leaves {len(complete)}"
