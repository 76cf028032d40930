"""What commit c4cae7e stored opens whole, and can be written to."""

import json
import shutil

import pytest
from click.testing import CliRunner

from segmentlog import FsStore, RedisStore, SqliteStore
from segmentlog.cli import main
from segmentlog.service import Event, SessionKey, SessionService
from tests.backends.release import EMPTY, FOLDER, ONLY_TRACED, answers
from tests.store.samples import CURRENT_KINDS, IDS, SESSION, exactly, turn


def saved(name):
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


@pytest.fixture(params=["fs", "sqlite", "redis"])
def released(request, tmp_path):
    """A handle on a copy, and what that commit's own code read there."""
    if request.param == "fs":
        store = FsStore(shutil.copytree(FOLDER / "files", tmp_path / "files"), sync=False)
    elif request.param == "sqlite":
        store = SqliteStore(shutil.copy(FOLDER / "sessions.db", tmp_path), sync=False)
    else:
        url = request.getfixturevalue("redis_url")
        import redis

        with redis.Redis.from_url(url) as client:
            for command, key, *values in saved("redis-keys"):
                client.execute_command(command, f"{tmp_path}:{key}", *values)
        store = RedisStore(url, prefix=f"{tmp_path}:segmentlog")
    with store:
        yield store, saved(f"{request.param}-answers")


def test_it_reads_as_it_did(released):
    store, expected = released
    assert exactly(answers(store)) == exactly(expected)


def test_it_takes_every_write(released):
    store, _ = released
    store.append(*IDS, turn(2), expected_count=len(CURRENT_KINDS))
    store.append(SESSION, EMPTY, turn(2), expected_count=0)
    assert store.read_all(*IDS) == [*CURRENT_KINDS, turn(2)]
    assert store.delete_session(ONLY_TRACED) and store.delete_session(SESSION)

    key = SessionKey("app", "ann", "s")
    SessionService(store).append_event(key, Event("user", state={"app:open": False}))
    SessionService(store).create_session("app", "cy", "u")
    service = SessionService(store)
    assert service.get_session(key).state == {"own": 1, "app:open": False, "user:tea": "green"}
    assert [key.id for key in service.list_sessions("app")] == ["s", "t", "u"]


def test_verify_finds_nothing_wrong_with_its_files():
    assert CliRunner().invoke(main, ["verify", str(FOLDER / "files")]).exit_code == 0
