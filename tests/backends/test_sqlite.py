import contextlib
import multiprocessing
import sqlite3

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


def test_an_open_handle_is_refused_in_a_forked_child(tmp_path):
    def write():
        with pytest.raises(StoreError, match="before forking"):
            store.append(*IDS, turn(1))

    with SqliteStore(tmp_path / "s.db") as store:
        child = FORK.Process(target=write)
        child.start()
        child.join()
        assert (child.exitcode, store.list_sessions()) == (0, [])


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
