"""What the contract leaves out: the wording of errors, old records, and many real writers."""

import multiprocessing
import re
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from segmentlog import Corrupt, FsStore, InvalidEntry, MemoryStore
from segmentlog.cli import main
from segmentlog.entries import Extension
from segmentlog.service import (
    Call,
    Event,
    EventIdTaken,
    SessionExists,
    SessionKey,
    SessionService,
)

KEY = SessionKey("app", "ann", "s")
SAVED = Path(__file__).parent / "saved" / "v1"


@pytest.fixture
def service(tmp_path):
    service = SessionService(FsStore(tmp_path, sync=False))
    service.create_session(*KEY, state={"own": "secret"})
    return service


def on_disk(root):
    return {path: path.read_bytes() for path in root.rglob("*.jsonl")}


def test_the_example_prints_what_it_says(tmp_path, monkeypatch, capsys):
    manual = (Path(__file__).parents[2] / "docs" / "service.md").read_text(encoding="utf-8")
    example = re.search(r"```python\n(.*?)```", manual, re.S)[1]
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert capsys.readouterr().out.splitlines() == re.findall(r"^# (.*)", example, re.M)
    assert CliRunner().invoke(main, ["verify", "sessions"]).exit_code == 0


def endless():
    value = []
    value.append(value)
    return value


@pytest.mark.parametrize(
    ("event", "complaint"),
    [
        (Event("a", state={"user:k": 1, "n": {1, 2}}), r"state\['n'\] is a set, not JSON"),
        (Event("a", state={"n": [float("nan")]}), r"state\['n'\]\[0\] is nan"),
        (Event("a", state={"n": (1, 2)}), "is a tuple"),
        (Event("a", state={1: 1}), "a key of state must be a str"),
        (Event("a", state={"n": endless()}), "nested deeper"),
        (Event("a", state={"user:n": 2**64}), "outside the range"),
        (Event("a", ("\ud800",), state={"user:k": 1}), "surrogate"),
        (Event("a", "hello"), "parts must be a tuple"),
        (Event("a", (b"hello",)), "a part must be a str, Call or Result"),
        (Event("a", (Call("c", "f", {"a": object()}),)), r"arguments\['a'\]"),
        (Event(None), "an author must be a str"),
        (Event("a", id=""), "must not be empty"),
        (Event("a", timestamp="now"), "a timestamp must be a number"),
        ({"author": "a"}, "must be an Event"),
    ],
)
def test_a_bad_event_is_named_and_changes_nothing(service, tmp_path, event, complaint):
    before = on_disk(tmp_path)
    with pytest.raises(InvalidEntry, match=complaint):
        service.append_event(KEY, event)
    assert on_disk(tmp_path) == before


def test_bad_arguments_are_named(service):
    with pytest.raises(TypeError, match="a key must be a SessionKey, not str"):
        service.get_session("abc")
    with pytest.raises(ValueError, match="a user must not be empty"):
        service.create_session("app", "")
    with pytest.raises(ValueError, match="keep must be a whole number"):
        service.summarise(KEY, "so far", keep=-1)
    with pytest.raises(ValueError, match="limit must be a whole number"):
        service.search_memory("app", "ann", "tea", limit=None)


@pytest.mark.parametrize("id", ["s", "t"])
def test_a_refused_session_leaves_no_log(service, tmp_path, id):
    before = on_disk(tmp_path)
    with pytest.raises(SessionExists if id == "s" else InvalidEntry):
        service.create_session("app", "ann", id, state={"own": 1, "user:n": 2**64})
    assert on_disk(tmp_path) == before


def test_temp_state_may_hold_anything(service):
    assert service.append_event(KEY, Event("a", state={"temp:socket": object()}))


def test_a_retry_may_be_stamped_anew_but_not_say_something_else(service):
    assert service.append_event(KEY, Event("a", state={"k": 1}, id="e", timestamp=1))
    assert not service.append_event(KEY, Event("a", state={"k": 1}, id="e", timestamp=2))
    with pytest.raises(EventIdTaken, match="another event with the id 'e'"):
        service.append_event(KEY, Event("a", state={"k": True}, id="e"))
    assert [event.timestamp for event in service.get_session(KEY).window] == [1]


def test_deleting_erases_the_events_and_the_own_state(service, tmp_path):
    service.append_event(KEY, Event("a", ("secret",), state={"user:k": "kept"}))
    assert [service.delete_session(KEY) for _ in range(2)] == [True, False]
    stored = b"".join(on_disk(tmp_path).values())
    assert b"secret" not in stored and b"kept" in stored


def test_deleting_again_finishes_an_interrupted_erasure(service, tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(service.store, "delete_session", lambda session: 1 / 0)
        service.delete_session(KEY)
    assert not service.delete_session(KEY)
    assert b"secret" not in b"".join(on_disk(tmp_path).values())


@pytest.mark.parametrize(
    ("payload", "complaint"),
    [
        ({"v": 2, "type": "event"}, "a record of version 2; this reads 1"),
        ({"v": 1, "type": "event"}, "malformed"),
        ([], "version None"),
    ],
)
def test_a_record_that_it_does_not_know_fails_the_read(service, payload, complaint):
    [log] = [
        id
        for id in service.store.list_sessions()
        if str(id) == service.get_session(KEY).incarnation
    ]
    service.store.append(log, log, Extension(0, "segmentlog.service", payload))
    with pytest.raises(Corrupt, match=complaint):
        service.get_session(KEY)


@pytest.mark.parametrize(
    ("query", "found"),
    [("TEA jasmine", 1), ("tea coffee", 0), ("jas", 0), ("安静", 1), ("", 0), ("STRASSE", 1)],
)
def test_a_search_matches_whole_words_in_any_case(query, found):
    service = SessionService(MemoryStore())
    key = service.create_session("app", "ann").key
    service.append_event(key, Event("user", ("Jasmine-tea, 喜欢安静", "Straße")))
    assert [service.store_memory(key) for _ in range(2)] == [1, 0]
    assert len(service.search_memory("app", "ann", query)) == found


def test_what_version_1_stored_reads_back(tmp_path):
    service = SessionService(FsStore(shutil.copytree(SAVED, tmp_path / "copy")))
    session = service.get_session(KEY)
    assert session.state == {"own": 1, "user:tea": "green", "app:open": True}
    assert (session.summary.version, session.summary.text) == (1, "so far")
    assert [item.id for item in (*session.history, *session.window[1:])] == ["e1", "e2"]
    assert session.window[1].parts == (Call("c", "brew", {"cups": 1.0}),)
    assert [memory.text for memory in service.search_memory("app", "ann", "tea")] == ["green tea"]
    assert service.list_sessions("app") == [KEY]


def write(root, name, count):
    service = SessionService(FsStore(root, sync=False))
    for n in range(count):
        service.append_event(KEY, Event(name, state={f"user:{name}": n}, id=f"{name}{n}"))


def test_processes_that_share_a_session_and_its_user_lose_nothing(service, tmp_path):
    fork = multiprocessing.get_context("fork")
    writers = [fork.Process(target=write, args=(tmp_path, name, 40)) for name in "abcd"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    window = service.get_session(KEY).window
    for name in "abcd":
        assert [e.id for e in window if e.author == name] == [f"{name}{n}" for n in range(40)]
    assert service.user_state("app", "ann") == dict.fromkeys("abcd", 39)
