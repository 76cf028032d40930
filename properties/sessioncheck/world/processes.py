"""Children that serve requests over a pipe, and that end with their parent."""

import contextlib
import gc
import os
import signal
import subprocess
import sys
import traceback
import warnings
from collections.abc import Callable
from multiprocessing.connection import Connection, Pipe

from sessioncheck.core.errors import without_passwords

#: Removes the folder `$1`. It tries again, since a process that is dying may still write there.
REMOVE = 'for _ in 1 2 3 4 5; do rm -rf -- "$1" && break; chmod -R u+rwx "$1"; sleep 1; done'

_parent_ends: list[Connection] = []


class Janitor:
    """A shell script that runs if this process dies before it has dismissed it."""

    def __init__(self, script: str, *arguments: str) -> None:
        theirs, self._ours = Pipe(duplex=False)
        _parent_ends.append(self._ours)
        with theirs:
            self._shell = subprocess.Popen(
                ["/bin/sh", "-c", f"read _; {script}", "sessioncheck-janitor", *arguments],
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    def dismiss(self) -> None:
        self._shell.kill()
        self._shell.wait()
        self._ours.close()
        _parent_ends.remove(self._ours)


class Process:
    """One with a group of its own takes all that it started with it, and the folder it `leaves`."""

    def __init__(self, pid: int, pipe: Connection, own_group: bool, leaves: str) -> None:
        self.pid, self.pipe = pid, pipe
        _parent_ends.append(pipe)
        self._janitor = None
        if own_group:
            # An idle process gets a moment to clean up after itself.
            script = f'sleep "$2"; kill -s KILL -- "-$3"; [ -z "$1" ] || {REMOVE}'
            self._janitor = Janitor(script, leaves, "1" if leaves else "0", str(pid))

    def stop(self) -> int:
        """Kill it, and return its exit code."""
        with contextlib.suppress(ProcessLookupError, PermissionError):
            (os.killpg if self._janitor else os.kill)(self.pid, signal.SIGKILL)
        if self._janitor:
            self._janitor.dismiss()
        self.pipe.close()
        _parent_ends.remove(self.pipe)
        return self._exit_code()

    def _exit_code(self) -> int:
        return os.waitstatus_to_exitcode(os.waitpid(self.pid, 0)[1])


class Child(Process):
    """Forked, so that what it runs need not be importable."""

    def __init__(
        self, serve: Callable[[Connection], None], *, own_group: bool = False, leaves: str = ""
    ) -> None:
        ours, theirs = Pipe()
        _flush()
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", DeprecationWarning)  # "this process is multi-threaded"
            pid = os.fork()
        if pid == 0:
            ours.close()
            _run(serve, theirs, own_group)
        theirs.close()
        if own_group:
            with contextlib.suppress(OSError):  # both sides do this, since either may be first
                os.setpgid(pid, pid)
        super().__init__(pid, ours, own_group, leaves)


def _run(serve: Callable[[Connection], None], pipe: Connection, own_group: bool) -> None:
    try:
        gc.freeze()  # or collections would copy every page that is shared with the parent
        if own_group:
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
        sys.stderr.write(without_passwords(traceback.format_exc()))
    finally:
        _flush()
        os._exit(1)


def _flush() -> None:
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(Exception):
            stream.flush()
