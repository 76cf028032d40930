"""A store loses its latest writes, as by a restart from a snapshot, under an open handle."""

import shutil
import uuid

import pytest

from segmentlog import Corrupt, FsStore, MemoryStore, NotFound, RedisStore, SqliteStore
from segmentlog.entries import Extension
from segmentlog.service import Event, SessionKey, SessionService, app_log
from sessioncheck.world import servers

KEY = SessionKey("app", "ann", "s")


class Reversing(MemoryStore):
    """Only its own `read_all` gives back what was appended."""

    def append(self, session, segment, entry, **options):
        stored = Extension(entry.ts, entry.domain[::-1], entry.payload)
        super().append(session, segment, stored, **options)

    def create_segment(self, session, segment, entries):
        super().create_segment(session, segment, [])
        for entry in entries:
            self.append(session, segment, entry)

    def read_all(self, session, segment):
        entries = super().read_all(session, segment)
        return [Extension(entry.ts, entry.domain[::-1], entry.payload) for entry in entries]


@pytest.fixture(params=["fs", "sqlite", "memory", "redis"])
def store(request, tmp_path):
    if request.param == "redis":
        made = RedisStore(request.getfixturevalue("redis_url"), prefix=str(tmp_path))
    elif request.param == "sqlite":
        made = SqliteStore(tmp_path / "db", sync=False)
    else:
        made = FsStore(tmp_path, sync=False) if request.param == "fs" else MemoryStore()
    with made:
        yield made


def snapshot(store):
    """Gives the function that restores it."""
    saved = {
        (session, segment): store.read_all(session, segment)
        for session in store.list_sessions()
        for segment in store.list_segments(session)
    }

    def restore():
        for session in store.list_sessions():
            store.delete_session(session)
        for key, entries in saved.items():
            store.create_segment(*key, entries)

    return restore


def say(service, *texts):
    """Each adds to the session's log, the app's and the user's memories."""
    for text in texts:
        service.append_event(KEY, Event("a", (f"word {text}",), state={f"app:{text}": 1}))
        service.store_memory(KEY)


def seen_by(service):
    session = service.get_session(KEY)
    memories = service.search_memory("app", "ann", "word")
    return [e.parts[0] for e in session.window], sorted(session.state), [m.text for m in memories]


def check_going_back(store, gained):
    old = SessionService(store)
    old.create_session(*KEY)
    say(old, "one")
    restore = snapshot(store)
    say(old, "lost-1", "lost-2")
    seen_by(old)
    restore()
    new = [f"new-{n}" for n in range(gained)]
    say(SessionService(store), *new)
    assert seen_by(old) == seen_by(SessionService(store))
    say(old, "last")
    assert seen_by(old)[0] == [f"word {text}" for text in ("one", *new, "last")]
    assert seen_by(old) == seen_by(SessionService(store))


@pytest.mark.parametrize("gained", [0, 2, 3])
def test_an_open_handle_reads_what_is_stored(store, gained):
    check_going_back(store, gained)


@pytest.mark.parametrize("kind", [MemoryStore, Reversing])
@pytest.mark.parametrize("page", [1, 2, 3])
@pytest.mark.parametrize("gained", range(4))
def test_wherever_a_page_ends(kind, page, gained, monkeypatch):
    monkeypatch.setattr(app_log, "PAGE_RECORDS", page)
    check_going_back(kind(), gained)


@pytest.mark.parametrize("calls", range(1, 16))
def test_between_any_two_calls_to_the_store(calls, monkeypatch):
    monkeypatch.setattr(app_log, "PAGE_RECORDS", 3)
    store = MemoryStore()
    countdown = []

    class Interrupted:
        def __getattr__(self, name):
            if countdown and not countdown.pop():
                restore()
                say(SessionService(store), "new-1", "new-2")
            return getattr(store, name)

    old = SessionService(Interrupted())
    old.create_session(*KEY)
    restore = snapshot(store)
    say(old, "lost-1", "lost-2")
    countdown += range(calls)
    say(old, "last")
    countdown.clear()
    assert seen_by(old) == seen_by(SessionService(store))


def test_redis_restarts_with_older_data(start_redis, tmp_path):
    with servers.running("redis") as server, RedisStore(server.url) as store:
        redis, old = server.throwaway, SessionService(store)
        old.create_session(*KEY)
        say(old, "one")
        shutil.copytree(redis.folder, tmp_path / "copy", ignore=shutil.ignore_patterns("pid", ".*"))
        say(old, "lost-1", "lost-2")
        seen_by(old)
        redis.stop(abruptly=True)
        shutil.copytree(tmp_path / "copy", redis.folder, dirs_exist_ok=True)
        redis.start()
        store.close()
        say(SessionService(store), "new-1", "new-2", "new-3")
        assert seen_by(old)[0] == ["word one", "word new-1", "word new-2", "word new-3"]


def test_read_from_is_the_end_of_read_all(store):
    ids = uuid.uuid4(), uuid.uuid4()
    with pytest.raises(NotFound):
        store.read_from(*ids, 1)
    entries = [Extension(n, "d", "x" * size) for n, size in enumerate([9, 9000, 0, 3000, 5, 700])]
    store.create_segment(*ids, entries)
    for start in range(len(entries) + 2):
        assert store.read_from(*ids, start) == entries[start:]
    with pytest.raises(ValueError, match="-1 entries"):
        store.read_from(*ids, -1)


def test_read_from_passes_over_blank_lines_and_a_fragment_and_numbers_a_bad_line(tmp_path):
    store, ids = FsStore(tmp_path, sync=False), (uuid.uuid4(), uuid.uuid4())
    entries = [Extension(n, "d", "x" * 100) for n in range(50)]
    store.create_segment(*ids, entries)
    [path] = tmp_path.rglob("*.jsonl")
    spaced = path.read_bytes().replace(b"\n", b"\r\n\n")
    path.write_bytes(spaced + b'{"kind')
    assert store.read_from(*ids, 47) == entries[47:]
    path.write_bytes(spaced + b"bad\n")
    with pytest.raises(Corrupt, match=":101: "):
        store.read_from(*ids, 47)
