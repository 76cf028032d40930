"""Server URLs are read as their clients read them, and lead through the relay."""

import contextlib
import os

import psycopg
import pytest
import redis

from sessioncheck.core.errors import CannotCheck
from sessioncheck.world import relay, servers, throwaway

PASSWORD = "p#a?s:s'w\\d"


@pytest.fixture(autouse=True)
def no_settings(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("PG")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


@pytest.mark.parametrize(
    ("url", "addresses", "relayed"),
    [
        ("postgresql://u@h/d", [("h", 5432)], "postgresql://u@127.0.0.1:1/d"),
        ("postgres://h:7/d?host=g&port=8&a=b", [("g", 8)], "postgres://127.0.0.1:1/d?a=b"),
        ("postgresql://[::1]:7", [("::1", 7)], "postgresql://127.0.0.1:1"),
        ("postgresql:///d?host=::1", [("::1", 5432)], "postgresql://127.0.0.1:1/d"),
        ("postgresql://h:7/d?user=a@b", [("h", 7)], "postgresql://127.0.0.1:1/d?user=a@b"),
        ("postgresql://u:a#b?c@h", [("h", 5432)], "postgresql://u:a%23b%3Fc@127.0.0.1:1"),
        ("postgresql://u:1/2@h", [("h", 5432)], "postgresql://u:1%2F2@127.0.0.1:1"),
        ("postgresql://%2Fs/d", ["/s/.s.PGSQL.5432"], "postgresql://127.0.0.1:1/d"),
        (
            "postgresql+psycopg_async://me@corp:a/b@h/d",
            [("h", 5432)],
            "postgresql+psycopg_async://me%40corp:a%2Fb@127.0.0.1:1/d",
        ),
        (
            "postgresql://h:7,g/d",
            [("h", 7), ("g", 5432)],
            "postgresql:///d?host=127.0.0.1,127.0.0.1&port=1,2",
        ),
        (
            "postgresql+asyncpg://u@/d?host=h:7&host=g:8",
            [("h", 7), ("g", 8)],
            "postgresql+asyncpg://u@/d?host=127.0.0.1,127.0.0.1&port=1,2",
        ),
        (
            "host = h hostaddr=::1 user='a \\' b' port=7",
            [("::1", 7)],
            "user='a \\' b' host=127.0.0.1 port=1 hostaddr=127.0.0.1",
        ),
        ("redis://", [("localhost", 6379)], "redis://127.0.0.1:1"),
        ("redis://:a@b@h/2?host=g&port=8", [("h", 8)], "redis://:a%40b@127.0.0.1:1/2"),
        ("unix://:pw@/s?db=2", ["/s"], "redis://:pw@127.0.0.1:1?db=2"),
        ("mysql+pymysql://u@h/d?unix_socket=/s", ["/s"], "mysql+pymysql://u@127.0.0.1:1/d"),
        ("mongodb://h,g:7/", [("h", 27017), ("g", 7)], "mongodb://127.0.0.1:1,127.0.0.1:2/"),
        ("http://h/@me?host=g", [("h", 80)], "http://127.0.0.1:1/@me?host=g"),
    ],
)
def test_where_a_url_leads(url, addresses, relayed):
    server = servers.Server(url)
    assert server.addresses == addresses
    assert server.url_through(range(1, len(addresses) + 1)) == relayed


@pytest.mark.parametrize(
    ("url", "cause"),
    [
        ("mysql", "neither redis, postgres nor a URL"),
        ("me:hunter2@host:5432", "neither"),
        ("host=h password=my hunter2", "neither"),
        ("host=h password='hunter2", "neither"),
        ("redis://:hunter2#x@h", "percent-encode"),
        ("redis://:1/hunter2@h", "percent-encode"),
        ("postgresql://h?password=a&hunter2", "percent-encode"),
        ("postgresql://h,g?port=1,2,3", "differ in length"),
        ("postgresql://h?port=hunter2", "no number"),
        ("mongodb+srv://me:hunter2@h", "DNS"),
        ("other://me:hunter2@h", "no port"),
        ("service=gone", "PGSERVICEFILE"),
    ],
)
def test_a_bad_one_is_explained_and_not_quoted(url, cause):
    with pytest.raises(CannotCheck, match=cause) as raised:
        servers.Server(url)
    assert "hunter2" not in str(raised.value)


class WithSocketAndPassword(throwaway.Postgres):
    def command(self):
        command = super().command()
        rules = "host all ann 127.0.0.1/32 scram-sha-256\nhost all all 127.0.0.1/32 trust\n"
        (self.folder / "data/pg_hba.conf").write_text(rules + "local all all trust\n")
        return [*command, f"--unix_socket_directories={self.folder}"]


@pytest.fixture(scope="module")
def postgres(server_of):
    server_of("postgres")  # which skips the test if there is none
    with throwaway.started(WithSocketAndPassword) as server:
        with psycopg.connect(server.url) as db:
            db.execute(psycopg.sql.SQL("CREATE USER ann PASSWORD {}").format(PASSWORD))
        yield server


@contextlib.contextmanager
def relayed(named):
    """The URL that a store would get, whose traffic must then pass the relay."""
    with servers.running(named) as server, contextlib.closing(relay.Lane(server.addresses)) as lane:
        yield server.url_through(lane.ports)
        assert lane.requests


def test_the_relay_knows_while_a_transaction_is_open(server_of):
    server = server_of("postgres")
    with (
        contextlib.closing(relay.Lane(server.addresses)) as lane,
        psycopg.connect(server.url_through(lane.ports)) as db,
    ):
        link = lane.links[-1]
        assert not link.is_in_a_transaction
        db.execute("SELECT 1")
        assert link.is_in_a_transaction
        db.commit()
        assert not link.is_in_a_transaction


def login(url):
    with psycopg.connect(url) as db:
        return db.execute("SELECT current_user, current_setting('port')").fetchone()


@pytest.mark.parametrize(
    ("url", "environment"),
    [
        ("postgresql://ann:{password}@127.0.0.1:{port}/postgres", ""),
        ("postgresql://ann@127.0.0.1:{dead}/postgres?port={port}", ""),
        ("postgresql://ann@/postgres?host=localhost&port={port}", ""),
        ("postgresql://ann@127.0.0.1:{dead},127.0.0.1:{port}/postgres", ""),
        ("postgresql://ann@/postgres?host={folder}&port={port}&sslmode=require", ""),
        ("host=named hostaddr=127.0.0.1 port={port} user=ann dbname='postgres'", ""),
        ("postgresql://", "PGHOST=127.0.0.1 PGPORT={port} PGUSER=ann PGDATABASE=postgres"),
        ("postgresql://ann@named:{port}/postgres", "PGHOSTADDR=127.0.0.1"),
        ("service=mine", ""),
    ],
)
def test_libpq_ends_up_in_the_same_place(
    url, environment, postgres, closed_port, tmp_path, monkeypatch
):
    port = postgres.port
    values = {"port": port, "dead": closed_port, "folder": postgres.folder, "password": PASSWORD}
    for setting in environment.format(**values).split():
        monkeypatch.setenv(*setting.split("="))
    escaped = PASSWORD.replace("\\", "\\\\").replace(":", "\\:")
    lines = ["# a comment", f"*:{port}:*:bob:wrong", "other:*:*:*:wrong"]
    lines += [f"{host}:{port}:*:ann:{escaped}" for host in ("127.0.0.1", "localhost", "named")]
    (tmp_path / ".pgpass").touch(0o600)
    (tmp_path / ".pgpass").write_text("\n".join(lines))
    service = f"[mine]\nhost=127.0.0.1\nport={port}\nuser=ann\ndbname=postgres\n"
    (tmp_path / ".pg_service.conf").write_text(service)
    with relayed(url := url.format(**values)) as through:
        assert login(through) == login(url) == ("ann", str(port))


def test_a_password_file_that_others_may_read_is_passed_over(tmp_path):
    (tmp_path / ".pgpass").write_text("*:*:*:*:hunter2")
    (tmp_path / ".pgpass").chmod(0o640)
    assert "hunter2" not in servers.Server("postgresql://u@h").url_through([1])


def test_the_client_still_chooses_among_several_hosts(postgres, server_of):
    standby = server_of("postgres").throwaway
    hosts = f"127.0.0.1:{standby.port},127.0.0.1:{postgres.port}"
    url = f"postgresql://postgres@{hosts}/postgres?target_session_attrs=read-write"
    with standby.refusing("read-only"), relayed(url) as through:
        assert login(through) == ("postgres", str(postgres.port))


@pytest.mark.parametrize(
    "url",
    [
        "redis://:p%23ss@127.0.0.1:{port}/2",
        "redis://?host=127.0.0.1&port={port}&password=p%23ss&db=2",
        "unix://:p%23ss@{socket}?db=2",
    ],
)
def test_redis_py_ends_up_in_the_same_place(url, start_redis, tmp_path_factory):
    socket = tmp_path_factory.mktemp("r") / "s"
    with start_redis("--requirepass", "p#ss", "--unixsocket", socket) as port:
        url = url.format(port=port, socket=socket)
        with relayed(url) as through, redis.Redis.from_url(through) as client:
            client.set("k", "v")
        with redis.Redis.from_url(url) as client:
            assert client.get("k") == b"v"
