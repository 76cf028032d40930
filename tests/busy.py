"""Keeps the cores busy, for tests and benchmarks of what load does to a verdict."""

import contextlib
import os
import subprocess
import sys


@contextlib.contextmanager
def busy_loops(count):
    """Each also ends by itself once this process is gone, however that has ended."""
    command = [sys.executable, "-c", f"import os\nwhile os.getppid() == {os.getpid()}: pass"]
    loops = [subprocess.Popen(command) for _ in range(count)]
    try:
        yield
    finally:
        for loop in loops:
            loop.kill()
            loop.wait()
