"""A driver's process, and one request at a time to it."""

import contextlib
import glob
import json
import math
import os
import select
import subprocess
import time
from collections.abc import Callable, Sequence
from typing import Any

from sessioncheck.core.compare import Json
from sessioncheck.core.errors import DriverError, masked
from sessioncheck.targets.errors import RemoteError, remote_error
from sessioncheck.targets.stdio.protocol import MAX_LINE_BYTES, VERSION, encode
from sessioncheck.world.heartbeat import Heartbeat
from sessioncheck.world.syscalls import tracing

_POLL_SECONDS = 0.05
_MAX_SHOWN = 160
#: Far more output is kept than shown, so that a password is masked before it is cut.
_MAX_KEPT = 2**14


class Driver:
    """The process stays in its parent's process group, which ends with the worker."""

    def __init__(
        self,
        command: Sequence[str],
        contract: str,
        timeout: float,
        url: str | None = None,
        *,
        shared: Sequence[int] = (),
    ) -> None:
        """The process inherits the `shared` descriptors."""
        pipe = subprocess.PIPE
        # Python ignores SIGXFSZ. Inheriting that turns a size limit into a failing write.
        self._process = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=pipe,
            bufsize=0,
            restore_signals=False,
            pass_fds=shared,
        )
        self.pid, self.is_traced = self._process.pid, tracing.is_active()
        streams = (self._process.stdin, self._process.stdout, self._process.stderr)
        self._input, self._output, self._errors = (s.fileno() for s in streams if s)
        for fd in (self._input, self._errors):
            os.set_blocking(fd, False)
        self._received, self._stderr, self._count = bytearray(), b"", 0
        self.alive = True
        hello = {"protocol": VERSION, "contract": contract} | ({"url": url} if url else {})
        try:
            self.handshake = self.ask("hello", hello, starts_within=timeout)
        except RemoteError:
            self.stop()
            raise

    def ask(
        self,
        method: str,
        params: Json,
        *,
        starts_within: float = math.inf,
        meanwhile: Callable[[], None] | None = None,
    ) -> Json:
        """Raises `RemoteError` or `DriverError`. `meanwhile` is called until the answer comes."""
        self._count += 1
        request = encode({"id": self._count, "method": method, "params": params})
        line = self._exchange(request, starts_within, meanwhile)
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            raise self._broken(f"printed {_excerpt(line)}, which is not JSON") from None
        if isinstance(answer, dict) and answer.get("id") == self._count:
            if isinstance(answer.get("error"), dict):
                raise remote_error(answer["error"])
            if answer.get("error") is None:
                return answer.get("result")  # JavaScript leaves an undefined one out
        raise self._broken(f"printed {_excerpt(line)}, which is no answer to {_excerpt(request)}")

    def stop(self) -> None:
        """Kills the process, with any children of its own."""
        if self.alive:
            self.alive = False
            for pid in self.family() if self._process.returncode is None else ():
                with contextlib.suppress(ProcessLookupError):
                    os.kill(pid, 9)
            self._process.__exit__(None, None, None)

    def wait(self) -> int:
        """Waits until the process has ended, and gives its status."""
        return self._process.wait()

    def family(self) -> list[int]:
        """Its id, and those of its descendants: a command may be a shell around the real store."""
        found = [self.pid]
        for pid in found:
            for children in glob.glob(f"/proc/{pid}/task/*/children"):  # any thread may have some
                with contextlib.suppress(OSError), open(children) as listed:
                    found += map(int, listed.read().split())
        return found

    def _exchange(
        self, request: bytes, starts_within: float, meanwhile: Callable[[], None] | None
    ) -> bytes:
        unsent, started = memoryview(request), time.monotonic()
        sources = [self._output, self._errors]
        while not self._received.endswith(b"\n"):
            wait = 0 if meanwhile else _POLL_SECONDS
            sinks = [self._input] if unsent else []
            readable, writable, _ = select.select(sources, sinks, [], wait)
            if writable:
                try:
                    unsent = unsent[os.write(self._input, unsent) :]
                except BrokenPipeError:
                    unsent = unsent[:0]
            if self._errors in readable and not self._read_stderr():
                sources.remove(self._errors)
            if self._output in readable:
                self._read_output(request)
            elif meanwhile and not unsent:
                meanwhile()
            if time.monotonic() > started + _POLL_SECONDS and not self._received.endswith(b"\n"):
                self._still_waiting(request, started + starts_within)
        line, _, self._received = self._received.partition(b"\n")
        return bytes(line)

    def _read_output(self, request: bytes) -> None:
        chunk = os.read(self._output, 2**20)
        self._received += chunk
        if len(self._received) > MAX_LINE_BYTES:
            raise self._broken("printed a line of more than 256 MiB")
        if not chunk:
            with contextlib.suppress(subprocess.TimeoutExpired):
                self._process.wait(1)
            status = self._process.returncode
            how = "closed its output" if status is None else f"ended with status {status}"
            raise self._broken(f"{how} before it answered {_excerpt(request)}")

    def _read_stderr(self) -> bool:
        """Returns whether there was anything."""
        try:
            chunk = os.read(self._errors, 2**20)
        except BlockingIOError:
            return False
        self._stderr = (self._stderr + chunk)[-_MAX_KEPT:]
        return bool(chunk)

    def _still_waiting(self, request: bytes, deadline: float) -> None:
        problem = f"gave no answer to {_excerpt(request)}"
        if self._received:
            problem += f", after printing {_excerpt(self._received)}"
        if time.monotonic() > deadline:
            raise self._broken(problem)
        if Heartbeat.current:  # the watchdog decides what a hang is, except for a slow start
            Heartbeat.current.note([self._described(problem)])
            if deadline < math.inf:
                Heartbeat.current.beat()

    def _broken(self, problem: str) -> DriverError:
        self._read_stderr()
        self.stop()
        return DriverError(self._described(problem))

    def _described(self, problem: str) -> str:
        ending = " ".join(masked(self._stderr.decode(errors="replace")).split())[-2 * _MAX_SHOWN :]
        if ending:
            problem += f"; its stderr ends: {ending}"
        return f"the driver {problem}"


def start(command: Sequence[str], *arguments: Any, **options: Any) -> Driver:
    """The driver for JavaScript may ask to be started anew, with one more argument."""
    try:
        return Driver(command, *arguments, **options)
    except RemoteError as error:
        if "start_with" not in error.fields:
            raise
        return Driver([*command, error.fields["start_with"]], *arguments, **options)


def _excerpt(line: bytes | bytearray) -> str:
    text = masked(line[:_MAX_KEPT].decode(errors="replace")).strip()
    return f"'{text[:_MAX_SHOWN]}...'" if len(text) > _MAX_SHOWN else f"'{text}'"
