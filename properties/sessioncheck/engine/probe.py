"""A first look at the target, to learn which checks apply to it."""

import contextlib
import functools
import inspect
import sys
from collections.abc import Callable, Mapping
from typing import NamedTuple

import attrs

from sessioncheck.core.compare import HUNG, same
from sessioncheck.core.errors import CannotCheck, explain, without_passwords
from sessioncheck.core.steps import UNKNOWN, Op, Outcome, is_exception, on, restart
from sessioncheck.core.traits import Traits
from sessioncheck.derive.limits import Limits
from sessioncheck.engine import outside, starting
from sessioncheck.engine.importable import Importable, is_installed
from sessioncheck.engine.pace import pace_of
from sessioncheck.engine.previous_probe import with_previous
from sessioncheck.engine.separation import is_shared_by_cases
from sessioncheck.engine.subject import Subject
from sessioncheck.engine.template import Template
from sessioncheck.engine.traceability import with_tracing
from sessioncheck.engine.worker import Worker, WorkerLost
from sessioncheck.faults.wire import Wire
from sessioncheck.runner.cost import Meter
from sessioncheck.runner.handles import HandleFailed, LocalHandle, ThreadHandle
from sessioncheck.runner.remote import RemoteHandle
from sessioncheck.runner.workspace import Workspace
from sessioncheck.spec.contract import Contract
from sessioncheck.targets.errors import is_unreachable
from sessioncheck.targets.target import Target
from sessioncheck.world import awaits, interpose
from sessioncheck.world.recorder import Recorder, read_tree

_OPENING_TIMEOUTS = 3  # a first call may have imports or connections to make
_at_the_start: set[str] = set()


class _Look(NamedTuple):
    subject: Subject
    #: False if the store hung, or if its data is not there for another process.
    is_sound: bool
    #: The modules that the store imported once it was used, each with its file.
    imports: Mapping[str, str | None] = {}
    #: Whether it then had threads, which one of those modules may have started.
    has_threads: bool = False


class _Hangs(CannotCheck):
    pass


def examine(
    contract: Contract, target: Target, timeout: float, find: Callable[[], Contract] | None = None
) -> Subject:
    """Raises `CannotCheck`.

    `find` gives the contract in any interpreter. With it, workers may come from a clean one. They
    do if this process is not safe to fork, or if the store fares better there: it may count on an
    exit handler, say.
    """
    if target.server:
        target.server.check()
    if target.introduce:
        patience = timeout * _OPENING_TIMEOUTS
        target = target.introduce(target, contract.store, contract.name, patience)
    traits = Traits(
        volatile=target.volatile,
        driver=target.handshake,
        restarts=not target.volatile and not target.in_memory,
        has_server=target.server is not None,
        has_throwaway_server=bool(target.server and target.server.throwaway),
    )
    subject = Subject(contract, target, traits)
    Limits(target.limits, contract)  # so that a slip in them is told before anything is started
    made = Importable.of((find, target)) if find else None
    look = _best_look(subject, made, timeout)
    # What the store imports as it goes is loaded once, before workers are forked.
    if look.subject.template:
        look.subject.load([n for n, file in look.imports.items() if is_installed(file)])
    elif look.imports and (made or not look.has_threads):
        subject.load(list(look.imports))
        look = _best_look(subject, made, timeout)  # since importing may have started a thread
    subject = _with_separation_checked(look.subject, timeout)
    return with_previous(subject, timeout * _OPENING_TIMEOUTS)


def check_still_there(worker: Worker) -> None:
    """Raises `CannotCheck` if the store no longer answers as it did at first."""
    subject = worker.subject
    writes, read = subject.cases.sample()
    worker.stop()
    if server := subject.target.server:
        server.check()
    for found in worker.run([*writes, read]).violations if subject.traits.pace else ():
        if found.difference.kind == HUNG or outside.has_lost_its_server(found):
            cause = outside.exception_in(found) or "its first calls hang"
            raise CannotCheck(f"{subject.target.name} worked at first, but no longer: {cause}")


def _with_separation_checked(subject: Subject, timeout: float) -> Subject:
    if subject.traits.volatile or not subject.traits.pace:  # it has not answered
        return subject
    with Worker(subject, timeout * _OPENING_TIMEOUTS) as worker, contextlib.suppress(WorkerLost):
        if worker.ask(is_shared_by_cases):
            return attrs.evolve(
                subject, traits=attrs.evolve(subject.traits, is_shared_by_cases=True)
            )
    return subject


def _best_look(subject: Subject, made: Importable | None, timeout: float) -> _Look:
    if made is None:
        return _look(subject, timeout)
    unsound, errors = [], {}
    for is_clean in (False, True) if starting.is_safe_to_fork() else (True, False):
        template = None
        if is_clean:
            imports = subject.contract.store.binding.imports
            template = Template.launch(made, [*made.libraries(), *imports])
        try:
            look = _look(attrs.evolve(subject, template=template), timeout)
        except CannotCheck as error:
            errors[is_clean] = error
            if not is_clean and not isinstance(error, _Hangs):
                break
        else:
            if look.is_sound:
                return look
            unsound.append(look)
    if not unsound:
        raise errors[False]
    return unsound[0]


def _look(subject: Subject, timeout: float) -> _Look:
    target = subject.target
    with Worker(subject, timeout * _OPENING_TIMEOUTS) as worker:
        try:
            is_async = worker.ask(_try_opening)
        except WorkerLost as lost:
            notes = [f"{target.name} will not open: it {lost}", *worker.notes()]
            problem = "; ".join([*notes, *filter(None, [starting.lost_threads(subject)])])
            raise (_Hangs if lost.status is None else CannotCheck)(problem) from None
        try:
            traits, loaded = worker.ask(_find_traits), worker.ask(_find_imports)
        except WorkerLost:  # a finding, which the checks will make
            traits = attrs.evolve(subject.traits, awaits=is_async)
            return _Look(attrs.evolve(subject, traits=traits), False)
        traits = with_tracing(traits, worker)
    is_sound = target.volatile or target.in_memory or traits.processes
    # A store that has promised it is tried in two processes, even if it has just failed at that.
    is_promised = "processes" in target.promises or (
        subject.model.spans_processes and traits.on_disk
    )
    if is_promised and not is_sound and (traits.overlaps or not target.handshake):
        traits = attrs.evolve(traits, processes=True)
    subject = attrs.evolve(subject, traits=traits)
    if is_sound or subject.template is None:
        return _Look(subject, is_sound, *loaded)
    writes, read = subject.cases.sample()
    with Worker(subject, timeout) as worker:
        restarted = worker.run([*(on("P", op) for op in writes), restart(), on("P", read)])
    return _Look(subject, not restarted.violations, *loaded)


def _try_opening(subject: Subject, workspace: Workspace) -> bool:
    """Returns whether its methods look like coroutines, in case its first call never ends."""
    _at_the_start.update(sys.modules)
    with workspace.new_directory() as directory:
        try:
            adapter = subject.open(directory)
        except CannotCheck:
            raise
        except Exception as error:
            problem = without_passwords(explain(error))
            raise CannotCheck(f"{subject.target.name} will not open: {problem}") from None
        with contextlib.suppress(Exception):  # a finding, which the checks will make
            adapter.close()
    methods = (getattr(type(adapter.store), name, None) for name in subject.model.required_methods)
    return any(map(inspect.iscoroutinefunction, methods))


def _find_imports(subject: Subject, workspace: Workspace) -> tuple[dict[str, str | None], bool]:
    imports = {
        name: getattr(module, "__file__", None)
        for name, module in list(sys.modules.items())
        if name not in _at_the_start and name.partition(".")[0] not in sys.stdlib_module_names
    }
    return imports, bool(starting.foreign_threads())


def _find_traits(subject: Subject, workspace: Workspace) -> Traits:
    target, (writes, read) = subject.target, subject.cases.sample()
    driver, is_shared = target.handshake, not target.volatile
    workspace.processes.get("P")
    wire = Wire(target.server, 0, workspace.heartbeat.beat)
    with workspace.new_directory() as directory, contextlib.closing(wire):
        adapter = subject.look_at(attrs.evolve(directory, url=wire.url_of("A")))
        awaited = awaits.calls_awaited()
        before = wire.lane("A").requests if target.server else 0
        meter = Meter(Wire(None, 0, directory.beat), files=True, is_driver=driver is not None)
        written = meter.total().bytes_written
        outcomes = [adapter.perform(op) for op in (*writes, read)]
        has_written = meter.total().bytes_written > written
        _refuse_if_unreachable(target, outcomes)
        is_wired = target.server is not None and wire.lane("A").requests > before
        is_async = awaits.calls_awaited() > awaited and driver is None
        lacks, details = adapter.lacks(), adapter.details()
        pace = max(pace_of(functools.partial(adapter.perform, op)) for op in (writes[-1], read))
        suspends = is_async and awaits.suspends(lambda: adapter.perform(writes[-1]))
        answer = adapter.perform(read)
        with contextlib.suppress(Exception):
            adapter.close()
        on_disk = is_shared and any(content for _, content in read_tree(str(directory.path)))
        processes = (
            is_shared
            and (driver is None or subject.traits.overlaps)
            and not target.in_memory
            and _sees(lambda: RemoteHandle(workspace.processes, "P", directory, None), read, answer)
        )
        threads = (
            is_shared
            and is_async
            and not suspends
            and _sees(lambda: ThreadHandle(subject, directory), read, answer)
        )
    return attrs.evolve(
        subject.traits,
        processes=processes,
        calls_are_visible=on_disk and _are_calls_visible(subject, workspace),
        details=details,
        awaits=is_async,
        lacks={**lacks, **(driver or {}).get("lacks", {})},
        on_disk=on_disk,
        writes_are_counted=on_disk and has_written,
        threads=threads,
        entered_by=min(target.entered_by, default=None),
        wired=is_wired,
        pace=pace.seconds,
        waiting=pace.waiting,
    )


def _are_calls_visible(subject: Subject, workspace: Workspace) -> bool:
    """Whether Python's own file calls account for all that the store leaves on the disk."""
    writes, read = subject.cases.sample()
    interpose.install(workspace.scratch)
    with workspace.new_directory() as directory:
        recorder = interpose.watch.recorder = Recorder(str(directory.path), workspace.temporary)
        adapter = subject.look_at(directory)
        for op in (*writes, read):
            adapter.perform(op)
        adapter.lacks()  # which tries the optional methods and the twins
        with contextlib.suppress(Exception):
            adapter.close()
        interpose.watch.recorder = None
        return recorder.unaccounted() is None


def _refuse_if_unreachable(target: Target, outcomes: list[Outcome]) -> None:
    if all(is_exception(outcome) for outcome in outcomes):
        problem = without_passwords(outcomes[0]["exception"])
        if is_unreachable(problem) or outcomes[0]["error"] == UNKNOWN:
            raise CannotCheck(f"{target.name} cannot connect: {problem}")


def _sees(open_handle: Callable[[], LocalHandle | RemoteHandle], read: Op, answer: Outcome) -> bool:
    """Whether a handle of that kind gives the same answer."""
    with contextlib.suppress(HandleFailed), contextlib.closing(open_handle()) as other:
        return same(answer, other.perform(read).outcome)
    return False
