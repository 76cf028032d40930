"""A write that syncs itself makes only its own bytes last."""

import os
import sys

import pytest

from sessioncheck.world.crashes import after_power_cut
from tests.disk.test_tracer import traced

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="tracing needs Linux")


def by_option(fd):
    os.pwritev(fd, [b"B"], 1, os.RWF_DSYNC)


def appending(fd):
    os.pwritev(fd, [b"B"], 0, os.RWF_SYNC | os.RWF_APPEND)


def by_descriptor(fd):
    os.pwrite(os.open("log", os.O_WRONLY | os.O_DSYNC), b"B", 1)


def over_the_other(fd):
    os.pwritev(fd, [b"AB"], 0, os.RWF_DSYNC)


@pytest.mark.parametrize(
    ("write", "possible"),
    [
        *((write, {b"AB", b"\0B"}) for write in (by_option, appending, by_descriptor)),
        (over_the_other, {b"AB"}),
    ],
)
def test_an_earlier_write_can_still_be_lost(write, possible, tmp_path):
    (tmp_path / "log").write_bytes(b"longer than what follows")

    def work(recorder):
        fd = os.open("log", os.O_WRONLY | os.O_TRUNC)
        os.write(fd, b"A")
        write(fd)
        return recorder.so_far().changes

    changes = traced(work, tmp_path)
    assert {dict(tree)["log"] for _, tree in after_power_cut(changes, len(changes))} == possible
