import contextlib
import ctypes
import multiprocessing
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest

from segmentlog import SqliteStore, StoreError
from tests.store.samples import IDS, said, turn

FORK = multiprocessing.get_context("fork")


def connect(path):
    return contextlib.closing(sqlite3.connect(path, isolation_level=None))


def test_processes_that_open_a_new_file_at_once_lose_nothing(tmp_path):
    path, together = tmp_path / "new" / "s.db", FORK.Barrier(4)

    def write(name):
        together.wait()
        with SqliteStore(path) as store:
            for number in range(10):
                store.append(*IDS, said(f"{name}{number}"))

    writers = [FORK.Process(target=write, args=(name,)) for name in "abcd"]
    for writer in writers:
        writer.start()
    for writer in writers:
        writer.join()
    with SqliteStore(path) as store:
        texts = sorted(entry.item.text for entry in store.read_all(*IDS))
    assert texts == [f"{name}{number}" for name in "abcd" for number in range(10)]


def test_a_fork_waits_for_writers_and_leaves_every_handle_working(tmp_path):
    def write(name):
        for number in range(20):
            store.append(*IDS, said(f"{name}{number}"))

    SqliteStore(tmp_path / "s.db").append(*IDS, said("dropped without closing"))
    with SqliteStore(tmp_path / "s.db", sync=False) as store:
        writers = [threading.Thread(target=write, args="a")]
        writers += [FORK.Process(target=write, args=name) for name in "bc"]
        for writer in writers:
            writer.start()
        writers[0].join()
    for writer in writers:
        writer.join()
    with store:
        assert len({entry.item.text for entry in store.read_all(*IDS)}) == 61


def test_a_fork_behind_pythons_back_is_refused(tmp_path):
    with SqliteStore(tmp_path / "s.db") as store:
        if (child := ctypes.PyDLL(None).fork()) == 0:
            refusals = 0
            try:
                for use in (store.list_sessions, lambda: SqliteStore(store.path)):
                    with pytest.raises(StoreError, match="before forking"):
                        use()
                    refusals += 1
            finally:
                os._exit(refusals)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 2


READ_ONLY = """
import sys, segmentlog as sl
with sl.SqliteStore(sys.argv[1]) as store:
    [session] = store.list_sessions()
    [segment] = store.list_segments(session)
    print(store.read_all(session, segment))
    store.append(session, segment, sl.entries.TurnEnd(1, 1))
"""


@pytest.mark.parametrize("copied", [None, ["", "-wal"], ["", "-wal", "-shm"]], ids=str)
def test_a_read_only_mount_reads(tmp_path, copied):
    """As it was closed, and as a backup or a snapshot of an open database holds it."""
    folder = tmp_path / "a ?#%20"
    mount = 'mount --bind "$0" "$0" && mount -o remount,ro,bind "$0" && exec "$@"'
    mounted = ["unshare", "-rm", "sh", "-c", mount, folder]
    folder.mkdir()
    if not shutil.which("unshare") or subprocess.run([*mounted, "true"]).returncode:
        pytest.skip("this system lets no test mount a folder")
    with SqliteStore((tmp_path if copied else folder) / "s.db") as store:
        store.append(*IDS, turn(1))
        for suffix in copied or ():
            shutil.copy(f"{store.path}{suffix}", folder)
    command = [*mounted, sys.executable, "-c", READ_ONLY, folder / "s.db"]
    ran = subprocess.run(command, capture_output=True, text=True)
    assert ran.stdout == f"{[turn(1)]}\n"
    assert re.search(r"OSError: .*readonly database\n$", ran.stderr)


def test_a_reader_without_the_right_to_write_follows_a_writer(tmp_path, monkeypatch):
    writer = SqliteStore(tmp_path / "s.db")
    writer.close()
    reader = SqliteStore(writer.path)
    reader.close()
    for count in range(1, 5):
        writer.append(*IDS, turn(count))
        if count % 2:
            writer.close()
        with monkeypatch.context() as patch:
            patch.setattr(os, "access", lambda *arguments, **options: False)
            assert reader.read_entry_count(*IDS) == count


def test_it_asks_for_a_full_sync(tmp_path, monkeypatch):
    made, real = [], sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda *a, **k: made.append(real(*a, **k)) or made[0])
    with SqliteStore(tmp_path / "s.db"):
        assert made[0].execute("PRAGMA fullfsync").fetchone() == (1,)


def test_a_write_that_fails_halfway_leaves_the_old_segment(tmp_path):
    with SqliteStore(tmp_path / "s.db") as store, connect(store.path) as db:
        store.create_segment(*IDS, [said("old")])
        db.execute(
            "CREATE TRIGGER full BEFORE INSERT ON entries WHEN new.number = 2"
            " BEGIN SELECT raise(ABORT, 'no room'); END"
        )
        with pytest.raises(OSError, match=r"s\.db: no room"):
            store.create_segment(*IDS, [turn(1), turn(2)])
        assert store.read_all(*IDS) == [said("old")]


def test_a_writer_that_waits_too_long_times_out_and_recovers(tmp_path):
    with SqliteStore(tmp_path / "s.db", timeout=0) as store, connect(store.path) as db:
        db.execute("BEGIN IMMEDIATE")
        with pytest.raises(TimeoutError):
            store.append(*IDS, turn(1))
        db.execute("ROLLBACK")
        store.append(*IDS, turn(2))
        assert store.read_all(*IDS) == [turn(2)]


def test_a_later_format_is_refused(tmp_path):
    SqliteStore(tmp_path / "s.db").close()
    with connect(tmp_path / "s.db") as db:
        db.execute("PRAGMA user_version = 2")
    with pytest.raises(StoreError, match="has format 2"):
        SqliteStore(tmp_path / "s.db")


def test_other_files_are_refused_and_left_alone(tmp_path):
    with connect(tmp_path / "theirs.db") as db:
        db.execute("CREATE TABLE sessions (id)")
    (tmp_path / "notes.txt").write_text("not a database\n" * 50)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(StoreError, match="another program's"):
        SqliteStore(tmp_path / "theirs.db")
    with pytest.raises(OSError, match=r"notes\.txt: file is not a database"):
        SqliteStore(tmp_path / "notes.txt")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
