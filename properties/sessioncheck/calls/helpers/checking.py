"""Runs a script's `main`, so that a hang, an exception or a death ends as an assertion."""

import asyncio
import inspect
import itertools
import multiprocessing
import os
import signal
import tempfile
import threading
import traceback
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from sessioncheck.calls.helpers.fault import Fault


def check_each_point(main: Callable[[Path], Any], *faults: Fault, seconds: float) -> None:
    """With each fault at its first point, then at its second, and so on while there is one."""
    for runs in itertools.count(1):
        check(main, *faults, seconds=seconds)
        struck = [index for index, fault in enumerate(faults) if fault.has_struck()]
        if not struck:
            print(f"All is well, in {runs} runs.")
            return
        faults[struck[-1]].nth += 1
        for index, fault in enumerate(faults):
            fault.nth, fault.count.value = 1 if index > struck[-1] else fault.nth, 0


def check(main: Callable[[Path], Any], *faults: Fault, seconds: float, bug: str = "") -> None:
    """Runs `main` in a new process, on a new directory.

    An exception counts against the store if it is of the type `bug`, or follows a fault.
    """
    ours, theirs = multiprocessing.Pipe()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        arguments = (main, Path(scratch).resolve(), faults, seconds, theirs)
        child = multiprocessing.get_context("fork").Process(target=_run_main, args=arguments)
        child.start()
        theirs.close()
        try:
            assert ours.poll(seconds), f"it hangs: a call has not returned after {seconds} s"
            raised, problem = ours.recv()
        except (AssertionError, EOFError) as error:
            raised, problem = "AssertionError", str(error) or "the store has ended its process"
        finally:
            _end_group(child)
    points = " and ".join(str(fault.nth) for fault in faults if fault.has_struck())
    if raised not in ("", "AssertionError"):
        problem = f"it raised {raised}: {problem}"
        if bug not in (raised, "Exception") and not points:
            raise RuntimeError(f"the script did not get as far as the bug, since {problem}")
    assert not raised, f"struck at point {points}: {problem}" if points else problem


def _run_main(
    main: Callable[[Path], Any],
    directory: Path,
    faults: Sequence[Fault],
    seconds: float,
    to: Connection,
) -> None:
    """All that it starts is in its group, which ends itself if nobody else does."""
    os.setpgrp()
    threading.Timer(seconds + 5, os.killpg, (0, signal.SIGKILL)).start()
    try:
        for fault in faults:
            fault.prepare(directory)
        if inspect.isawaitable(running := main(directory)):
            asyncio.new_event_loop().run_until_complete(running)
        to.send(("", ""))
    except BaseException as error:
        traceback.print_exc()
        to.send((type(error).__name__, str(error)))


def _end_group(child: Any) -> None:
    try:
        os.killpg(child.pid, signal.SIGKILL)
    except (ProcessLookupError, PermissionError):
        child.kill()
    child.join()
