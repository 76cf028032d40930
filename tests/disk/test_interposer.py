"""Python code behaves under the interposer as it does without."""

import fcntl
import importlib
import os
import posix
import sqlite3
import sys

import pytest

from sessioncheck.world import disk, interpose, locks
from sessioncheck.world.processes import Child


@pytest.fixture
def interposed(tmp_path):
    """Runs a function in a process of its own, since the interposer stays for good."""

    def run(work, before=lambda: None):
        def serve(pipe):
            os.chdir(tmp_path)
            before()
            interpose.install(str(tmp_path))
            pipe.send(work(interpose.InterposedRecorder(str(tmp_path), "/")))

        child = Child(serve)
        try:
            return child.pipe.recv()
        finally:
            child.stop()

    return run


def test_a_path_may_be_given_by_keyword(interposed):
    def work(recorder):
        for name in ("kept", "gone"):
            os.mkdir(path=name)
            open(f"{name}/file", "w").close()
        os.truncate(path="kept/file", length=2)
        os.remove(path="gone/file")
        os.rmdir(path="gone")
        return disk.build(recorder.changes), os.listdir(path="kept")

    assert interposed(work) == ((("kept", None), ("kept/file", b"\0\0")), ["file"])


def test_it_buffers_as_the_real_open_does(interposed, tmp_path):
    def sizes_on_disk(name):
        with open(tmp_path / name, "wb") as file:
            return [file.write(bytes(1000)) and os.path.getsize(file.name) for _ in range(300)]

    assert interposed(lambda recorder: sizes_on_disk("watched")) == sizes_on_disk("real")


def test_a_connection_made_as_sqlalchemy_makes_it_is_scheduled(interposed):
    def work(recorder):
        points = []
        with locks.gated(lambda event, call: points.append(call)):
            sqlite3.dbapi2.connect(":memory:").cursor().execute("SELECT 1")
        return points

    assert interposed(work) == ["SELECT"]


def test_a_sync_is_recorded_and_not_made(interposed):
    def work(recorder):
        fd = os.open("file", os.O_CREAT | os.O_WRONLY)
        # The kernel refuses to sync a pipe, so a real call would raise.
        interpose.watch.paths[pipe := os.pipe()[1]] = "pipe"
        with pytest.raises(OSError):
            posix.fsync(pipe)
        os.fsync(pipe)
        os.fsync(fd=fd)
        return recorder.changes[-1]

    assert interposed(work) == disk.Sync(2)


def test_the_full_sync_of_macos_counts_as_one(interposed):
    def as_on_macos():
        interpose._FULL_SYNC = 51

    def work(recorder):
        with open("file", "w") as file:
            return fcntl.fcntl(file, 51), recorder.changes[-1]

    assert interposed(work, as_on_macos) == (0, disk.Sync(2))


@pytest.mark.parametrize(
    "source",
    [
        "from os import write as put\nclass Log:\n    held = [put]",
        "import os\nclass Log:\n    held = [os.write]",
        "import threading as t\nclass Log:\n    held = [t.Lock()]",
        "from threading import RLock\nclass Log:\n    held = [RLock()]",
    ],
)
def test_it_reaches_what_an_installed_library_took_hold_of(interposed, tmp_path, source):
    library = tmp_path / "site-packages" / "library.py"
    library.parent.mkdir()
    library.write_text(source)
    at_first = []

    def before():
        sys.path.append(str(library.parent))
        at_first.extend(importlib.import_module("library").Log.held)

    def work(recorder):
        return sys.modules["library"].Log.held[0] is not at_first[0]

    assert interposed(work, before)
