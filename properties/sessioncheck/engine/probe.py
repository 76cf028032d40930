"""A first look at the target, to learn which checks apply to it."""

import contextlib
import inspect
import time
from collections.abc import Callable
from typing import Any, NamedTuple

import attrs

from sessioncheck.core.compare import same
from sessioncheck.core.errors import CannotCheck, explain
from sessioncheck.core.steps import UNKNOWN, Op, Outcome, is_exception, on, restart
from sessioncheck.core.traits import Traits
from sessioncheck.engine import outside, starting
from sessioncheck.engine.contract import Adapter, FittedContract
from sessioncheck.engine.handles import HandleFailed, LocalHandle, RemoteHandle, ThreadHandle
from sessioncheck.engine.importable import Importable
from sessioncheck.engine.starting import Finder
from sessioncheck.engine.template import Template
from sessioncheck.engine.traceability import with_tracing
from sessioncheck.engine.wire import Wire
from sessioncheck.engine.worker import HUNG, Worker, WorkerLost
from sessioncheck.engine.workspace import Workspace
from sessioncheck.targets.errors import is_unreachable
from sessioncheck.targets.target import Target
from sessioncheck.world import awaits, interpose
from sessioncheck.world.recorder import Recorder, read_tree

_OPENING_TIMEOUTS = 3  # a first call may have imports or connections to make


#: The quickest counts, since a busy machine only ever adds to a call's time.
_TIMED_CALLS = 3


class _Look(NamedTuple):
    contract: FittedContract[Any]
    #: False if the store hung, or if its data is not there for another process.
    is_sound: bool


def fit(
    kind: type[FittedContract[Any]], target: Target, timeout: float, find: Finder | None = None
) -> FittedContract[Any]:
    """The contract, fitted to what the target turns out to be. Raises `CannotCheck`.

    With `find`, workers may come from a clean interpreter. They do if this process is not safe to
    fork, or if the store fares better there: it may count on an exit handler, say.
    """
    if target.server:
        target.server.check()
    if target.introduce:
        target = target.introduce(target, kind.store, kind.name, timeout * _OPENING_TIMEOUTS)
    made = Importable.of((find, target)) if find else None
    if made is None:
        return _look(kind, target, None, timeout).contract
    unsound, errors = [], {}
    for is_clean in (False, True) if starting.is_safe_to_fork() else (True, False):
        libraries = [*made.libraries(), *kind.store.binding.imports] if is_clean else []
        template = Template.launch(made, libraries) if is_clean else None
        try:
            look = _look(kind, target, template, timeout)
        except CannotCheck as error:
            errors[is_clean] = error
            if not is_clean and not isinstance(error, _Hangs):
                break
        else:
            if look.is_sound:
                return look.contract
            unsound.append(look.contract)
    if not unsound:
        raise errors[False]
    return unsound[0]


def check_still_there(worker: Worker) -> None:
    """Raises `CannotCheck` if the store no longer answers as it did at first."""
    contract = worker.contract
    writes, read = contract.sample()
    worker.stop()
    if server := contract.target.server:
        with server.shared(to_restart=False):
            server.check()
    for found in worker.run([*writes, read]).violations if contract.traits.pace else ():
        if found.difference.kind == HUNG or outside.has_lost_its_server(found):
            cause = outside.exception_in(found) or "its first calls hang"
            raise CannotCheck(f"{contract.target.name} worked at first, but no longer: {cause}")


class _Hangs(CannotCheck):
    pass


def _look(
    kind: type[FittedContract[Any]],
    target: Target,
    template: Template | None,
    timeout: float,
) -> _Look:
    def fitted(traits: Traits) -> FittedContract[Any]:
        contract = kind(target, traits)
        contract.template = template
        return contract

    contract = fitted(Traits(volatile=target.volatile, driver=target.handshake))
    with Worker(contract, timeout * _OPENING_TIMEOUTS) as worker:
        try:
            is_async = worker.ask(_try_opening)
        except WorkerLost as lost:
            how = "hangs" if lost.status is None else f"ends its process with status {lost.status}"
            notes = [f"{target.name} will not open: it {how}", *worker.notes()]
            problem = "; ".join([*notes, *filter(None, [starting.lost_threads(contract)])])
            raise (_Hangs if lost.status is None else CannotCheck)(problem) from None
        try:
            contract = fitted(with_tracing(worker.ask(_find_traits), worker))
        except WorkerLost:  # a finding, which the checks will make
            return _Look(fitted(attrs.evolve(contract.traits, awaits=is_async)), is_sound=False)
    is_sound = target.volatile or target.in_memory or contract.traits.processes
    # A store that has promised it is tried in two processes, even if it has just failed at that.
    is_promised = "processes" in target.promises or (
        contract.spans_processes and contract.traits.on_disk
    )
    if is_promised and not is_sound and not target.handshake:
        contract = fitted(attrs.evolve(contract.traits, processes=True))
    if is_sound or template is None:
        return _Look(contract, is_sound)
    writes, read = contract.sample()
    with Worker(contract, timeout) as worker:
        restarted = worker.run([*(on("P", op) for op in writes), restart(), on("P", read)])
    return _Look(contract, is_sound=not restarted.violations)


def _try_opening(workspace: Workspace) -> bool:
    """Returns whether its methods look like coroutines, in case its first call never ends."""
    target = workspace.contract.target
    with workspace.new_directory() as directory:
        try:
            adapter = workspace.contract.open(directory)
        except CannotCheck:
            raise
        except Exception as error:
            problem = target.scrubbed(explain(error))
            raise CannotCheck(f"{target.name} will not open: {problem}") from None
        with contextlib.suppress(Exception):  # a finding, which the checks will make
            adapter.close()
    kind = type(getattr(adapter, "store", None))
    methods = (getattr(kind, name, None) for name in workspace.contract.store.required_methods)
    return any(map(inspect.iscoroutinefunction, methods))


def _find_traits(workspace: Workspace) -> Traits:
    contract, target = workspace.contract, workspace.contract.target
    writes, read = contract.sample()
    driver, is_shared = target.handshake, not target.volatile
    workspace.processes.get("P")
    with workspace.new_directory() as directory, contextlib.closing(Wire(workspace)) as wire:
        adapter = contract.open(attrs.evolve(directory, url=wire.url_of("A")))
        awaited = awaits.calls_awaited()
        before = wire.lane("A").requests if target.server else 0
        outcomes = [adapter.perform(op) for op in (*writes, read)]
        _refuse_if_unreachable(target, outcomes)
        is_wired = target.server is not None and wire.lane("A").requests > before
        is_async = awaits.calls_awaited() > awaited and driver is None
        lacks, details = adapter.lacks(), adapter.details()
        pace, work = max(_time(adapter, op) for op in (writes[-1], read))
        suspends = is_async and awaits.suspends(lambda: adapter.perform(writes[-1]))
        answer = adapter.perform(read)
        with contextlib.suppress(Exception):
            adapter.close()
        on_disk = is_shared and any(content for _, content in read_tree(str(directory.path)))
        processes = (
            is_shared
            and driver is None
            and not target.in_memory
            and _sees(lambda: RemoteHandle(workspace.processes, "P", directory, None), read, answer)
        )
        threads = (
            is_shared
            and is_async
            and not suspends
            and _sees(lambda: ThreadHandle(contract, directory), read, answer)
        )
    return Traits(
        volatile=target.volatile,
        processes=processes,
        calls_are_visible=on_disk and _are_calls_visible(workspace),
        details=details,
        awaits=is_async,
        lacks={**lacks, **(driver or {}).get("lacks", {})},
        driver=driver,
        on_disk=on_disk,
        threads=threads,
        entered_by=min(target.entered_by, default=None),
        wired=is_wired,
        pace=pace,
        work=work,
    )


def _are_calls_visible(workspace: Workspace) -> bool:
    """Whether Python's own file calls account for all that the store leaves on the disk."""
    contract = workspace.contract
    writes, read = contract.sample()
    interpose.install(workspace.scratch)
    with workspace.new_directory() as directory:
        recorder = interpose.watch.recorder = Recorder(str(directory.path), workspace.temporary)
        adapter = contract.open(directory)
        for op in (*writes, read):
            adapter.perform(op)
        adapter.lacks()  # which tries the optional methods and the twins
        with contextlib.suppress(Exception):
            adapter.close()
        interpose.watch.recorder = None
        return recorder.unaccounted() is None


def _refuse_if_unreachable(target: Target, outcomes: list[Outcome]) -> None:
    if all(is_exception(outcome) for outcome in outcomes):
        problem = target.scrubbed(outcomes[0]["exception"])
        if is_unreachable(problem) or outcomes[0]["error"] == UNKNOWN:
            raise CannotCheck(f"{target.name} cannot connect: {problem}")


def _time(adapter: Adapter, op: Op) -> tuple[float, float]:
    """The seconds that the call takes, and those of them that this process computes for."""
    times = []
    for _ in range(_TIMED_CALLS):
        started, computed = time.monotonic(), time.process_time()
        adapter.perform(op)
        times.append((time.monotonic() - started, time.process_time() - computed))
    return min(times)


def _sees(open_handle: Callable[[], LocalHandle | RemoteHandle], read: Op, answer: Outcome) -> bool:
    """Whether a handle of that kind gives the same answer."""
    with contextlib.suppress(HandleFailed), contextlib.closing(open_handle()) as other:
        return same(answer, other.perform(read).outcome)
    return False
