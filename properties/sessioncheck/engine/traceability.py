"""Finds out whether a tracer can see what Python's own calls do not account for."""

import contextlib

import attrs

from sessioncheck.core.steps import is_exception
from sessioncheck.core.traits import Traits
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.runner.handles import HandleFailed, LocalHandle
from sessioncheck.runner.workspace import Workspace
from sessioncheck.world.disk import Write
from sessioncheck.world.syscalls import tracing


def with_tracing(traits: Traits, worker: Worker) -> Traits:
    """The worker is left traced."""
    if traits.calls_are_visible or not traits.on_disk:
        return traits
    try:
        problem = worker.ask(_try_tracing)
    except WorkerLost:
        problem = "the store hangs or ends under a tracer"
    return attrs.evolve(traits, calls_are_traced=not problem, not_traced_because=problem)


def _try_tracing(subject: Subject, workspace: Workspace) -> str:
    try:
        tracing.start(workspace.scratch)
    except OSError as error:
        return str(error.strerror)
    with workspace.new_directory() as directory:
        recorder = tracing.TracedRecorder(str(directory.path), workspace.temporary)
        try:
            with contextlib.closing(LocalHandle(subject, directory)) as handle:
                outcomes = [handle.perform(op).outcome for op in subject.cases.sample()[0]]
            errors = [outcome["exception"] for outcome in outcomes if is_exception(outcome)]
        except HandleFailed as failure:
            errors = [str(failure)]
        changes = recorder.so_far().changes
        recorder.close()
    if errors:  # as a program does that has to gain privileges
        return f"the store fails under a tracer, with {errors[0]}"
    if not any(isinstance(change, Write) for change in changes):
        return "its files are written through memory, or by a process that it did not start"
    return ""
