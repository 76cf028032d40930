"""The examples of docs/your-contract.md, run as a reader would run them."""

import json
import os
import shlex
import subprocess
import sys

import pytest

from tests.manual.pages import ROOT, blocks

STORE, BOUND, MORE, DECLARED, WITHOUT_KEY = blocks("docs/your-contract.md", "python")
INBOX = """
class Inbox:
    def __init__(self, directory):
        self.notes = {}

    def send(self, agent, note):
        self.notes.setdefault(agent, []).append(note)

    def peek_all(self, agent):
        return list(self.notes.get(agent, []))

    def take(self, agent):
        return self.notes.get(agent, []).pop(0)

    def count_all(self):
        return sum(map(len, self.notes.values()))


class Stack(Inbox):
    def take(self, agent):
        return self.notes.get(agent, []).pop()
"""
QUICK = "--time 0 --jobs 1 --seed 0"


@pytest.fixture
def folder(tmp_path):
    binding, suite = BOUND.rstrip().rsplit("\n", 1)
    (tmp_path / "chat_history.py").write_text(STORE)
    (tmp_path / "test_chat.py").write_text(f"{binding}\n{MORE}\n{suite}\n")
    (tmp_path / "inbox.py").write_text(f"{DECLARED}\n\n{WITHOUT_KEY}")
    (tmp_path / "my_inbox.py").write_text(INBOX)
    return tmp_path


def run(folder, command):
    words = [sys.executable, "-m", *shlex.split(command)]
    ran = subprocess.run(words, cwd=folder, capture_output=True, text=True, check=False)
    return ran.returncode, ran.stdout + ran.stderr


def test_the_examples_are_short():
    assert len(list(filter(None, BOUND.splitlines()))) <= 10
    assert len(DECLARED.splitlines()) <= 30


@pytest.mark.long
def test_the_chat_history_passes_under_pytest(folder):
    status, output = run(folder, "pytest -q --sessioncheck-time=0")
    assert status == 0, output
    assert "Skipped pop: no method of the store is bound to it" in output


@pytest.mark.parametrize(
    ("right", "wrong", "broken"),
    [
        pytest.param("ORDER BY rowid", "ORDER BY content", "add-get", marks=pytest.mark.long),
        pytest.param("count(*)", "count(DISTINCT content)", "count", marks=pytest.mark.long),
        ("DELETE FROM messages", "UPDATE messages SET chat = NULL", "no-orphans"),
    ],
)
def test_a_bug_in_it_is_named_and_its_script_shows_it(folder, right, wrong, broken):
    (folder / "chat_history.py").write_text(STORE.replace(right, wrong))
    command = "sessioncheck check chat_history.py:ChatHistory --contract test_chat.py:chat"
    status, output = run(folder, f"{command} {QUICK} --checks sequential --exitfirst")
    assert (status, f"FAILED {broken} " in output) == (1, True), output
    [script] = folder.glob("counterexamples/*.py")
    assert "sessioncheck" not in script.read_text()
    ran = subprocess.run([sys.executable, script], cwd=folder, capture_output=True, check=False)
    assert b"AssertionError" in ran.stderr
    (folder / "chat_history.py").write_text(STORE)
    assert subprocess.run([sys.executable, script], cwd=folder, check=False).returncode == 0


def test_a_declared_contract_finds_a_bug_and_its_trace_replays(folder):
    command = "sessioncheck check my_inbox.py:Stack --contract inbox.py:inbox --volatile"
    status, output = run(folder, f"{command} {QUICK} --checks sequential --exitfirst")
    assert (status, "FAILED fifo " in output) == (1, True), output
    [trace] = folder.glob("counterexamples/*.jsonl")
    assert json.loads(trace.read_text().splitlines()[0])["origin"] == "inbox.py:inbox"
    [printed] = [line for line in output.splitlines() if "sessioncheck replay" in line]
    assert run(folder, printed)[0] == 1
    assert run(folder, f"sessioncheck replay {trace} --target my_inbox.py:Inbox --volatile")[0] == 0

    # The suite of another contract leaves that trace alone.
    assert "test_saved" not in run(folder, "pytest --collect-only -q test_chat.py")[1]


def test_a_trace_cannot_have_a_file_from_elsewhere_imported(folder):
    elsewhere = folder / "project"
    elsewhere.mkdir()
    header = {"sessioncheck": 1, "contract": "inbox", "origin": "../inbox.py:inbox"}
    step = {"op": "peek_all", "agent": "a"}
    (elsewhere / "t.jsonl").write_text(f"{json.dumps(header)}\n{json.dumps(step)}\n")
    command = "sessioncheck replay t.jsonl --target ../my_inbox.py:Inbox --volatile"
    status, output = run(elsewhere, command)
    assert (status, "name that with --contract ../inbox.py:inbox" in output) == (2, True), output
    assert run(elsewhere, f"{command} --contract ../inbox.py:inbox")[0] == 0


@pytest.mark.long
def test_the_types_check(folder, monkeypatch):
    pytest.importorskip("mypy")
    (folder / "wrong.py").write_text("from sessioncheck.spec import Method\nMethod('a', 1)\n")
    monkeypatch.setenv(
        "MYPYPATH", os.pathsep.join(str(ROOT / d) for d in ("model", "impl", "properties"))
    )
    status, output = run(folder, "mypy --check-untyped-defs test_chat.py inbox.py wrong.py")
    errors = [line.partition(":")[0] for line in output.splitlines() if ": error:" in line]
    assert (status, errors) == (1, ["wrong.py"]), output
