"""No password reaches the terminal or a file, and a URL can come from the environment."""

import pickle
import shlex
import subprocess
import sys

import pytest

from sessioncheck.core import errors
from sessioncheck.core.errors import CannotCheck, describe, without_passwords
from sessioncheck.targets.loading import load
from sessioncheck.world import servers
from tests.engine.conftest import Command
from tests.manual.pages import ROOT

STORES = f"""
import sys
sys.path.append({str(ROOT)!r})
from tests.servers.redis_stores import ListSession

class Raises(ListSession):
    async def pop_item(self):
        raise RuntimeError(f"lost {{self.url}}, whose password is {{self.url.split('=')[-1]}}")

class Answers(ListSession):
    async def pop_item(self):
        return {{"role": "user", "content": self.url}}
"""


@pytest.fixture(autouse=True)
def no_secrets(monkeypatch):
    monkeypatch.setattr(errors, "_secrets", [])


@pytest.mark.parametrize(
    ("url", "name"),
    [
        ("postgresql://u:hun#ter2@h/d", "postgresql://u@h/d"),
        ("postgresql://h/d?password=hun%20ter2&a=b", "postgresql://h/d?a=b"),
        ("postgresql://h/d?ssl%70assword=hunter2", "postgresql://h/d"),
        ("host=h password = 'hun \\' ter2' sslpassword=hun&ter2 port=1", "host=h port=1"),
        ("rediss://h?ssl_password=hun+ter2", "rediss://h"),
        ("https://hunter2@h/?api_key=hunter2", "https://h/"),
    ],
)
def test_a_password_is_known_in_each_place_and_spelling(url, name):
    pickled = pickle.dumps(servers.Server(url))
    errors._secrets.clear()  # as in a clean interpreter
    server = pickle.loads(pickled)
    assert server.name == name
    for text in (url, server.url_through([1]), repr(server)):
        assert "hun" not in errors.masked(text) and "ter2" not in errors.masked(text)


def test_a_message_is_masked_before_it_is_shortened():
    servers.Server("host=h password='hunter2  hunter2'")
    for length in range(480, 505):
        assert "hun" not in describe(OSError("x" * length + "hunter2  hunter2" + "x" * 999))


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("x://h?sslpassword=a&b=c", "x://h?sslpassword=***&b=c"),
        ("'host=h password=a&b' failed", "'host=h password=***' failed"),
        ("password = 'a \\' b' port=1", "password = *** port=1"),
        ("{'password': 'a b', 'port': 1}", "{'password': ***, 'port': 1}"),
        ("PGPASSWORD=a run --password b", "PGPASSWORD=*** run --password ***"),
        ("x://me@corp:a#b@h", "x://h"),
        ("password authentication failed", "password authentication failed"),
    ],
)
def test_an_unknown_one_is_told_by_its_place(text, shown):
    assert without_passwords(text) == without_passwords(shown) == shown


def test_the_name_of_a_driver_has_none():
    assert "ter2" not in load("exec:" + shlex.join(["sh", "host=h password='hun ter2'"])).name


@pytest.mark.parametrize(
    ("named", "cause"),
    [("env:UNSET_URL", "UNSET_URL must hold"), ("env:host=h password=hunter2", "with no \\$")],
)
def test_a_variable_that_gives_no_url(named, cause):
    with pytest.raises(CannotCheck, match=cause) as raised, servers.running(named):
        pass
    assert "hunter2" not in str(raised.value)


@pytest.fixture
def command(tmp_path, start_redis, monkeypatch):
    with start_redis("--requirepass", "hunter2") as port:
        monkeypatch.setenv("MY_URL", f"redis://127.0.0.1:{port}/0?password=hunter2")
        command = Command(tmp_path)
        (command.folder / "stores.py").write_text(STORES)
        yield command


def written(folder):
    files = [*folder.glob("r.*"), *folder.glob("counterexamples/*.*")]
    return "".join(file.read_text() for file in files)


def test_a_run_its_replay_and_its_script_take_the_url_from_the_environment(command):
    options = "--contract openai --time 0 --seed 1 --jobs 1 -x --checks exhaustive --report r.json"
    found = command(f"check stores.py:Raises --server env:MY_URL {options}")
    lines = [line.split() for line in found.stdout.splitlines() if "counterexamples/" in line]
    replay, script = lines[:2]
    assert replay[-2:] == ["--server", "env:MY_URL"] and len(script) == 2
    replayed = command([*replay[1:], "--target", "stores.py:Answers", "--report", "r.html"])
    ran = subprocess.run([sys.executable, script[1]], cwd=command.folder, capture_output=True)
    assert (found.returncode, replayed.returncode) == (1, 1) and b"Error: lost" in ran.stderr
    shown = found.stdout + found.stderr + replayed.stdout + written(command.folder)
    assert "password=***" in shown and "hunter2" not in shown


def test_a_suite_does_so_too(command, pytester):
    options = 'contract="openai", checks="exhaustive", time=0, exitfirst=True, report="r.json"'
    suite = f'TestIt = sessioncheck.suite(Answers, server="env:MY_URL", {options})'
    pytester.makepyfile(test_it=f"{STORES}\nimport sessioncheck\n{suite}")
    result = pytester.runpytest_subprocess("--junitxml=r.xml", "--showlocals")
    result.assert_outcomes(failed=1)
    shown = result.stdout.str() + written(pytester.path)
    assert "password=***" in shown and "hunter2" not in shown


def test_so_does_the_built_in_target(command):
    assert load("env:MY_URL").name == "env:MY_URL"
