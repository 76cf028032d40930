"""A throwaway server: which copy starts, how it sorts, and how it refuses writes."""

import os
import shutil

import psycopg
import pytest
import redis

from sessioncheck.core.errors import CannotCheck
from sessioncheck.world import installed, servers
from sessioncheck.world.processes import Child


def test_postgres_sorts_as_people_do(server_of):
    with psycopg.connect(server_of("postgres").url) as db:
        rows = db.execute("SELECT unnest(ARRAY['b', 'B', 'a', 'é', 'f']) ORDER BY 1")
        assert "".join(letter for (letter,) in rows) == "abBéf"


def test_postgres_says_so_if_it_has_no_collation(server_of, monkeypatch):
    server_of("postgres")
    monkeypatch.setattr(installed, "collations", lambda: [["--no-such-option"]])
    with pytest.warns(UserWarning, match="sorts by code point"), servers.running("postgres"):
        pass


@pytest.mark.parametrize(("kind", "program"), [("redis", "redis-server"), ("postgres", "initdb")])
def test_the_next_copy_is_tried(kind, program, server_of, tmp_path, monkeypatch):
    server_of(kind)
    broken = tmp_path / program
    broken.write_text("#!/bin/sh\necho a library is missing >&2; exit 1\n")
    broken.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    assert shutil.which(program) == str(broken)
    with servers.running(kind) as server:
        assert server.check() and server.throwaway.program.parent != tmp_path


def test_each_copy_that_will_not_start_is_named(tmp_path, monkeypatch):
    for program in ("redis-server", "valkey-server"):
        (tmp_path / program).write_text("#!/bin/sh\necho too old >&2\n")
        (tmp_path / program).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    both = r"redis-server would not start: too old; .*valkey-server would not"
    with pytest.raises(CannotCheck, match=both), servers.running("redis"):
        pass


@pytest.mark.parametrize(
    ("how", "error"), [("read-only", redis.ReadOnlyError), ("full", redis.OutOfMemoryError)]
)
def test_redis_refuses_writes_and_answers_reads(how, error, server_of):
    server = server_of("redis")
    with redis.Redis.from_url(server.url, single_connection_client=True) as client:
        connection = client.client_id()
        for count in range(1, 21):
            assert client.rpush(how, "x") == count
            with server.throwaway.refusing(how):
                with pytest.raises(error):
                    client.rpush(how, "refused")
                with pytest.raises(error):
                    client.eval("redis.call('RPUSH', KEYS[1], 'refused')", 1, how)
                assert client.lrange(how, 0, -1) == [b"x"] * count
        assert client.client_id() == connection and client.delete(how)


def test_postgres_refuses_writes_and_answers_reads(server_of):
    server = server_of("postgres")
    with (
        psycopg.connect(server.url, autocommit=True) as first,
        psycopg.connect(server.url, autocommit=True) as second,
    ):
        first.execute("CREATE TABLE refusing (n int)")
        for count in range(1, 21):
            first.execute("INSERT INTO refusing VALUES (%s)", [count])
            with server.throwaway.refusing("read-only"):
                for db in (first, second):
                    with pytest.raises(psycopg.errors.ReadOnlySqlTransaction):
                        db.execute("INSERT INTO refusing VALUES (%s)", [0])
                    assert db.execute("SELECT count(*) FROM refusing").fetchone() == (count,)
        second.execute("DROP TABLE refusing")


def can_write(server):
    if server.throwaway.kind == "postgres":
        with psycopg.connect(server.url) as db:
            return db.execute("SHOW transaction_read_only").fetchone() == ("off",)
    with redis.Redis.from_url(server.url) as client:
        return client.info()["role"] == "master"


@pytest.mark.parametrize("kind", ["redis", "postgres"])
def test_the_refusal_of_a_worker_that_is_killed_can_be_ended(kind, server_of):
    server = server_of(kind)
    throwaway = server.throwaway

    def refuse(pipe):
        with throwaway.refusing("read-only"):
            pipe.send("refusing")
            pipe.recv()

    for end in (throwaway.accept_writes, lambda: (throwaway.stop(), throwaway.start())):
        worker = Child(refuse)
        worker.pipe.recv()
        worker.stop()
        assert not can_write(server)
        end()
        assert can_write(server)
