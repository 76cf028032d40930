import os
import subprocess
import sys

import pytest

from tests.engine.samples import MY_STORES
from tests.hunting import bound


@pytest.fixture(scope="session")
def fs():
    return bound("fs")


class Command:
    """`sessioncheck`, in a folder that holds `my.py`, with a temporary folder of its own."""

    def __init__(self, folder):
        self.folder = folder / "project"
        self.scratch = folder / "tmp"
        self.folder.mkdir()
        self.scratch.mkdir()
        (self.folder / "my.py").write_text(MY_STORES)

    def start(self, line, python=(), **options):
        arguments = line.split() if isinstance(line, str) else line
        return subprocess.Popen(
            [sys.executable, *python, "-m", "sessioncheck", *arguments],
            cwd=self.folder,
            env=os.environ | {"TMPDIR": str(self.scratch)},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            **options,
        )

    def finish(self, process):
        out, err = process.communicate(timeout=120)
        assert "Traceback" not in err, err
        assert not list(self.scratch.iterdir()), "scratch files were left"
        return subprocess.CompletedProcess(process.args, process.returncode, out, err)

    def __call__(self, line, python=()):
        return self.finish(self.start(line, python))


@pytest.fixture
def command(tmp_path):
    return Command(tmp_path)
