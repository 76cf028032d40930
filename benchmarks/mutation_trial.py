"""Runs the generated checks on whatever `segmentlog` is on the path, in a confined process."""

import builtins
import contextlib
import functools
import importlib
import mmap
import multiprocessing
import os
import resource
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sessioncheck import checks, contracts, target
from sessioncheck.errors import describe
from sessioncheck.execution.worker import HUNG, Worker
from sessioncheck.findings import Findings
from sessioncheck.properties import Violation
from sessioncheck.run import bind
from sessioncheck.search import GiveUp, Search

KILLED, SURVIVED, LEFT_OUT = "killed", "survived", "left out"
_SEED = 0
_TIMEOUT, _TIMEOUT_TO_CONFIRM = 1.0, 3.0
_MAX_SECONDS = 180
# For each process. Several times what a check needs, it ends a loop that keeps calling the store.
_CPU_SECONDS = 60
_LIMITS = {resource.RLIMIT_AS: 3 * 2**30, resource.RLIMIT_CORE: 0}
_MAX_LINES = 1000


class Stage(NamedTuple):
    contract: str
    check: str


class Verdict(NamedTuple):
    status: str
    detail: str = ""


class _Found(BaseException):
    """Carries the first violation out of a search."""


class _FirstFinding(Findings):
    def add(self, violation: Violation, check: str, worker: Worker) -> None:
        # A busy machine can stall a call once. A real hang comes back under a longer limit.
        stalled = violation.difference.kind == HUNG
        if not stalled or worker.run(violation.steps, _TIMEOUT_TO_CONFIRM).violations:
            raise _Found(f"{violation.property.name} in {worker.contract.name} {check}")


def trial(stages: Sequence[Stage]) -> Verdict:
    """Each stage's stated minimum of cases, up to the first finding of any level."""
    # What cosmic-ray puts in an `except` clause, so that it catches nothing.
    builtins.CosmicRayTestingException = type("Never", (Exception,), {})
    try:
        _import_subjects()
    except Exception as error:
        return Verdict(LEFT_OUT, f"does not import: {describe(error)}")
    try:
        for stage in stages:
            contract, [check] = _bound(stage.contract), checks.select(stage.check)
            if not check.obstacle(contract):
                with Worker(contract, _TIMEOUT) as worker, contextlib.suppress(GiveUp):
                    check.search(Search(check.name, worker, _FirstFinding(), _SEED, seconds=0))
    except _Found as found:
        return Verdict(KILLED, str(found))
    except Exception as error:  # the command would end with status 2
        return Verdict(KILLED, f"cannot check: {describe(error)}")
    return Verdict(SURVIVED)


def lines_reached(package: Path, files: Sequence[str], stage: Stage) -> set[tuple[str, int]]:
    """The lines that a stage runs, imports included. The stage must find nothing."""
    starts = {str(package / file): n * _MAX_LINES for n, file in enumerate(files)}
    reached = mmap.mmap(-1, len(files) * _MAX_LINES)  # shared, since workers end by SIGKILL

    def on_line(frame: Any, event: str, argument: object) -> Any:
        reached[starts[frame.f_code.co_filename] + (frame.f_lineno or 0)] = 1
        return on_line

    def on_call(frame: Any, event: str, argument: object) -> Any:
        return on_line if frame.f_code.co_filename in starts else None

    def traced() -> Verdict:
        sys.settrace(on_call)
        _import_subjects()
        sys.settrace(None)  # only the workers call the store
        threading.settrace(on_call)
        os.register_at_fork(after_in_child=lambda: sys.settrace(on_call))
        return trial([stage])

    if (verdict := confined(traced, package.parent, _MAX_SECONDS)) != Verdict(SURVIVED):
        raise SystemExit(f"the checks do not pass without a mutant: {verdict.detail}")
    return {(files[i // _MAX_LINES], i % _MAX_LINES) for i, hit in enumerate(reached[:]) if hit}


def confined(job: Callable[[], Verdict], folder: Path, cpu_seconds: int = _CPU_SECONDS) -> Verdict:
    """Runs the job in a fork that has its own directory, and limits on time and memory."""
    context = multiprocessing.get_context("fork")
    answers, answer = context.Pipe(duplex=False)
    with tempfile.TemporaryDirectory(dir=folder) as home, answers, answer:
        escaped = Path(home, "escaped")

        def run() -> None:
            os.chdir(home)
            os.environ["TMPDIR"] = tempfile.tempdir = home
            for limit, most in (_LIMITS | {resource.RLIMIT_CPU: cpu_seconds}).items():
                resource.setrlimit(limit, (most, most))
            sys.addaudithook(functools.partial(_keep_inside, home, escaped))
            answer.send(job())

        with _running(context.Process(target=run)) as process:
            multiprocessing.connection.wait([answers, process.sentinel], _MAX_SECONDS)
        if escaped.exists():
            return Verdict(LEFT_OUT, "would remove or rename a path outside its directory")
        return answers.recv() if answers.poll() else Verdict(SURVIVED, "no verdict within limits")


@contextlib.contextmanager
def _running(process: Any) -> Iterator[Any]:
    process.start()
    try:
        yield process
    finally:
        process.join(0.5)
        if process.is_alive():
            os.kill(process.pid, signal.SIGINT)  # so that it stops its workers
            process.join(5)
            process.kill()


def _keep_inside(home: str, escaped: Path, event: str, arguments: tuple[Any, ...]) -> None:
    if event in ("shutil.rmtree", "os.rename"):
        for path in arguments[: 2 if event == "os.rename" else 1]:
            if not os.path.abspath(os.fsdecode(path)).startswith(home + os.sep):
                escaped.touch()
                raise PermissionError(f"{path} is outside {home}")


def _import_subjects() -> None:
    for module in ("segmentlog", "segmentlog.pod", "segmentlog.service"):
        importlib.import_module(module)


@functools.cache
def _bound(contract: str) -> Any:
    return bind(contracts.find(contract), target.load("fs"), _TIMEOUT_TO_CONFIRM)
