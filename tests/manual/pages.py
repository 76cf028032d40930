import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]


def blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S)


def without_times(text):
    return re.sub(r" +\d+\.\d s ", " TIME ", text)


def without_progress(text):
    """A run that takes long, as on a slow machine, says so, and how far it has come."""
    return re.sub(r"(?m)^(\d+% of the minimum:|The minimum always runs whole:) .*\n", "", text)


def assert_runs_as_shown(session, tmp_path):
    """A `console` block: a command that fails, and its output with `...` for what is left out."""
    command, _, shown = session.partition("\n")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    arguments = shlex.split(command.removeprefix("$ sessioncheck "))
    ran = subprocess.run(
        [sys.executable, "-m", "sessioncheck", *arguments],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (ran.returncode, without_progress(ran.stderr)) == (1, ""), ran.stdout + ran.stderr
    for part in re.split(r"(?m)^\.\.\.\n", without_times(shown)):
        assert part in without_times(without_progress(ran.stdout))
