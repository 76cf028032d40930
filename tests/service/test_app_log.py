"""An app's log in pages, and the service's logs under `verify` and `repair`."""

import functools
import itertools
from concurrent.futures import ThreadPoolExecutor

import pytest
from click.testing import CliRunner

from segmentlog import Corrupt, FsStore, MemoryStore
from segmentlog.cli import main
from segmentlog.service import Event, SessionKey, SessionService, app_log
from segmentlog.service.app import App
from segmentlog.service.journal import entry_of, log_named
from segmentlog.service.transcript import Transcript
from tests.hunting import at_minimums, verdicts

ANN, BOB = SessionKey("app", "ann", "s"), SessionKey("app", "bob", "s")


class Counting(MemoryStore):
    entries_read = 0

    def read_from(self, session, segment, start):
        entries = super().read_from(session, segment, start)
        self.entries_read += len(entries)
        return entries


def test_handles_that_take_turns_read_only_what_is_new():
    store = Counting()
    handles = itertools.cycle([SessionService(store), SessionService(store)])
    for number in range(300):
        store.entries_read = 0
        next(handles).create_session("app", "ann", str(number))
        assert store.entries_read <= 8  # two new ones, a seal, and the last known one each time
    assert len(SessionService(store).list_sessions("app")) == 300


def test_transcripts_that_share_records_keep_their_own():
    def said(id):
        return {"type": "event", "event": {"id": id}}

    first = Transcript().plus([said("a")])
    second, again, other = (first.plus([said(id)]) for id in "bbc")
    assert second.shared is again.shared is first.shared  # nothing was copied
    assert (first.records(), first.of_event("b"), first.last()) == ([said("a")], [], said("a"))
    assert again.records() == [said("a"), said("b")]
    assert (other.records(), other.of_event("b")) == ([said("a"), said("c")], [])
    assert Transcript().plus([said("d")]).records() == [said("d")]


def test_a_view_has_no_verdict_that_came_after_it():
    app = App()
    app.apply({"type": "abort", "user": "ann", "write": "early"})
    before = app.view(ANN)
    app.apply({"type": "commit", "user": "ann", "write": "late"})
    assert (before.verdict("early"), before.verdict("late")) == (False, None)
    assert app.view(ANN).verdict("late") is True


def test_threads_share_a_handle_across_pages(monkeypatch):
    monkeypatch.setattr(app_log, "PAGE_RECORDS", 2)
    store = MemoryStore()
    handles = [SessionService(store), SessionService(store)]

    def write(number):
        service = handles[number % 2]
        key = service.create_session("app", "ann", str(number)).key
        service.append_event(key, Event("a", state={f"app:{number}": number}))

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(write, range(100)))
    for service in (*handles, SessionService(store)):
        keys = service.list_sessions("app")
        assert len(keys) == len(service.get_session(keys[0]).state) == 100


def test_a_page_with_two_seals_hides_nothing_from_the_thread_that_saw_both():
    log, seal = log_named("app", "app"), entry_of({"v": 2, "type": "continued"})
    known = app_log.Known(log)
    start = known.end
    known.turn_page(known.take(start, [seal]))
    following = known.turn_page(known.take(start, [seal, seal]))
    created = {"type": "create", "user": "ann", "session": "s", "log": str(log)}
    known.take(following, [entry_of(created)])
    assert known.app.sessions("ann") == [("ann", "s")]


def with_short_pages(directory):
    app_log.PAGE_RECORDS = 1  # in the checker's worker
    return FsStore(directory)


@pytest.mark.long
@pytest.mark.parametrize("check", ["faults", "crash", "concurrency", "exhaustive"])
def test_a_page_can_end_at_any_record(check):
    assert verdicts(at_minimums(with_short_pages, "service", only=[check])) == {check: "passed"}


@pytest.fixture
def service(tmp_path):
    """With Bob's session deleted, and Ann's in use."""
    service = SessionService(FsStore(tmp_path, sync=False))
    service.create_session(*BOB)
    service.create_session(*ANN)
    service.delete_session(BOB)
    service.append_event(ANN, Event("a", state={"user:k": 1}))
    service.append_event(ANN, Event("a", ("tea",)))
    service.store_memory(ANN)
    return service


@pytest.fixture
def run(tmp_path):
    return lambda *words: CliRunner().invoke(main, [*words, str(tmp_path)], catch_exceptions=False)


def spoil(root, old, new):
    [path] = [path for path in root.rglob("*.jsonl") if old in path.read_bytes()]
    path.write_bytes(path.read_bytes().replace(old, new, 1))


CREATE = b'"type":"create","user":"bob"'


@pytest.mark.parametrize("spoilt", [b'"type:"create"', b'"type":"creat","user":"bob"', b'"a":1'])
def test_a_lost_record_is_named_and_fails_no_other_session(service, tmp_path, run, spoilt):
    assert run("verify").exit_code == 0
    spoil(tmp_path, CREATE, spoilt)
    assert run("verify").exit_code == 1
    assert run("repair", "--write").exit_code == 0
    verified = run("verify")
    assert verified.exit_code == 1 and verified.stdout.endswith(", 1 problem\n")
    assert "the record that created session 's' of user 'bob' is lost" in verified.stdout
    for handle in (service, SessionService(service.store)):
        assert handle.list_sessions("app") == [ANN]
        assert handle.append_event(ANN, Event("a", state={"app:k": 1}))


@pytest.mark.parametrize(
    ("record", "named"),
    [
        (b'"type":"create","user":"ann"', "no app's log has the creation of this session"),
        (b'"type":"delete"', "the log of session 's' of user 'bob' is gone"),
        (b'"type":"commit"', "has lost the verdict on this event"),
        (b'"type":"start"', "the session's start is lost"),
    ],
)
def test_verify_names_each_kind_of_loss(service, tmp_path, run, record, named):
    spoil(tmp_path, record, b"\0")
    assert run("repair", "--write").exit_code == 0
    verified = run("verify")
    assert verified.exit_code == 1 and named in verified.stdout
    assert SessionService(service.store).create_session("app", "cy")


def test_repair_leaves_the_records_of_a_later_release(service, tmp_path, run):
    spoil(tmp_path, CREATE + b',"v":1', CREATE + b',"v":3')
    result = run("repair", "--write")
    assert result.exit_code == 1 and "a record of version 3" in result.stdout


def test_a_lost_seal_hides_nothing_and_a_lost_page_is_an_error(tmp_path, run, monkeypatch):
    monkeypatch.setattr(app_log, "PAGE_RECORDS", 2)
    fresh = functools.partial(SessionService, FsStore(tmp_path, sync=False))
    keys = [fresh().create_session("app", "ann", id).key for id in "abcdefg"]
    first, _, third, _ = sorted((tmp_path / str(log_named("app", "app"))).iterdir())
    first.write_bytes(first.read_bytes().replace(b'"continued"', b"\0"))
    assert [run("repair", "--write").exit_code, run("verify").exit_code] == [0, 0]
    assert fresh().list_sessions("app") == keys
    third.unlink()
    with pytest.raises(Corrupt, match="page of an app's log is gone"):
        fresh().list_sessions("app")
    assert "the page before this one" in run("verify").stdout
