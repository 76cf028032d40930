"""The contract `agent` as a user meets it: on the command line, in reports and under pytest."""

import contextlib
import json
import shlex
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from sessioncheck import contracts
from sessioncheck.core.errors import CannotCheck
from sessioncheck.targets import model_address
from sessioncheck.targets.loading import load
from sessioncheck.world.processes import Child
from tests.agents import little

LITTLE = Path(little.__file__)


def command(folder, *arguments):
    line = [sys.executable, "-m", "sessioncheck", *arguments]
    return subprocess.run(line, cwd=folder, capture_output=True, text=True, timeout=120)


def check(folder, agent, *options):
    fixed = ["--contract", "agent", "--tools", "pay", "--time", "0", "--jobs", "1", "--seed", "1"]
    return command(folder, "check", f"{LITTLE}:{agent}", *fixed, *options)


def test_a_failure_is_told_in_the_users_words_and_replays(tmp_path):
    ran = check(tmp_path, "DrawsItsKeys", "--checks", "crash", "-x")
    assert ran.returncode == 1
    assert (
        '1. send(session=1, message=2, calls=[["pay"]])  <- killed just after effect 1'
        in ran.stdout
    )
    assert "step 1 died in `pay`, little.py:" in ran.stdout
    assert ran.stdout.count('ran the effect "arg2n1zq", with key') == 2
    assert "Skipped the tool ship: the agent offers it" in ran.stdout
    [replay] = [line for line in ran.stdout.splitlines() if "sessioncheck replay" in line]
    _, _, trace, *options = shlex.split(replay)
    assert options == ["--target", f"{LITTLE}:DrawsItsKeys", "--tools", "pay"]
    assert command(tmp_path, "replay", trace, *options[:2]).returncode == 1
    assert command(tmp_path, "replay", trace, "--target", f"{LITTLE}:Agent").returncode == 0


def test_reports_show_both_conversations(tmp_path):
    ran = check(tmp_path, "GreetsOnlyAtFirst", "--checks", "sequential", "-x", "--report", "r.html")
    assert any(line.split() == ["system:", "Be", "kind.", "<"] for line in ran.stdout.splitlines())
    page = (tmp_path / "r.html").read_text()
    assert "In an unbroken run" in page
    assert "In this run" in page


def test_a_waiver_allows_a_finding(tmp_path):
    (tmp_path / "w.json").write_text(
        json.dumps([{"property": "workers-agree", "reason": "sticky"}])
    )
    ran = check(tmp_path, "Caches", "--checks", "sequential", "--allow", "w.json")
    assert (ran.returncode, "Allowed workers-agree" in ran.stdout) == (0, True)


def test_a_client_that_is_made_at_import_time_reaches_the_model(tmp_path):
    steps = [{"sessioncheck": 1, "contract": "agent"}, {"op": "send", "session": 1, "message": 1}]
    (tmp_path / "t.jsonl").write_text("\n".join(map(json.dumps, steps)))
    ran = command(tmp_path, "replay", "t.jsonl", "--target", f"{LITTLE}:ReadsItsVariable")
    assert (ran.returncode, ran.stderr) == (0, "")


def test_a_suite_checks_an_agent(pytester, monkeypatch):
    monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")  # the frameworks' own take seconds
    monkeypatch.setenv("PYTEST_PLUGINS", "sessioncheck.front.plugin")
    pytester.makepyfile(
        test_it=f"""
        import sessioncheck

        TestIt = sessioncheck.suite(
            "{LITTLE}:SharesOneFile", contract="agent", tools=["pay"], checks="sequential",
            time=0, exitfirst=True,
        )
        """
    )
    result = pytester.runpytest_subprocess()
    result.assert_outcomes(failed=1)
    result.stdout.fnmatch_lines(["*FAILED sessions-are-apart*"])
    result = pytester.runpytest_subprocess("-k", "saved")
    result.assert_outcomes(failed=1)


def raising(directory, session_id):
    raise KeyError("no settings")


def silent(directory, session_id, model_url, effect):
    agent = little.Agent(directory, session_id, model_url, effect)
    return lambda text: agent.send(text) and None


@pytest.mark.parametrize(
    ("factory", "tools", "cause"),
    [
        (little.Agent, "refund", "offers the model no tool 'refund': it offers pay, ship"),
        (little.Agent, "pay now", "is not the name of a tool"),
        (lambda directory, session_id: object(), (), r"object has no send\(\)"),
        (lambda directory: None, (), r"cannot be called as factory\(directory, session_id\)"),
        (lambda directory, session_id: str.upper, (), "sent the scripted model no request"),
        (raising, (), "no request: it raised KeyError: 'no settings'"),
        (silent, (), "gave None: it must give the reply's text"),
    ],
)
def test_bad_input_is_told_with_its_cause(factory, tools, cause):
    with pytest.raises(CannotCheck, match=cause):
        contracts.examine(contracts.find("agent"), load(factory, tools=tools), 5)


def test_a_store_takes_no_tools():
    with pytest.raises(CannotCheck, match="give --contract agent"):
        contracts.examine(contracts.find("segments"), load("fs", tools="pay"), 5)


def test_an_agent_is_kept_to_loopback():
    """On stand-ins for the calls that would leave the process."""

    def serve(pipe):
        passed, refused = [], []
        socket.getaddrinfo = lambda host, port: passed.append(host)
        socket.socket.connect = lambda self, address: passed.append(address[0])
        model_address.confine("http://127.0.0.1:1", refused.append)
        for host in ("localhost", "127.0.0.1", "provider.invalid"):
            with contextlib.suppress(PermissionError):
                socket.getaddrinfo(host, 443)
            with contextlib.suppress(PermissionError), socket.socket() as connection:
                connection.connect((host, 443))
        pipe.send((passed, refused))

    child = Child(serve)
    passed, refused = child.pipe.recv()
    child.stop()
    assert passed == ["localhost", "localhost", "127.0.0.1", "127.0.0.1"]
    assert refused == ["provider.invalid"] * 2
