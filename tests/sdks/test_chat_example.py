"""The manual's chat store on SQLAlchemy, which this environment has."""

import subprocess
import sys

import pytest

from tests.manual.pages import ROOT


@pytest.mark.parametrize(
    "target",
    [
        "chats.py:on_sqlite --checks sequential",
        pytest.param("chats.py:on_sqlite", marks=pytest.mark.long),
        pytest.param("chats.py:on_postgres --server postgres", marks=pytest.mark.long),
    ],
)
def test_it_passes(target, tmp_path):
    command = f"check {target} --contract binding.py:chats --time 0 --seed 0 --level implied"
    ran = subprocess.run(
        [sys.executable, "-m", "sessioncheck", *command.split(), "--save", tmp_path],
        cwd=ROOT / "examples" / "chat_store",
        capture_output=True,
        text=True,
        check=False,
    )
    assert ran.returncode == 0, ran.stdout + ran.stderr
