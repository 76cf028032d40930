"""`--server` and `--cleanup` as a user meets them, and the manual's recipes."""

import json
import subprocess
import sys

import psutil
import psycopg
import pytest
import redis

from sessioncheck.core.errors import CannotCheck
from sessioncheck.engine.worker import Worker
from sessioncheck.targets.loading import load, on_server
from sessioncheck.world import relay, servers
from tests.engine.conftest import Command
from tests.engine.samples import GET, add, trace_text
from tests.hunting import at_minimums, bound, report_on, verdicts
from tests.manual.pages import ROOT, blocks
from tests.servers.redis_stores import ListSession

STORES = f"""
import sys
sys.path.append({str(ROOT)!r})
from tests.servers.redis_stores import *

class Indiscreet(ListSession):
    async def pop_item(self):
        raise RuntimeError(f"lost {{self.url}}, whose password is {{self.url.split(':')[2][:9]}}")

def without_url(directory, session_id): ...
"""
OPENAI = "--contract openai --time 0 --jobs 1 --seed 1 -x"


@pytest.fixture
def command(tmp_path, server_of):
    server_of("redis")  # which skips the test if there is none
    command = Command(tmp_path)
    (command.folder / "stores.py").write_text(STORES)
    return command


def test_a_throwaway_server_is_started_and_removed_and_a_replay_starts_its_own(command):
    line = f"check stores.py:FreshReceiptOnRetry --server redis --checks network {OPENAI}"
    found = command(f"{line} --report r.html")
    assert found.returncode == 1
    assert "<- request 1: lost-reply" in found.stdout and "--server redis" in found.stdout
    assert "the server got it" in (command.folder / "r.html").read_text()
    assert command("replay counterexamples --target stores.py:FreshReceiptOnRetry").returncode == 1
    folders = [p.info["cwd"] or "" for p in psutil.process_iter(["cwd"])]
    assert not [folder for folder in folders if folder.startswith(str(command.scratch))]


def test_no_password_is_shown_or_saved(command, start_redis):
    with start_redis("--requirepass", "sw0rdfish") as port:
        url = f"redis://:sw0rdfish@127.0.0.1:{port}/0"
        line = f"check stores.py:Indiscreet --server {url} --checks exhaustive {OPENAI}"
        found = command(f"{line} --report r.json")
        [script] = command.folder.glob("counterexamples/*.py")
        ran = subprocess.run([sys.executable, script, url], cwd=command.folder, capture_output=True)
    assert found.returncode == 1 and b"RuntimeError: lost" in ran.stderr
    files = [command.folder / "r.json", *command.folder.glob("counterexamples/*.*")]
    assert "sw0rdfish" not in "".join([found.stdout, *(file.read_text() for file in files)])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("stores.py:ListSession --server redis://127.0.0.1:{port}", "cannot reach the server"),
        ("stores.py:ListSession --server mysql", "neither redis, postgres nor a URL"),
        ("stores.py:ListSession", "give --server"),
        ("stores.py:without_url --server redis", "factory(directory, session_id, url)"),
        ("stores.py:ListSession --promises speed", "unknown promise 'speed'"),
        ("stores.py:ListSession --cleanup stores.py:gone", "nothing named 'gone'"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(command, closed_port, line, cause):
    result = command(f"check {line.format(port=closed_port)} {OPENAI}")
    assert (result.returncode, result.stdout) == (2, "")
    assert cause in result.stderr and len(result.stderr.splitlines()) == 1


def test_a_missing_program_is_named(monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(CannotCheck, match="apt install redis-server"), servers.running("redis"):
        pass


def test_a_store_that_goes_round_the_relay_is_skipped(server_of):
    server = server_of("redis")

    def direct(directory, session_id, url):
        return ListSession(directory, session_id, server.url)

    report = at_minimums(on_server(load(direct), server), "openai", only="network")
    assert verdicts(report) == {"network": "skipped"}
    assert "went round the relay" in report.checks[0].reason


@pytest.mark.parametrize("is_named", [True, False], ids=["with --server", "without"])
def test_a_server_that_is_down_or_goes_away_is_no_finding(start_redis, is_named):
    with start_redis() as port:
        url = f"redis://127.0.0.1:{port}/0"
        target = load(
            lambda directory, session_id, url=url: ListSession(directory, session_id, url)
        )
        target = on_server(target, servers.Server(url)) if is_named else target
        contract = bound(target, "openai")
    with pytest.raises(CannotCheck, match=r"cannot reach|no longer"):
        report_on(contract, [[add("a"), GET]])
    with pytest.raises(CannotCheck, match=r"cannot (reach|connect)"):
        bound(target, "openai")


def test_cleanup_is_called_once_for_each_case_even_one_that_hangs(server_of, tmp_path):
    class Hangs(ListSession):
        async def pop_item(self):
            await self.client.blpop("nothing")

    def cleanup(directory, url):
        with (tmp_path / "cleaned").open("a") as log:
            print(directory.name, url, file=log)

    server = server_of("redis")
    contract = bound(on_server(load(Hangs, cleanup=cleanup), server), "openai")
    (tmp_path / "cleaned").unlink()
    with Worker(contract, 60) as worker:
        worker.run([add("a"), {"op": "reopen"}, GET])
        assert worker.run([{"op": "pop_item", "session": "s1"}], timeout=1).lost_worker
    calls = [line.split() for line in (tmp_path / "cleaned").read_text().splitlines()]
    assert len({name for name, _ in calls}) == len(calls) == 2
    assert {url for _, url in calls} == {server.url}


def test_a_driver_gets_the_url(command):
    fault = {"call": "request", "nth": 1, "error": "lost-reply"}
    header = {"sessioncheck": 1, "contract": "openai", "server": "redis"}
    steps = [add("a"), add("b") | {"fault": fault}, GET]
    (command.folder / "t.jsonl").write_text(trace_text(steps, header))
    driver = "exec:sessioncheck serve stores.py:FreshReceiptOnRetry"
    assert command(["replay", "t.jsonl", "--target", driver]).returncode == 1


@pytest.mark.parametrize(
    ("request_", "name"),
    [
        (b"*1\r\n$5\r\nMULTI\r\n*2\r\n$4\r\nRPOP\r\n$1\r\nk\r\n", "MULTI RPOP"),
        (b"Q\0\0\0\x41commit\0", "COMMIT"),
        (b"P\0\0\0\x30name\0INSERT INTO items", "INSERT"),
        (b"PUT /items HTTP/1.1\r\n", "PUT"),
        (b"\x17\x03\x03 encrypted", ""),
    ],
)
def test_a_command_is_named_where_it_can_be_read(request_, name):
    assert relay.command_in(request_) == name


@pytest.mark.parametrize("kind", ["postgres", "redis"])
def test_the_recipe_passes_and_cleans_up(kind, server_of, pytester):
    [recipe] = [
        block for block in blocks("docs/servers.md", "python") if f'server="{kind}"' in block
    ]
    server = server_of(kind)
    fixture = f"import pytest\n@pytest.fixture\ndef my_url(): return {server.url!r}\n"
    suite = recipe.replace(f'server="{kind}"', 'server=my_url, checks="network", report="r.json"')
    pytester.makepyfile(test_recipe=fixture + suite)
    before = stored(kind, server.url)
    pytester.runpytest_subprocess("--sessioncheck-time=0").assert_outcomes(passed=1)
    assert json.loads((pytester.path / "r.json").read_text())["violations"] == []
    assert stored(kind, server.url) <= before


def stored(kind, url):
    if kind == "redis":
        with redis.Redis.from_url(url) as client:
            return set(client.keys())
    with psycopg.connect(url) as db:
        return set(db.execute("SELECT tablename FROM pg_tables"))
