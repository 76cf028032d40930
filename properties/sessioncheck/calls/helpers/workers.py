"""An agent's worker: a process with an agent for each session."""

import asyncio
import contextlib
import inspect
import os
import signal
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sessioncheck.calls.helpers.process import Handle, Process, loop_of, wait_for


class Worker(Process):
    """A process that opens an agent for each session. A turn gives the reply."""

    def __init__(self, open_agent: Callable[[Path, str], Any], directory: Path) -> None:
        super().__init__(_Agents(open_agent, directory))
        self.agents = Handle(self, 0)

    def send(self, session: int, text: str | None, *, approves: bool = True) -> Any:
        return self.agents.call(lambda agents: agents.turn(session, text, approves))

    def resume(self, session: int) -> Any:
        return self.send(session, None)

    def close(self) -> None:
        self.agents.call(lambda agents: agents.closing.close())
        self.kill()


class _Agents:
    def __init__(self, open_agent: Callable[[Path, str], Any], directory: Path) -> None:
        self.open_agent, self.directory = open_agent, directory
        self.by_session: dict[int, Any] = {}
        self.closing = contextlib.ExitStack()

    def turn(self, session: int, text: str | None, approves: bool) -> str | None:
        if session not in self.by_session:
            id = uuid.uuid5(uuid.NAMESPACE_URL, f"{self.directory.name}/{session}")
            made = wait_for(self.open_agent(self.directory, str(id)))
            self.by_session[session] = self.entered(made)
        agent = self.by_session[session]
        reply = None if text is None else self.cancellable(getattr(agent, "send", agent)(text))
        for _ in range(8 if approves and hasattr(agent, "resume") else 0):
            reply = self.cancellable(agent.resume()) if reply is None else reply
        return None if reply is None else str(reply)

    def entered(self, made: Any) -> Any:
        for enter, leave in (("__aenter__", "__aexit__"), ("__enter__", "__exit__")):
            if hasattr(made, enter):
                end = getattr(made, leave)
                self.closing.callback(lambda end: wait_for(end(None, None, None)), end)
                return wait_for(getattr(made, enter)()) or made
        if hasattr(made, "close"):
            self.closing.callback(lambda: wait_for(made.close()))
        return made

    def cancellable(self, call: Any) -> Any:
        if inspect.isawaitable(call):
            call = asyncio.ensure_future(call, loop=loop_of(os.getpid()))
            call.get_loop().add_signal_handler(signal.SIGUSR1, call.cancel)
        return wait_for(call)
