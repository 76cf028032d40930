"""Makes sure, before any search, that one case does not see the data of another."""

import contextlib
import dis
import inspect

from sessioncheck.core.compare import same
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Outcome, Trace
from sessioncheck.engine.subject import Subject
from sessioncheck.runner.handles import HandleFailed, LocalHandle
from sessioncheck.runner.store import CaseDirectory
from sessioncheck.runner.workspace import Workspace
from sessioncheck.targets.target import Target


def is_shared_by_cases(subject: Subject, workspace: Workspace) -> bool:
    """Whether only the user's `cleanup` keeps cases apart. Raises `CannotCheck` if nothing does."""
    writes = subject.cases.sample()[0]
    writes = [*writes, *subject.cases.follow_up(writes[-1])]
    reads = subject.cases.audit(writes)

    def seen_by_a_new_case() -> list[Outcome]:
        with workspace.new_directory() as directory:
            return _outcomes(subject, directory, reads)

    try:
        before = seen_by_a_new_case()
        if not same(before, seen_by_a_new_case()):  # its answers hold a time, or the directory
            return False
        with workspace.new_directory() as directory:
            _outcomes(subject, directory, writes)
            if same(before, seen_by_a_new_case()):
                return False
        if same(before, seen_by_a_new_case()):
            return True
    except HandleFailed:  # a finding, which the checks will make
        return False
    raise CannotCheck(f"a case sees the data of the one before it: {_cause(subject.target)}")


def _outcomes(subject: Subject, directory: CaseDirectory, steps: Trace) -> list[Outcome]:
    with contextlib.closing(LocalHandle(subject, directory)) as handle:
        return [handle.perform(op).outcome for op in steps]


def _cause(target: Target) -> str:
    cure = "a namespace of its own, such as directory.name" if target.server else "its directory"
    if _ignores_its_directory(target):
        return (
            f"the factory is the cause, since {target.name} never uses the directory that it is "
            f"given. Keep each case's data in {cure}"
        )
    return (
        f"the store is the cause, if {target.name} passes on the directory that it is given: a "
        f"store in another one has the same data. Keep all of it, indexes too, in {cure}"
    )


def _ignores_its_directory(target: Target) -> bool:
    factory = getattr(target.factory, "func", target.factory)  # a partial holds its fixtures
    function, position = (factory.__init__, 1) if inspect.isclass(factory) else (factory, 0)
    code = getattr(inspect.unwrap(function), "__code__", None)
    if target.handshake or code is None or code.co_argcount <= position:
        return False
    name = code.co_varnames[position]
    used = (each.argval for each in dis.get_instructions(code) if each.opname.startswith("LOAD"))
    # Newer Pythons load two names with one instruction.
    return not any(name == each or (isinstance(each, tuple) and name in each) for each in used)
