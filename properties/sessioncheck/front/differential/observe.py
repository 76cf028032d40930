"""Runs one case on one backend, and holds each outcome against the model."""

import contextlib
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from sessioncheck.core import properties
from sessioncheck.core.compare import same
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import RAISED, Op, Outcome, Trace, handle_of, is_exception, operations
from sessioncheck.derive.naming import name_failure
from sessioncheck.engine.running import scrubber
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.front.differential.mismatches import Mismatch, mismatches
from sessioncheck.judges.possibilities import Possibilities
from sessioncheck.runner.handles import HandleFailed, LocalHandle
from sessioncheck.runner.workspace import Workspace

_DONE: Outcome = {"ok": None}


class Answer(NamedTuple):
    outcome: Outcome
    #: The allowed outcome that is nearest to it, and each place at which it differs from that.
    expected: Outcome
    errors: Sequence[tuple[Mismatch, Property]]
    #: What the model holds possible afterwards.
    states: Sequence[Any] = ()


def observe(worker: Worker, steps: Mapping[int, Op]) -> dict[int, Answer]:
    """The answers, under the keys of their steps. A backend that hangs has only that one."""
    keys, trace = list(steps), list(steps.values())
    try:
        outcomes = worker.ask(_perform, trace)
    except WorkerLost as lost:
        violation = worker.violation(trace, lost)
        error = Mismatch(violation.difference), violation.property
        return {keys[len(violation.steps) - 1]: Answer({}, {}, [error])}
    states = Possibilities(worker.subject.model)
    return {
        keys[index]: _judged(states, trace[: index + 1], outcome)
        for index, outcome in enumerate(outcomes)
    }


def forgets_between_handles(subject: Subject, workspace: Workspace) -> bool:
    """Whether the backend keeps a write, but only for the handle that made it."""
    writes, read = subject.cases.sample()
    before, *_, own, other = _perform(
        subject, workspace, [read, *writes, read, read | {"handle": "B"}]
    )
    return not same(before, own) and same(before, other)


def _perform(subject: Subject, workspace: Workspace, steps: Trace) -> list[Outcome]:
    is_volatile, outcomes = subject.traits.volatile, []
    handles: dict[str, LocalHandle] = {}
    with workspace.new_directory() as directory:
        for index, step in enumerate(steps):
            workspace.heartbeat.at_step(index)
            name = "A" if is_volatile else handle_of(step)
            try:
                if step["op"] == "reopen" and name in handles and not is_volatile:
                    handles.pop(name).close()
                if name not in handles:
                    handles[name] = LocalHandle(subject, directory)
                outcome = _DONE if step["op"] == "reopen" else handles[name].perform(step).outcome
            except HandleFailed as failure:
                outcome = {"error": RAISED, "exception": str(failure)}
            if "exception" in outcome:
                scrub = scrubber(subject, workspace, directory)
                outcome = outcome | {"exception": scrub(outcome["exception"])}
            outcomes.append(outcome)
        for handle in handles.values():
            with contextlib.suppress(HandleFailed):  # everything has been read by now
                handle.close()
    return outcomes


def _judged(states: Possibilities, steps: Trace, outcome: Outcome) -> Answer:
    op, state, model = steps[-1], states.state, states.model
    if op["op"] == "reopen":
        if not model.traits.volatile:
            states.reopen(handle_of(op))
        failed = [
            (mismatch, properties.NO_UNEXPECTED_ERROR) for mismatch in mismatches(_DONE, outcome)
        ]
        return Answer(outcome, _DONE, failed, states.possible)
    objection = states.accept(op, outcome)
    if objection is None:
        return Answer(outcome, outcome, [], states.possible)
    if not objection.breaks and not model.is_read(op):
        states.possible = states.if_interrupted(op)  # so that one wrong answer is one difference
    actual = model.comparable(state, op, outcome)
    expected = min(
        objection.allowed,
        key=lambda o: (("ok" in o) != ("ok" in actual), len(mismatches(o, actual))),
    )
    # Blaming goes through the whole case, so it is done once for a field of all the items.
    blamed: dict[tuple[str, str], Property] = {}
    errors = []
    for mismatch in mismatches(expected, actual):
        found = mismatch.difference
        look = re.sub(r"^\[\d+\]", "", found.path), found.kind
        if is_exception(outcome):
            blamed[look] = properties.NO_UNEXPECTED_ERROR
        elif look not in blamed:
            path = f"result{found.path}" if "ok" in expected and "ok" in actual else ""
            blamed[look] = objection.breaks or name_failure(
                model, operations(steps), state, found._replace(path=path)
            )
        errors.append((mismatch, blamed[look]))
    return Answer(outcome, expected, errors, states.possible)
