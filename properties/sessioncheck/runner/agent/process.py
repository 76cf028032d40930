"""One worker of an agent, from the outside."""

import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Pipe
from typing import Any, TypeAlias

import psutil

from sessioncheck.core.errors import CannotCheck
from sessioncheck.runner.agent import host
from sessioncheck.world.processes import Child

#: Of what an effect is, its key and its place in the code: the error that its caller gets, if any.
OnEffect: TypeAlias = Callable[[str, str | None, str], Exception | None]

_DYING_SECONDS = 5


class Died(Exception):
    """The process ended before it had answered."""


class AgentProcess:
    def __init__(self, setting: host.Setting, on_effect: OnEffect) -> None:
        self._effects, theirs = Pipe()
        with theirs:
            self._child = Child(functools.partial(host.serve, setting, theirs))
        self._is_stopped, self._runs_node = False, setting.target.export is not None
        name = "sessioncheck effects"
        threading.Thread(target=self._serve, args=(on_effect,), name=name, daemon=True).start()

    def ask(self, method: str, *arguments: Any) -> Any:
        """Raises `Died` or `CannotCheck`."""
        try:
            self._child.pipe.send((method, *arguments))
            answer = self._child.pipe.recv()
        except (EOFError, ConnectionError):
            raise Died from None
        if isinstance(answer, CannotCheck):
            raise answer
        return answer

    def kill(self) -> None:
        """From any thread."""
        if not self._kill_node():
            self._signal(signal.SIGKILL)

    def cancel(self) -> None:
        self._signal(host.CANCEL)

    def stop(self) -> int:
        """Kills it if it still lives, and returns its exit code."""
        if self._kill_node():
            self._child.pipe.poll(_DYING_SECONDS)
        self._is_stopped = True
        return self._child.stop()

    def _kill_node(self) -> bool:
        """Whether it had one. The worker then reaps that and kills itself."""
        if self._is_stopped or not self._runs_node:
            return False
        family = psutil.Process(self._child.pid).children(recursive=True)
        # A tracer, which is the worker's only other child, must outlive Node for it to be reaped.
        nodes = [each for each in family if _is_not_a_fork(each)]
        for each in nodes:
            with contextlib.suppress(psutil.NoSuchProcess):
                each.kill()
        return bool(nodes)

    def _signal(self, number: int) -> None:
        if not self._is_stopped:  # or its id may be another's by now
            os.kill(self._child.pid, number)

    def _serve(self, on_effect: OnEffect) -> None:
        with self._effects, contextlib.suppress(EOFError, OSError):
            while True:
                self._effects.send(on_effect(*self._effects.recv()))


def _is_not_a_fork(process: psutil.Process) -> bool:
    try:
        return process.exe() != psutil.Process().exe()
    except psutil.Error:  # it has ended
        return False
