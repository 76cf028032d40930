"""Forked children that serve requests over a pipe."""

import contextlib
import os
import signal
import sys
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe

_parent_ends: list[Connection] = []


class Child:
    """Forked, not spawned, so that a factory need not be importable or picklable."""

    def __init__(self, serve: Callable[[Connection], None], *, own_group: bool = False) -> None:
        self.pipe, theirs = Pipe()
        self._own_group = own_group
        _parent_ends.append(self.pipe)
        _flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # "this process is multi-threaded"
            self.pid = os.fork()
        if self.pid == 0:
            self._run(serve, theirs)
        theirs.close()
        if own_group:
            with contextlib.suppress(OSError):  # both sides do this, since either may be first
                os.setpgid(self.pid, self.pid)

    def stop(self) -> int:
        """Kill the child, with its group if it has one, and return its exit code."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            (os.killpg if self._own_group else os.kill)(self.pid, signal.SIGKILL)
        self.pipe.close()
        _parent_ends.remove(self.pipe)
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])

    def processor_ticks(self) -> int:
        """The hundredths of a second that it has computed for, where the system tells."""
        try:
            with open(f"/proc/{self.pid}/stat") as status:
                return sum(map(int, status.read().rpartition(")")[2].split()[11:13]))
        except OSError:
            return 0

    def _run(self, serve: Callable[[Connection], None], pipe: Connection) -> None:
        try:
            if self._own_group:
                os.setpgid(0, 0)
            # With these closed, a parent that dies is the end of the input for all its children.
            while _parent_ends:
                _parent_ends.pop().close()
            serve(pipe)
        except (EOFError, BrokenPipeError, ConnectionResetError):
            pass
        except SystemExit as request:
            os._exit(request.code if isinstance(request.code, int) else 1)
        except BaseException:
            traceback.print_exc()
        finally:
            _flush()
            os._exit(1)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
