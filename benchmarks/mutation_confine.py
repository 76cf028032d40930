"""Runs a job in a fork that has its own directory, and limits on time and memory."""

import contextlib
import functools
import multiprocessing.connection
import os
import resource
import signal
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")

MAX_SECONDS = 300
# For each process. Several times what a check needs, it ends a loop that keeps calling the store.
_CPU_SECONDS = 60
_LIMITS = {resource.RLIMIT_AS: 3 * 2**30, resource.RLIMIT_CORE: 0}


class Escaped(Exception):
    """The job reached outside its directory, and was stopped."""


def confined(job: Callable[[], T], folder: Path, cpu_seconds: int = _CPU_SECONDS) -> T | None:
    """The job's answer, or None if it gave none within the limits. Raises `Escaped`."""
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
            multiprocessing.connection.wait([answers, process.sentinel], MAX_SECONDS)
            answered = answers.recv() if answers.poll() else None
        if escaped.exists():
            raise Escaped("would remove or rename a path outside its directory")
        return answered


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
