import contextlib
import socket
import sys
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from uuid import UUID

import pytest

from segmentlog import Corrupt, NotFound, RedisStore, StoreError, trace
from sessioncheck.contracts.pod import ops
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import without
from sessioncheck.targets import backends
from sessioncheck.targets.loading import load, on_server
from sessioncheck.world.servers import Server
from tests.hunting import at_minimums, bound, first_failure, verdicts, violated
from tests.store.samples import IDS, SEGMENT, SESSION, said, turn

SECRET = "hunter2"


@pytest.fixture
def server(start_redis):
    """A client of a server that no other test uses, with its `url` and `port`."""
    import redis

    with start_redis() as port, redis.Redis("127.0.0.1", port) as client:
        client.url, client.port = f"redis://127.0.0.1:{port}", port
        yield client


def test_deleting_the_last_session_leaves_no_key(server):
    with RedisStore(server.url, prefix="a") as store, RedisStore(server.url, prefix="a:b") as other:
        other.append(*IDS, turn(1))
        before = set(server.keys())
        store.append(*IDS, turn(2))
        store.append_trace(*IDS, trace.Lifecycle(ts=1, turn=1, kind="lifecycle", label="x", data=1))
        assert store.delete_session(SESSION)
        assert set(server.keys()) == before


def test_a_later_format_is_refused(server):
    RedisStore(server.url).append(*IDS, turn(1))
    assert server.incr("segmentlog:format") == 2
    with pytest.raises(StoreError, match="has format 2"):
        RedisStore(server.url)


def test_a_full_server_changes_nothing(server):
    with RedisStore(server.url) as store:
        store.append(*IDS, turn(1))
        server.config_set("maxmemory", 1)
        with pytest.raises(OSError, match="refused a command"):
            store.create_segment(*IDS, [turn(2)])
        assert store.read_all(*IDS) == [turn(1)]


@pytest.mark.parametrize("options", ["", "?max_connections=2"])
def test_many_threads_wait_their_turn(server, options):
    together = threading.Barrier(150)

    def write(number):
        together.wait()
        store.append(*IDS, turn(number))

    with RedisStore(server.url + options) as store, ThreadPoolExecutor(150) as pool:
        server.client_pause(300)  # so that all of them want a connection at once
        list(pool.map(write, range(150)))
        assert sorted(entry.turn_count for entry in store.read_all(*IDS)) == list(range(150))


def test_the_loss_of_any_key_changes_no_answer_or_is_an_error(server):
    store = RedisStore(server.url)
    store.append(*IDS, turn(1))
    log = f"segmentlog:log:{SESSION}:{SEGMENT}".encode()
    others = set(server.keys()) - {log, b"segmentlog:filled"}
    losses = [{key} for key in server.scan_iter()] + [others, others | {log}]
    for lost in losses:
        server.delete(*lost)
        listings = store.list_sessions(), store.list_segments(SESSION)
        assert listings == ([SESSION], [SEGMENT])
        assert store.exists(*IDS) and store.lookup_session_of(SEGMENT) == SESSION
        if log in lost:
            uses = [(store.read_all,), (store.read_entry_count,), (store.truncate, 0)]
            for use, *arguments in [*uses, (store.append, turn(2))]:
                with pytest.raises(Corrupt, match="evicted"):
                    use(*IDS, *arguments)
        else:
            assert store.read_all(*IDS) == [turn(1)]
        assert store.delete_session(SESSION) and server.keys() == []
        store.create_segment(*IDS, [turn(1)])


def test_a_server_that_evicts_gives_no_empty_log(server):
    store, entry = RedisStore(server.url), said("x" * 50_000)
    server.config_set("maxmemory-policy", "allkeys-random")
    server.config_set("maxmemory", server.info()["used_memory"] + 2**20)
    segments = [UUID(int=number) for number in range(100)]
    for segment in segments:
        store.append(segment, segment, entry)
    server.config_set("maxmemory", 0)
    evicted = 0
    for segment in segments:
        with contextlib.suppress(NotFound):  # if no key that knew of it is left
            try:
                assert store.read_all(segment, segment) == [entry]
            except Corrupt:
                evicted += 1
    assert evicted
    store.create_segment(*IDS, [])
    assert store.read_all(*IDS) == []


def test_scripts_touch_only_the_keys_that_they_declare(server):
    with RedisStore(server.url) as store, server.monitor() as monitor:
        store.append(*IDS, turn(1))
        store.append_trace(*IDS, trace.Lifecycle(ts=1, turn=1, label="x"))
        store.create_segment(*IDS, [turn(1), turn(2)])
        store.truncate(*IDS, 1)
        store.lookup_session_of(SEGMENT)
        store.list_sessions()
        store.delete_session(SESSION)
        server.echo("end")
        touched = set()
        while (seen := monitor.next_command())["command"] != "ECHO end":
            words = seen["command"].split()
            if words[0] == "EVALSHA":
                declared = words[3 : 3 + int(words[2])]
            elif seen["client_type"] == "lua":
                keys = {word for word in words if word.startswith("segmentlog:")}
                assert keys <= set(declared)
                touched |= keys
    assert len(touched) == 9


@contextlib.contextmanager
def losing_answers(port, marker):
    """A proxy that passes on a request with `marker` in it, and hangs up instead of answering."""

    def serve():
        with contextlib.suppress(OSError):
            while True:
                with listener.accept()[0] as near, socket.create_connection(far_end) as far:
                    while request := near.recv(2**16):
                        far.sendall(request)
                        answer = far.recv(2**16)
                        if marker in request:
                            break
                        near.sendall(answer)

    far_end = ("127.0.0.1", port)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        yield listener.getsockname()[1]
        listener.shutdown(socket.SHUT_RDWR)


@pytest.mark.parametrize("options", ["", "?retry_on_timeout=true&decode_responses=true"])
def test_a_write_whose_answer_is_lost_is_not_sent_again(server, options):
    RedisStore(server.url).append(*IDS, turn(1))  # so that the server knows the script
    with (
        losing_answers(server.port, b"only once") as port,
        RedisStore(f"redis://127.0.0.1:{port}{options}") as store,
    ):
        with pytest.raises(ConnectionError, match="cannot reach Redis"):
            store.append(*IDS, said("only once"))
        assert store.read_all(*IDS) == [turn(1), said("only once")]


@pytest.mark.parametrize(
    ("url", "kind"),
    [
        ("redis://:{secret}@127.0.0.1:{port}/0", ConnectionError),
        ("redis://me:{secret}@x@127.0.0.1:{port}", ConnectionError),
        ("redis://127.0.0.1:{port}?password=x@{secret}", ConnectionError),
        ("redis://me:{secret}/x@127.0.0.1:{port}", ValueError),
        ("redis://me:{secret}?x@127.0.0.1:{port}", ValueError),
        ("redis://me:{secret}#x@127.0.0.1:{port}", ValueError),
        ("redis://:{secret}@127.0.0.1:{port}/first", ValueError),
        ("redis://:{secret}@127.0.0.1:{port}?colour=red", ValueError),
        ("me:{secret}@127.0.0.1:{port}", ValueError),
    ],
)
def test_errors_name_the_server_and_never_the_password(start_redis, closed_port, url, kind):
    with pytest.raises(kind, match=f"127.0.0.1:{closed_port}") as raised:
        RedisStore(url.format(secret=SECRET, port=closed_port))
    assert SECRET not in "".join(traceback.format_exception(raised.value))


def test_a_password_is_used_but_not_shown(start_redis):
    with start_redis("--requirepass", SECRET) as port:
        assert backends.redis(f"redis://:{SECRET}@127.0.0.1:{port}/1").name == (
            f"redis://127.0.0.1:{port}/1"
        )
        with pytest.raises(CannotCheck, match="denies access") as raised:
            backends.redis(f"redis://:{SECRET}x@127.0.0.1:{port}")
        assert SECRET not in str(raised.value)


def test_a_missing_library_says_what_to_install(monkeypatch, closed_port):
    monkeypatch.setitem(sys.modules, "redis", None)
    with pytest.raises(CannotCheck, match="pip install redis"):
        backends.redis(f"redis://127.0.0.1:{closed_port}")


def test_discarding_removes_exactly_the_keys_below_a_directory(server):
    target = backends.redis(server.url)
    server.set("sessioncheck:/scratch/[a]*/theirs", 1)
    for kept in ("/scratch/[a]*b/case", "/scratch/a/case"):
        target.factory(Path(kept)).append(*IDS, turn(1))
    before = set(server.keys())
    for name in ("one", "two"):
        target.factory(Path("/scratch/[a]*", name)).append(*IDS, turn(1))
    target.discard(Path("/scratch/[a]*"))
    assert set(server.keys()) == before
    target.discard(Path("/scratch"))
    assert server.keys() == [b"sessioncheck:/scratch/[a]*/theirs"]


class SendsAgain(RedisStore):
    """As redis-py does by default."""

    def __init__(self, directory, url):
        super().__init__(url, prefix=str(directory))

    def append(self, *arguments, **options):
        try:
            super().append(*arguments, **options)
        except ConnectionError:
            super().append(*arguments, **options)


class CancelsNothing(RedisStore):
    """Correct too: a write that it has given up on may land at any later moment."""

    like_segmentlog = False

    def __init__(self, directory, url):
        super().__init__(url, prefix=str(directory))

    def _RedisStore__cancel_lost_writes(self):
        pass


def relayed(store, url):
    return on_server(load(store), Server(url))


def test_the_network_check_catches_a_write_that_is_sent_again(redis_url):
    found = first_failure(relayed(SendsAgain, redis_url), "segments", "network")
    assert found.violation.property.name == "happens-once"


def test_a_late_write_lands_behind_no_later_call(redis_url):
    """Unless it is cancelled, this compaction becomes the newest segment, and hides a turn."""
    late = {"op": "compact", "retain": 0, "fault": {"call": "request", "nth": 3, "error": "late"}}
    steps = [ops.submit(), late, ops.submit(), without(late, "fault"), ops.READ_LOGS]
    assert violated(bound(backends.redis(redis_url), "pod"), steps) == []
    assert violated(bound(relayed(CancelsNothing, redis_url), "pod"), steps) == [
        "failure-is-atomic"
    ]


@pytest.mark.long
@pytest.mark.parametrize("contract", ["segments", "pod", "service"])
def test_a_store_whose_writes_land_late_is_not_blamed(redis_url, contract):
    report = at_minimums(relayed(CancelsNothing, redis_url), contract, only=["network"])
    assert verdicts(report) == {"network": "passed"}
