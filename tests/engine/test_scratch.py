"""A checker that is killed leaves no folder and no server."""

import contextlib
import os
import subprocess
import sys
import time

import psutil
import pytest

from sessioncheck.world import scratch

WAIT = "print(flush=True); input()"
MOMENTS = {
    "before a worker starts": f"""
from sessioncheck.runner.workspace import make_scratch
make_scratch(0); {WAIT}""",
    "after a worker has ended": f"""
from sessioncheck.engine.worker import Worker
from tests.engine.samples import READ
from tests.hunting import bound
worker = Worker(bound("fs"), 60); worker.run([READ]); worker._kill(); {WAIT}""",
    "in a state machine": f"""
import sessioncheck
machine = sessioncheck.machine("fs")(); {WAIT}""",
    "with a server": f"""
from sessioncheck.world import servers
with servers.running("redis"): {WAIT}""",
}


@contextlib.contextmanager
def checker(script, folder):
    environment = os.environ | {"TMPDIR": str(folder)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes) as process:
        assert process.stdout.readline() and os.listdir(folder)
        yield process
        process.kill()


def left_in(folder):
    cwds = [process.info["cwd"] or "" for process in psutil.process_iter(["cwd"])]
    return os.listdir(folder) + [cwd for cwd in cwds if cwd.startswith(str(folder))]


@pytest.mark.parametrize("moment", MOMENTS)
def test_nothing_is_left(moment, tmp_path, start_redis):
    with checker(MOMENTS[moment], tmp_path):
        pass
    deadline = time.monotonic() + 60  # the janitors are nobody's children, to be waited for
    while left := left_in(tmp_path):
        assert time.monotonic() < deadline, left
        time.sleep(0.02)


def test_the_next_run_removes_the_folder_of_one_that_was_killed_with_its_janitor(tmp_path):
    script = MOMENTS["before a worker starts"]
    with checker(script, tmp_path):
        [living] = os.listdir(tmp_path)
        with checker(script, tmp_path) as killed:
            [janitor] = psutil.Process(killed.pid).children()
            janitor.kill()
        (tmp_path / "sessioncheck-of-the-user").mkdir()
        assert len(os.listdir(tmp_path)) == 3
        scratch.remove(scratch.make(str(tmp_path)))
        assert set(os.listdir(tmp_path)) == {living, "sessioncheck-of-the-user"}
