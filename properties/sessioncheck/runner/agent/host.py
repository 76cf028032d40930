"""The inside of an agent's process: it opens an agent for each session, and makes the calls."""

import asyncio
import contextlib
import inspect
import json
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import CannotCheck, explain
from sessioncheck.targets import model_address
from sessioncheck.targets.target import Target
from sessioncheck.world import warmth
from sessioncheck.world.syscalls import tracing

#: The signal by which the caller cancels the call that is being awaited.
CANCEL = signal.SIGUSR1
#: More than the calls of any turn, each of which may need an approval of its own.
_MAX_APPROVALS = 8


class Setting(NamedTuple):
    target: Target
    directory: Path
    model_url: str
    server_url: str | None


class Answer(NamedTuple):
    reply: str | None = None
    error: str = ""
    has_waited_for_approval: bool = False
    #: The calls to the store's files, and whether the fault met one, if they were watched.
    calls: tuple[str, ...] = ()
    fired: bool = False


class Findings(NamedTuple):
    """What a process has learnt of the agent."""

    resumes: bool
    is_async: bool
    #: The hosts that it was kept from.
    refused_hosts: list[str]
    loaded: warmth.Loaded


def serve(setting: Setting, effects: Connection, pipe: Connection) -> None:
    """A request names a public method of `_Host`."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # what an agent prints would bury the report
    host = _Host(setting, effects)
    while True:
        host.idle_until_readable(pipe)
        method, *arguments = pipe.recv()
        try:
            pipe.send(getattr(host, method)(*arguments))
        except CannotCheck as error:
            pipe.send(error)


class _Host:
    """Everything runs in the main thread, since a store may be tied to the one that opened it."""

    def __init__(self, setting: Setting, effects: Connection) -> None:
        self._setting, self._effects = setting, effects
        self._one_effect_at_a_time = threading.Lock()
        self._agents: dict[str, Any] = {}
        self._closing = contextlib.ExitStack()
        self._loop: asyncio.AbstractEventLoop | None = None
        self._is_async = self._has_waited = False
        self._refused_hosts: list[str] = []
        self._modules = set(sys.modules)
        signal.signal(CANCEL, signal.SIG_IGN)
        warmth.put_off_certificates()
        model_address.confine(setting.model_url, self._refused_hosts.append)

    def open(self, session: str) -> Answer:
        def work() -> None:
            self._agent(session)

        return self._attempt(work)

    def turn(self, session: str, text: str | None, waits: bool) -> Answer:
        """Sends the text, or resumes if there is none."""
        return self._attempt(lambda: self._turn(self._agent(session), text, waits))

    def watched_turn(self, fault: Json, *turn: Any) -> Answer:
        """With the calls to the store's files counted, and one of them struck."""
        if problem := self.start_tracer():
            raise CannotCheck(f"the agent's system calls cannot be traced: {problem}")
        with tracing.applied(fault, None, may_die=True) as tampering:
            answer = self.turn(*turn)
        return answer._replace(calls=tuple(tampering.calls), fired=tampering.fired)

    def start_tracer(self) -> str:
        """Why that cannot be done, if it cannot."""
        try:
            tracing.start(str(self._setting.directory))
        except OSError as error:
            return str(error.strerror)
        return ""

    def close(self) -> Answer:
        return self._attempt(self._closing.close)

    def findings(self) -> Findings:
        resumes = any(hasattr(agent, "resume") for agent in self._agents.values())
        loaded = warmth.loaded_since(self._modules)
        return Findings(resumes, self._is_async, self._refused_hosts, loaded)

    def idle_until_readable(self, pipe: Connection) -> None:
        """The agent's background tasks go on meanwhile, as they do in a server."""
        if loop := self._loop:
            is_readable = asyncio.Event()
            loop.add_reader(pipe.fileno(), is_readable.set)
            loop.run_until_complete(is_readable.wait())
            loop.remove_reader(pipe.fileno())

    def _attempt(self, work: Callable[[], Any]) -> Answer:
        self._has_waited = False
        try:
            reply = work()
        except CannotCheck:
            raise
        except (Exception, asyncio.CancelledError) as error:
            return Answer(error=explain(error))
        return Answer(None if reply is None else str(reply), "", self._has_waited)

    def _turn(self, agent: Any, text: str | None, waits: bool) -> Any:
        reply = None
        if text is not None:
            called = getattr(agent, "send", agent)(text)
            self._is_async = inspect.isawaitable(called)
            reply = self._resolve(called)
            self._has_waited = reply is None
        if hasattr(agent, "resume") and not waits:
            for _ in range(_MAX_APPROVALS):
                if reply is None:
                    reply = self._resolve(agent.resume())
        return reply

    def _agent(self, session: str) -> Any:
        if session not in self._agents:
            agent = self._entered(self._resolve(self._call_the_factory(session)))
            if not callable(getattr(agent, "send", agent)):
                raise CannotCheck(
                    f"{self._setting.target.name} is no agent: {type(agent).__name__} has no "
                    "send(); return an object with send(text), or that function"
                )
            self._agents[session] = agent
        return self._agents[session]

    def _call_the_factory(self, session: str) -> Any:
        target, directory, model_url, server_url = self._setting
        signature = inspect.signature(target.factory)
        offered = {"model_url": model_url, "effect": self._effect, "url": server_url}
        given = {n: value for n, value in offered.items() if value and n in signature.parameters}
        if server_url and "url" not in given:
            raise CannotCheck(f"{target.name} takes no `url`: with --server, add that parameter")
        try:
            signature.bind(directory, session, **given)
        except TypeError as error:
            raise CannotCheck(
                f"{target.name} cannot be called as factory(directory, session_id): {error}. It "
                "may also list `model_url`, `effect` and, with --server, `url`"
            ) from None
        return target.factory(directory, session, **given)

    def _entered(self, made: Any) -> Any:
        for enter, leave in (("__aenter__", "__aexit__"), ("__enter__", "__exit__")):
            if hasattr(made, enter):
                agent = self._resolve(getattr(made, enter)())
                self._closing.callback(self._call, getattr(made, leave), None, None, None)
                return made if agent is None else agent
        if hasattr(made, "close"):
            self._closing.callback(self._call, made.close)
        return made

    def _call(self, function: Callable[..., Any], *arguments: Any) -> None:
        self._resolve(function(*arguments))

    def _resolve(self, value: Any) -> Any:
        if not inspect.isawaitable(value):
            return value
        loop = self._loop = self._loop or asyncio.new_event_loop()
        task = asyncio.ensure_future(value, loop=loop)
        loop.add_signal_handler(CANCEL, task.cancel)
        return loop.run_until_complete(task)

    def _effect(self, what: Json, key: Json = None, *, place: str = "") -> None:
        """The ledger is in the parent, which outlives this process."""
        spelled = [json.dumps(each, sort_keys=True, default=str) for each in (what, key)]
        place = place or _callers_place()
        with self._one_effect_at_a_time:
            self._effects.send((spelled[0], None if key is None else spelled[1], place))
            failure = self._effects.recv()
        if failure:
            raise failure


def _callers_place() -> str:
    frame = sys._getframe(2)
    file = os.path.basename(frame.f_code.co_filename)
    return f"in `{frame.f_code.co_name}`, {file}:{frame.f_lineno}"
