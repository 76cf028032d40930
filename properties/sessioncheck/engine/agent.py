"""An agent as a subject: a case is a conversation, which is judged beside unbroken ones."""

import functools
import json
from collections.abc import Callable
from typing import ClassVar

import attrs

from sessioncheck.core.compare import is_singled_out
from sessioncheck.core.conversations import Played
from sessioncheck.core.records import Tree
from sessioncheck.core.result import Result
from sessioncheck.core.steps import Trace, operations
from sessioncheck.derive.conversations import Conversations, prolonged, unbroken
from sessioncheck.engine.subject import Subject
from sessioncheck.faults import turns
from sessioncheck.faults.source import FaultSource
from sessioncheck.judges.agent.case import judge
from sessioncheck.runner.agent.conversation import Conversation
from sessioncheck.runner.workspace import Workspace

#: The first, and two more that show what varies anyway.
_RUNS_BEFORE_A_FINDING = 3
_MAX_REMEMBERED = 64


@attrs.frozen(eq=False, slots=False)
class AgentSubject(Subject):
    #: A turn takes as long as several calls of a store, and is played in unbroken runs too.
    cost_of_a_step: ClassVar[int] = 8
    #: In a worker: the unbroken runs so far, by their messages.
    unbroken_runs: dict[str, list[list[Played]]] = attrs.field(factory=dict, init=False)

    @functools.cached_property
    def cases(self) -> Conversations:
        return Conversations(self.model)

    @functools.cached_property
    def sources(self) -> list[FaultSource]:
        return [source for source in turns.SOURCES if source.suits(self.traits)]

    @property
    def own_runner(self) -> Callable[..., Result]:
        return run_conversation


def run_conversation(subject: AgentSubject, workspace: Workspace, steps: Trace) -> Result:
    """Most cases are like the first unbroken run. Only one that is not needs any more."""
    sends = unbroken(steps)
    if len(subject.unbroken_runs) > _MAX_REMEMBERED:
        subject.unbroken_runs.clear()
    runs = subject.unbroken_runs.setdefault(json.dumps(sends), [])
    if not runs:
        runs.append(_play(subject, workspace, sends)[0])
    case, disk = _play(subject, workspace, steps)
    result = judge(steps, case, runs)
    if result.violations and sends:
        # With a run before the case and one after it, a clock that has moved on shows as varying.
        if any(found.difference.kind == "changed" for found in result.violations):
            del runs[_RUNS_BEFORE_A_FINDING - 1 :]
        while len(runs) < _RUNS_BEFORE_A_FINDING:
            runs.append(_play(subject, workspace, prolonged(sends))[0])
        result = judge(steps, case, runs)
    waivers = subject.target.waivers
    result.violations = [
        attrs.evolve(found, is_singled_out=is_singled_out(found.difference, waivers))
        for found in result.violations
    ]
    result.disk = disk
    return result


def _play(
    subject: AgentSubject, workspace: Workspace, steps: Trace
) -> tuple[list[Played], Tree | None]:
    is_watched = any(
        "dry_run" in op or turns.for_the_tracer(op.get("fault")) for op in operations(steps)
    )
    sees_files = is_watched and subject.cases.agent.files_unseen_because is None
    with (
        workspace.new_directory() as directory,
        Conversation(subject.target, directory, sees_files=sees_files) as conversation,
    ):
        for index, step in enumerate(steps):
            workspace.heartbeat.at_step(index)
            conversation.play(index, step)
        return conversation.played, workspace.left_in(directory)
