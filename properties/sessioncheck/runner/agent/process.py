"""One worker of an agent, from the outside."""

import contextlib
import functools
import os
import signal
import threading
from collections.abc import Callable
from multiprocessing.connection import Pipe
from typing import Any, TypeAlias

from sessioncheck.core.errors import CannotCheck
from sessioncheck.runner.agent import host
from sessioncheck.world.processes import Child

#: Of what an effect is, its key and its place in the code: the error that its caller gets, if any.
OnEffect: TypeAlias = Callable[[str, str | None, str], Exception | None]


class Died(Exception):
    """The process ended before it had answered."""


class AgentProcess:
    def __init__(self, setting: host.Setting, on_effect: OnEffect) -> None:
        self._effects, theirs = Pipe()
        with theirs:
            self._child = Child(functools.partial(host.serve, setting, theirs))
        self._is_stopped = False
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
        self._signal(signal.SIGKILL)

    def cancel(self) -> None:
        self._signal(host.CANCEL)

    def stop(self) -> int:
        """Kills it if it still lives, and returns its exit code."""
        self._is_stopped = True
        return self._child.stop()

    def _signal(self, number: int) -> None:
        if not self._is_stopped:  # or its id may be another's by now
            os.kill(self._child.pid, number)

    def _serve(self, on_effect: OnEffect) -> None:
        with self._effects, contextlib.suppress(EOFError, OSError):
            while True:
                self._effects.send(on_effect(*self._effects.recv()))
