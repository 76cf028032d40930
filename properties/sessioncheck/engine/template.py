"""A clean interpreter, from which the processes that open a store are forked.

A fork of the user's own process has none of its threads, and shares all of its sockets. The
template has imported libraries alone. Each of its forks imports the store's own modules anew.
"""

import contextlib
import gc
import os
import socket
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection, Pipe
from typing import Any, NoReturn

from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.engine import deadline, measuring
from sessioncheck.engine.importable import Importable
from sessioncheck.world.processes import Process
from sessioncheck.world.warmth import import_all

_FORK, _REAP, _IMPORT = b"f", b"r", b"i"
_IMPORT_SECONDS = 300
_MAIN = "import sys; sys.path[:] = sys.argv[3:]; import sessioncheck.engine.template as t; t.main()"


class Template:
    """`made` is what every fork imports first."""

    def __init__(self, made: Importable, requests: socket.socket) -> None:
        self._made = made
        self._requests = requests

    @classmethod
    def launch(cls, made: Importable, libraries: Sequence[str]) -> "Template":
        ours, theirs = socket.socketpair()
        with theirs:
            arguments = [str(theirs.fileno()), " ".join(libraries), *map(str, sys.path)]
            process = subprocess.Popen(
                [sys.executable, "-c", _MAIN, *arguments],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
                process_group=0,  # so that Ctrl-C leaves it to this process to end it
            )
        template = cls(made, ours)
        weakref.finalize(template, _end, process, ours, os.getpid())
        return template

    def start(
        self, serve: Callable[..., None], *arguments: Any, own_group: bool, leaves: str = ""
    ) -> Process:
        """Runs `serve(made, template, *arguments, pipe)` in a new fork. Raises `CannotCheck`."""
        pipe = self.request(_FORK)
        group = 0 if own_group else os.getpgid(0)
        try:
            pipe.send((group, dict(os.environ), os.getcwd(), measuring.settings()))
            process = _Fork(_answer(pipe), pipe, own_group, leaves, self)
        except (EOFError, OSError):
            raise CannotCheck("a clean interpreter would not start") from None
        try:
            pipe.send((self._made, serve, arguments))
            if problem := _answer(pipe):
                raise CannotCheck(problem)
        except BaseException as error:
            process.stop()
            if isinstance(error, EOFError | OSError):
                raise CannotCheck("a clean interpreter ended while importing the store") from None
            raise
        return process

    def load(self, libraries: Sequence[str]) -> None:
        """Has it import more, for all its later forks."""
        with self.request(_IMPORT) as pipe, contextlib.suppress(EOFError, OSError):
            pipe.send(libraries)
            _answer(pipe)

    def request(self, kind: bytes) -> Connection:
        """Each request brings its own pipe, since many processes share the socket."""
        ours, theirs = Pipe()
        with theirs:
            socket.send_fds(self._requests, [kind], [theirs.fileno(), self._requests.fileno()])
        return ours


class _Fork(Process):
    def __init__(
        self, pid: int, pipe: Connection, own_group: bool, leaves: str, template: Template
    ) -> None:
        super().__init__(pid, pipe, own_group, leaves)
        self._template = template

    def _exit_code(self) -> int:
        with self._template.request(_REAP) as pipe:
            pipe.send(self.pid)
            return int(pipe.recv())


def main() -> None:
    requests = socket.socket(fileno=int(sys.argv[1]))
    _import(sys.argv[2].split(), otherwise="")
    while True:
        kind, fds, _, _ = socket.recv_fds(requests, 1, 2)
        if not kind:
            return
        with Connection(fds[0]) as pipe, socket.socket(fileno=fds[1]) as own_requests:
            if kind == _FORK and os.fork() == 0:
                requests.close()
                _serve(pipe, own_requests)
            if kind == _IMPORT:
                os.set_inheritable(pipe.fileno(), False)
                _import(pipe.recv(), otherwise=sys.argv[2])
            if kind == _REAP:
                with contextlib.suppress(EOFError, OSError):
                    pipe.send(os.waitstatus_to_exitcode(os.waitpid(pipe.recv(), 0)[1]))


def _import(libraries: Sequence[str], otherwise: str) -> None:
    """If that starts a thread, the template starts over, and each fork has to import them."""
    import_all(libraries)
    if threading.active_count() > 1 and libraries:
        os.execv(
            sys.executable, [sys.executable, "-c", _MAIN, sys.argv[1], otherwise, *sys.argv[3:]]
        )


def _serve(pipe: Connection, requests: socket.socket) -> NoReturn:
    """It ends as any Python program does, with the store's own exit handlers."""
    for fd in (pipe.fileno(), requests.fileno()):
        os.set_inheritable(fd, False)
    os.dup(pipe.fileno())  # the parent sees the pipe close only when the process has ended
    with contextlib.suppress(EOFError, ConnectionError):
        group, environment, folder, measured = pipe.recv()
        os.setpgid(0, group)
        os.environ.clear()
        os.environ.update(environment)
        os.chdir(folder)
        pipe.send(os.getpid())
        measuring.start(measured)
        made, serve, arguments = pipe.recv()
        try:
            loaded = made.load()
        except Exception as error:
            pipe.send(f"a clean interpreter cannot import the store: {describe(error)}")
        else:
            gc.freeze()  # as in any fork
            pipe.send(None)
            serve(loaded, Template(made, requests), *arguments, pipe)
    sys.exit()


def _answer(pipe: Connection) -> Any:
    if not pipe.poll(max(min(_IMPORT_SECONDS, deadline.seconds_left()), 0)):
        deadline.check()
        raise CannotCheck("a clean interpreter hangs while importing the store")
    return pipe.recv()


def _end(process: "subprocess.Popen[bytes]", requests: socket.socket, owner: int) -> None:
    requests.close()
    if os.getpid() == owner:
        process.kill()
        process.wait()
