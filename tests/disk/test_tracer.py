"""What the tracer records and fails, in real processes."""

import errno
import os
import pwd
import shlex
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from sessioncheck.world import disk
from sessioncheck.world.processes import Child
from sessioncheck.world.syscalls import linux, tracing

ROOT = Path(__file__).resolve().parents[2]
pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")


def traced(work, directory):
    """What `work(recorder)` returns in a traced process, whose folder is the directory."""

    def serve(pipe):
        os.chdir(directory)
        tracing.start(str(directory))
        pipe.send(work(tracing.TracedRecorder(str(directory), "/proc")))

    child = Child(serve, own_group=True)
    try:
        return child.pipe.recv()
    finally:
        child.stop()


def every_kind_of_call():
    os.mkdir("folder")
    folder = os.open("folder", os.O_RDONLY)
    first = os.open("first", os.O_CREAT | os.O_RDWR, dir_fd=folder)
    os.writev(first, [b"ab", b"", b"cd"])
    os.pwrite(first, b"far", 10)
    os.pwritev(first, [b"X", b"Y"], 1)
    os.ftruncate(first, 12)
    second = os.open("second", os.O_CREAT | os.O_WRONLY)
    os.sendfile(second, first, 0, 3)
    if hasattr(os, "copy_file_range"):  # which depends on how Python was built
        os.copy_file_range(first, second, 2, 10, 5)
    else:
        os.pwrite(second, b"fa", 5)
    os.posix_fallocate(second, 0, 9)
    os.link("second", "third", dst_dir_fd=folder)
    os.rename("second", "folder/../fourth")
    os.unlink("first", dir_fd=folder)
    subprocess.run("echo one > child; echo two >> child; cp child copy", shell=True, check=True)


def test_the_recording_replays_to_the_real_directory(tmp_path):
    def work(recorder):
        every_kind_of_call()
        return disk.build(recorder.so_far().changes), recorder.unaccounted()

    tree, unaccounted = traced(work, tmp_path)
    second = b"aXY\0\0fa\0\0"
    assert unaccounted is None
    assert dict(tree) == {"folder": None, "folder/third": second, "fourth": second} | dict.fromkeys(
        ["child", "copy"], b"one\ntwo\n"
    )


def test_threads_that_append_at_once_are_recorded_in_the_order_that_the_file_has(tmp_path):
    def append(letter):
        with open("log", "ab", buffering=0) as file:
            for _ in range(100):
                file.write(letter * 7)

    def work(recorder):
        threads = [threading.Thread(target=append, args=[x]) for x in (b"a", b"b", b"c")]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        return recorder.unaccounted()

    assert traced(work, tmp_path) is None
    assert (tmp_path / "log").stat().st_size == 2100


def test_a_write_through_memory_is_not_accounted_for(tmp_path):
    def work(recorder):
        import mmap

        with open("mapped", "w+b") as file:
            file.truncate(10)
            mmap.mmap(file.fileno(), 10)[0] = 1
        return recorder.unaccounted()

    assert traced(work, tmp_path) == "mapped"


@pytest.mark.parametrize(
    ("error", "results", "content"),
    [
        ("EIO", [4, -errno.EIO, 4], b"abcdijkl"),
        ("ENOSPC", [4, -errno.ENOSPC, -errno.ENOSPC], b"abcd"),
        ("short", [4, 2, 4], b"abcdefijkl"),
        ("short+ENOSPC", [4, 2, -errno.ENOSPC], b"abcdef"),
    ],
)
@pytest.mark.parametrize("write", [os.write, lambda fd, data: os.writev(fd, [b"", data])])
def test_a_fault_strikes_the_call_that_it_names(tmp_path, write, error, results, content):
    def attempt(fd, data):
        try:
            return write(fd, data)
        except OSError as failure:
            return -failure.errno

    def work(recorder):
        fd = os.open("file", os.O_CREAT | os.O_WRONLY)
        with tracing.applied({"call": "sys.write", "nth": 2, "error": error}, None) as tampering:
            got = [attempt(fd, data) for data in (b"abcd", b"efgh", b"ijkl")]
        return got, tampering.fired, recorder.unaccounted()

    assert traced(work, tmp_path) == (results, True, None)
    assert (tmp_path / "file").read_bytes() == content


def test_it_works_for_an_ordinary_user():
    """Root gives up its rights in a fork, since that user may not be able to read this Python."""
    from sessioncheck.targets.loading import load
    from tests.broken.disk.databases import RemovesTheJournal
    from tests.disk.test_sqlite import broken_by_crashes

    def serve(pipe):
        expected = broken_by_crashes(load(RemovesTheJournal))  # which also imports all it needs
        if os.getuid() == 0:
            os.setgroups([])
            os.setgid(pwd.getpwnam("nobody").pw_gid)
            os.setuid(pwd.getpwnam("nobody").pw_uid)
            linux._libc().prctl(4, 1, 0, 0, 0)  # dumpable, as a process of that user's own is
        pipe.send((os.getuid(), expected, broken_by_crashes(load(RemovesTheJournal))))

    child = Child(serve, own_group=True)
    try:
        user, expected, found = child.pipe.recv()
    finally:
        child.stop()
    assert user != 0
    assert found == expected and ("survives-kill", "damaged") in found


def check_without_ptrace(*arguments):
    """Runs the command where ptrace fails: a filter hands that call to a tracer, and has none."""
    number = 101 if linux.processor().name == "x86_64" else 117
    command = [sys.executable, "-m", "sessioncheck", "check", *arguments, "--time", "0"]
    return subprocess.run(
        [*command, "--jobs", "1", "--seed", "1"],
        cwd=ROOT,
        preexec_fn=lambda: linux.stop_at([number]),
        env=os.environ | {"COLUMNS": "200"},
        capture_output=True,
        text=True,
        check=False,
    )


def test_where_tracing_is_refused_only_kills_between_calls_are_left():
    run = check_without_ptrace("sqlite", "--checks", "faults,crash")
    assert run.stdout.count("cannot be traced: ptrace is refused here") == 1
    assert "real kills; power cuts need" in run.stdout
    assert run.returncode == 0


def wrapped(how):
    return f"exec:{shlex.join([sys.executable, 'tests/disk/wrapper.py', how])}"


def test_an_untraced_driver_keeps_its_limits_and_kills_even_as_the_child_of_a_thread():
    run = check_without_ptrace(
        wrapped("thread"), "--contract", "openai", "--checks", "faults,crash"
    )
    assert run.returncode == 0, run.stdout
    assert "real kills; power cuts need" in run.stdout


def test_a_limit_that_reaches_no_process_is_no_pass():
    run = check_without_ptrace(wrapped("orphan"), "--contract", "openai", "--checks", "faults")
    assert "no fault reached a call of the store" in run.stdout
    assert run.returncode == 2
