"""Runs one trace in a directory of its own, and says which violations it showed."""

from collections.abc import Iterable

import attrs

from sessioncheck.core import properties
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import Trace, edited, operations, without
from sessioncheck.engine import levels, outside
from sessioncheck.engine.case import Case
from sessioncheck.engine.result import Result
from sessioncheck.engine.workspace import Workspace


def run_case(workspace: Workspace, steps: Trace) -> Result:
    with workspace.new_directory() as directory:
        result = Case(workspace, directory).run(steps)
        outside.check_room(workspace, result.violations[-1:])
    every = result.violations
    if any("scribble" in op for violation in every for op in operations(violation.steps)):
        every = with_aliasing_told_apart(workspace, steps, every)
    # Each kind once, but all of the last step, at which the shrinker looks.
    seen: set[tuple[str, str]] = set()
    result.violations = []
    for violation in (levels.settled(each, workspace.contract) for each in every):
        if violation.signature() not in seen or len(violation.steps) == len(steps):
            result.violations.append(violation)
        seen.add(violation.signature())
    return result


def with_aliasing_told_apart(
    workspace: Workspace, steps: Trace, violations: Iterable[Violation]
) -> list[Violation]:
    """Aliasing is to blame only for a step that is right if the caller leaves its objects alone."""
    careful = edited(steps, lambda op: without(op, "scribble"))
    with workspace.new_directory() as directory:
        anyway = Case(workspace, directory).run(careful).violations
    wrong_steps = {len(violation.steps) for violation in anyway}
    aliased = (
        attrs.evolve(violation, property=properties.NO_ALIASING, excused=True)
        for violation in violations
        if len(violation.steps) not in wrong_steps
    )
    return sorted([*anyway, *aliased], key=lambda violation: len(violation.steps))
