"""Runs one trace in a directory of its own, and judges its records."""

import contextlib
import re
from collections.abc import Callable, Iterable
from typing import Any

import attrs

from sessioncheck.core import properties, versions
from sessioncheck.core.errors import masked_throughout, without_passwords
from sessioncheck.core.properties import Violation
from sessioncheck.core.result import Result
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    Trace,
    edited,
    handle_of,
    is_exception,
    operations,
    without,
)
from sessioncheck.engine import outside
from sessioncheck.engine.subject import Subject
from sessioncheck.judges import levels
from sessioncheck.judges.case import judge
from sessioncheck.runner.case import Runner
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.workspace import Workspace
from sessioncheck.world import awaits

_STAGED = ("tasks", "fault", "dry_run", "crash")


def run_case(subject: Subject, workspace: Workspace, steps: Trace) -> Result:
    result = _run_once(subject, workspace, steps)
    every = result.violations
    if any("scribble" in op for violation in every for op in operations(violation.steps)):
        every = with_aliasing_told_apart(subject, workspace, steps, every)
    # Each kind once, but all of the last step, at which the shrinker looks.
    # Of two versions all are kept, since the first of a kind may be the old one's own bug.
    seen: set[tuple[str, str]] = set()
    keeps_all = versions.has_old(steps)
    result.violations = []
    for violation in (levels.reclassified(each, subject.model) for each in every):
        if keeps_all or violation.signature() not in seen or len(violation.steps) == len(steps):
            result.violations.append(violation)
        seen.add(violation.signature())
    return result


def with_aliasing_told_apart(
    subject: Subject, workspace: Workspace, steps: Trace, violations: Iterable[Violation]
) -> list[Violation]:
    """Aliasing is to blame only for a step that is right if the caller leaves its objects alone."""
    careful = edited(steps, lambda op: without(op, "scribble"))
    anyway = _run_once(subject, workspace, careful).violations
    wrong_steps = {len(violation.steps) for violation in anyway}
    aliased = (
        attrs.evolve(violation, property=properties.NO_ALIASING)
        for violation in violations
        if len(violation.steps) not in wrong_steps
    )
    return sorted([*anyway, *aliased], key=lambda violation: len(violation.steps))


def scrubber(
    subject: Subject, workspace: Workspace, directory: CaseDirectory
) -> Callable[[str], str]:
    """It takes out passwords, and the path and ids that mean nothing once the case is over."""

    def scrub(text: str) -> str:
        text = re.sub(re.escape(workspace.scratch) + r"(/case\w+)*", "<store>", text)
        text = without_passwords(text.replace(directory.path.name, "<case>"))
        symbols = subject.contract.store.binding.symbols
        return symbols(directory.nonce).in_text(text) if symbols else text

    return scrub


def scrubbed(violation: Violation, scrub: Callable[[str], str]) -> Violation:
    def clean(answer: Any) -> Any:
        if is_exception(answer):
            answer = answer | {"exception": scrub(answer["exception"])}
        return masked_throughout(answer)

    return attrs.evolve(
        violation,
        difference=violation.difference._replace(actual=clean(violation.difference.actual)),
        notes=tuple(map(scrub, violation.notes)),
        places=[place._replace(statement=scrub(place.statement)) for place in violation.places],
        answer=clean(violation.answer),
        history=[call | {"outcome": clean(call["outcome"])} for call in violation.history],
    )


def _only_awaits(subject: Subject, steps: Trace) -> bool:
    """Whether the case is nothing but calls on one event loop, one after another."""
    is_async = subject.contract.binding.is_async and subject.traits.driver is None
    return is_async and all(
        handle_of(step) in LOCAL_HANDLES and step.keys().isdisjoint(_STAGED) for step in steps
    )


def _run_once(subject: Subject, workspace: Workspace, steps: Trace) -> Result:
    def run() -> Result:
        with contextlib.closing(Runner(workspace, directory).run(steps)) as records:
            return judge(subject.cases.words, records)

    with workspace.new_directory() as directory:
        result = awaits.in_the_loops_thread(run) if _only_awaits(subject, steps) else run()
        outside.check_room(subject, workspace.scratch, result.violations[-1:])
        result.disk = workspace.left_in(directory)
    scrub = scrubber(subject, workspace, directory)
    result.undecided = result.undecided and scrub(result.undecided)
    result.violations = [scrubbed(violation, scrub) for violation in result.violations]
    return result
