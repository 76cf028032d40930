import contextlib
import errno
import fcntl
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor
from uuid import UUID

import pytest

from benchmarks import store_writers
from segmentlog import Conflict, Corrupt, FsStore, InvalidEntry, NotFound, UnknownTurn, trace
from segmentlog.entries import Extension
from segmentlog.fs import memo
from tests.store.samples import CONVERSATION, IDS, SEGMENT, SESSION, lines, snapshot, turn


def test_a_missing_segment(store):
    for call in (store.read_all, store.read_entry_count, lambda *ids: store.truncate(*ids, 0)):
        with pytest.raises(NotFound):
            call(*IDS)
    with pytest.raises(Conflict):
        store.append(*IDS, turn(1), expected_count=1)
    assert (store.exists(*IDS), store.delete_session(SESSION)) == (False, False)
    assert store.list_sessions() == store.list_segments(SESSION) == []
    assert store.lookup_session_of(SEGMENT) is store.session_modified_at(SESSION) is None
    assert not store.root.exists()


def test_ids_must_be_uuids(store):
    for ids in (("..", SEGMENT), (SESSION, str(SEGMENT))):
        with pytest.raises(TypeError, match="not str"):
            store.append(*ids, turn(1))


def test_listings_take_what_the_format_takes(store, put):
    folder = put(b"").parent
    odd = UUID(int=0xAB)
    for name in (f"{odd.hex}.jsonl.jsonl", f"{odd}.trace.jsonl", f"{odd}.jsonl.orig", "a.jsonl"):
        (folder / name).touch()
    (store.root / str(odd)).symlink_to(folder)
    assert store.list_segments(SESSION) == [SEGMENT, odd]
    assert store.list_sessions() == [SESSION]
    assert not store.exists(SESSION, odd)


def test_truncate_keeps_bytes_and_mode(store, put):
    kept = b'\r\n{"ts":1, "kind":"turn_end","turn_count":1,"x":2}\r\n'
    path = put(kept + lines(turn(2)))
    path.chmod(0o600)
    with pytest.raises(Conflict):
        store.truncate(*IDS, 1, expected_count=3)
    with pytest.raises(Corrupt) as error:
        store.truncate(*IDS, 3)
    assert error.value.line == 3
    store.truncate(*IDS, 1, expected_count=2)
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (kept, 0o600)
    store.truncate(*IDS, 0)
    assert path.read_bytes() == b""


def test_truncate_refuses_a_log_with_a_bad_line(store, put):
    path = put(lines(turn(1)) + b"bad\n")
    with pytest.raises(Corrupt):
        store.truncate(*IDS, 1)
    assert path.read_bytes() == lines(turn(1)) + b"bad\n"


CHANGES = {
    "append": (lambda other, path: other.append(*IDS, turn(9)), [1, 2, 9]),
    "truncate": (lambda other, path: other.truncate(*IDS, 1), [1]),
    "replace": (lambda other, path: other.create_segment(*IDS, [turn(9)]), [9]),
    "delete": (lambda other, path: other.delete_session(SESSION), []),
    "unlink": (lambda other, path: path.unlink(), []),
    "remove the root": (lambda other, path: shutil.rmtree(other.root), []),
    "rewrite in place": (
        lambda other, path: path.write_bytes(b" " * 99 + b"\n" + lines(turn(7), turn(8), turn(9))),
        [7, 8, 9],
    ),
    "tear": (lambda other, path: os.truncate(path, path.stat().st_size - 5), [1]),
}


@pytest.mark.parametrize("name", CHANGES)
@pytest.mark.parametrize("counting", [False, True])
def test_a_handle_notices_what_others_did(store, put, name, counting):
    change, left = CHANGES[name]
    path = put(lines(turn(1)))
    store.append(*IDS, turn(2), expected_count=1)
    change(FsStore(store.root, sync=False), path)
    if counting:
        with pytest.raises(Conflict) as error:
            store.append(*IDS, turn(3), expected_count=2)
        assert error.value.actual == len(left)
    store.append(*IDS, turn(3), expected_count=len(left) if counting else None)
    assert store.read_all(*IDS) == list(map(turn, [*left, 3]))


def test_expected_count_reads_the_log_only_once(store, put, monkeypatch):
    put(lines(turn(1)) * 1000)
    store.append(*IDS, turn(2), expected_count=1000)
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda fd, size, at: sizes.append(size) or pread(fd, size, at))
    store.append(*IDS, turn(3))
    store.append(*IDS, turn(4), expected_count=1002)
    assert sizes == [1, 1]


def test_a_count_reads_only_what_another_handle_has_appended(store, put, monkeypatch):
    path, other = put(lines(turn(1)) * 1000), FsStore(store.root, sync=False)
    store.append(*IDS, turn(2), expected_count=1000)
    other.append(*IDS, turn(3))
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda fd, size, at: sizes.append(size) or pread(fd, size, at))
    store.append(*IDS, turn(4), expected_count=1002)
    assert sum(sizes) < path.stat().st_size / 10
    with path.open("ab") as file:
        file.write(b"\xff\n")
    with pytest.raises(Corrupt) as error:
        store.read_entry_count(*IDS)
    assert error.value.line == 1004


@pytest.mark.parametrize("known", [False, True])
def test_a_failed_append_leaves_nothing(store, put, monkeypatch, known):
    path, write = put(lines(turn(1))), os.write
    if known:
        store.read_entry_count(*IDS)

    def fill_the_disk(fd, data):
        write(fd, data[:9])
        raise OSError(errno.ENOSPC, "full")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="full"):
        patch.setattr(os, "write", fill_the_disk)
        store.append(*IDS, turn(2))
    assert path.read_bytes() == lines(turn(1))
    store.append(*IDS, turn(3), expected_count=1)


def test_appends_sync_the_name_once_and_the_file_each_time(store, put, monkeypatch):
    path, synced = put(b""), []
    monkeypatch.setattr(os, "fsync", lambda fd: synced.append(os.fstat(fd).st_ino))
    durable = FsStore(store.root)
    durable.read_entry_count(*IDS)
    durable.append(*IDS, turn(1))
    durable.append(*IDS, turn(2))
    store.append(*IDS, turn(3))
    assert synced == [p.stat().st_ino for p in (path.parent, store.root, path, path)]


def test_open_files_are_bounded_and_released(store):
    before = set(os.listdir("/dev/fd"))
    for number in range(2 * memo._MAX_FILES):
        store.append(SESSION, UUID(int=number), turn(1))
        store.append(SESSION, UUID(int=number), turn(2))
    assert len(os.listdir("/dev/fd")) <= len(before) + memo._MAX_FILES
    store.close()
    assert len(os.listdir("/dev/fd")) <= len(before)


def test_traces_affect_nothing(store):
    store.append_trace(*IDS, trace.Lifecycle(ts=1, turn=2, label="a", data={"b": 1e16, "a": 1}))
    assert (store.exists(*IDS), store.list_segments(SESSION)) == (False, [])
    store.create_segment(*IDS, CONVERSATION)
    store.truncate(*IDS, 0)
    with pytest.raises(InvalidEntry):
        store.append_trace(*IDS, turn(1))
    assert (store.root / str(SESSION) / f"{SEGMENT}.trace.jsonl").read_bytes() == (
        b'{"ts":1,"turn":2,"kind":"lifecycle","label":"a","data":{"a":1,"b":1e+16}}\n'
    )
    assert store.session_modified_at(SESSION) > 0
    assert store.delete_session(SESSION)
    assert list(store.root.iterdir()) == []


@pytest.mark.parametrize(
    "error",
    [
        NotFound(SEGMENT),
        Corrupt("a", 1, "b"),
        Conflict(1, 2),
        UnknownTurn(SEGMENT, 1),
        InvalidEntry("a"),
    ],
    ids=lambda error: type(error).__name__,
)
def test_errors_cross_processes(error):
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), vars(copy)) == (type(error), str(error), vars(error))


def test_a_used_handle_crosses_processes(store):
    store.append(*IDS, turn(1))
    pickle.loads(pickle.dumps(store)).append(*IDS, turn(2), expected_count=1)
    assert store.read_entry_count(*IDS) == 2


def test_reading_changes_nothing(store, put, run):
    path = put(lines(*CONVERSATION) + b'bad\n{"kind":')
    path.chmod(0o444)
    path.parent.chmod(0o555)
    before = snapshot(store.root)
    assert store.read_entry_count(*IDS) == len(CONVERSATION) + 1
    statuses = {name: run(name).exit_code for name in ("ls", "show", "dump", "verify", "repair")}
    path.parent.chmod(0o755)
    assert statuses == {"ls": 0, "show": 1, "dump": 0, "verify": 1, "repair": 1}
    assert snapshot(store.root) == before


def test_threads_that_share_a_handle_take_turns(store):
    def claim_slots(name):
        for count in range(300):
            try:
                store.append(*IDS, Extension(1, name, count), expected_count=count)
            except Conflict as conflict:
                assert conflict.actual > count

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(claim_slots, "abcd"))
    assert [entry.payload for entry in store.read_all(*IDS)] == list(range(300))


def test_no_entry_is_lost_while_writers_are_killed(tmp_path):
    outcome = store_writers.run(tmp_path, writers=4, appends=10_000)
    assert outcome.wronged == []
    assert outcome.torn_writes >= 1


@pytest.mark.parametrize("code", [errno.ENOTSUP, errno.EINVAL, errno.EIO])
def test_a_plain_sync_does_where_a_full_one_is_unsupported(tmp_path, monkeypatch, code):
    def full_sync(fd, command):
        raise OSError(code, os.strerror(code))

    synced = []
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", 51, raising=False)
    monkeypatch.setattr(fcntl, "fcntl", full_sync)
    monkeypatch.setattr(os, "fsync", synced.append)
    with pytest.raises(OSError) if code == errno.EIO else contextlib.nullcontext():
        FsStore(tmp_path).append(*IDS, turn(1))
    assert synced
