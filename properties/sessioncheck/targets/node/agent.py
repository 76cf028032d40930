"""An agent in JavaScript, as a Python factory. Each of its workers has a Node process."""

import json
import os
import signal
import socket
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from types import SimpleNamespace
from typing import cast

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, DriverError
from sessioncheck.targets.errors import RemoteError
from sessioncheck.targets.stdio.client import why_not_started
from sessioncheck.targets.stdio.driver import Driver, start
from sessioncheck.targets.stdio.protocol import encode

#: For importing a whole framework, under a tracer and on a busy machine.
START_SECONDS = 120
_CODES = {ConnectionRefusedError: "ECONNREFUSED", TimeoutError: "ETIMEDOUT"}


class AgentFactory:
    """The factory is called only in a worker, which is a fork that no other case gets."""

    def __init__(self, name: str, command: Sequence[str]) -> None:
        self._name, self._command = name, command
        self._driver: Driver | None = None
        self._opened: dict[str, Json] = {}
        self._ledger = -1

    def __call__(
        self,
        directory: Path,
        session_id: str,
        model_url: str,
        effect: Callable[..., None],
        url: str | None = None,
    ) -> SimpleNamespace:
        given = {"directory": str(directory), "model_url": model_url} | (
            {"url": url} if url else {}
        )

        def opened() -> Json:
            """What the agent offers. After an uncaught exception, that is in a new process."""
            if self._driver is None or not self._driver.alive:
                self._driver, self._opened = self._start(effect), {}
            if session_id not in self._opened:
                self._opened[session_id] = self._ask(
                    "open", session_id, ledger=self._ledger, **given
                )
            return self._opened[session_id]

        def ask(method: str, **params: Json) -> Json:
            opened()
            return self._ask(method, session_id, **params)

        offers = opened()
        if not offers["sends"]:
            raise CannotCheck(
                f"{self._name} is no agent: return an object with send(text), or that function"
            )
        agent = SimpleNamespace(
            send=lambda text: ask("send", text=text), close=lambda: ask("close")
        )
        if offers["resumes"]:
            agent.resume = lambda: ask("resume")
        return agent

    def _ask(self, method: str, session: str, **params: Json) -> Json:
        driver = cast(Driver, self._driver)
        try:
            return driver.ask(method, {"session": session} | params)
        except DriverError:
            _die_with(driver)
            raise

    def _start(self, effect: Callable[..., None]) -> Driver:
        ours, theirs = socket.socketpair()
        with theirs:
            self._ledger = theirs.fileno()
            try:
                driver = start(self._command, "agent", START_SECONDS, shared=[self._ledger])
            except (DriverError, RemoteError) as error:
                raise CannotCheck(f"{self._name} will not open: {why_not_started(error)}") from None
        for work in (lambda: _serve(ours, effect), lambda: _die_with(driver)):
            threading.Thread(target=work, name="sessioncheck node", daemon=True).start()
        return driver


def _die_with(driver: Driver) -> None:
    """The worker dies once its killed driver is gone, since a lock may check for its holder."""
    if driver.wait() == -signal.SIGKILL:
        os.kill(os.getpid(), signal.SIGKILL)


def _serve(ledger: socket.socket, effect: Callable[..., None]) -> None:
    try:
        for line in ledger.makefile("rb"):
            what, key, place = json.loads(line)
            failure = None
            try:
                effect(what, key, place=place)
            except (ConnectionRefusedError, TimeoutError) as error:
                failure = {"message": str(error), "code": _CODES[type(error)]}
            ledger.sendall(encode(failure))
    except (OSError, EOFError):  # it was killed at an effect
        return
