"""Fills each backend, and notes what it then answers. `released/` is the work of commit c4cae7e:

PYTHONPATH=CHECKOUT_OF_THAT_COMMIT/impl:. python -m tests.backends.release
"""

import json
from pathlib import Path
from uuid import UUID

import segmentlog as sl
from segmentlog.service import Call, Event, Result, SessionService
from tests.redis_server import running_redis
from tests.store.samples import CONVERSATION, CURRENT_KINDS, IDS, SESSION

FOLDER = Path(__file__).parent / "released"
EMPTY = UUID("01900000-0002-7000-8000-000000000001")
TRUNCATED = UUID("01900000-0002-7000-8000-000000000002")
ONLY_TRACED = UUID("01900000-0003-7000-8000-000000000003")


def fill(store):
    for entry in CURRENT_KINDS:
        store.append(*IDS, entry)
    sl.fork_at(store, *IDS, 1)
    store.create_segment(SESSION, EMPTY, [])
    store.create_segment(SESSION, TRUNCATED, CONVERSATION)
    store.truncate(SESSION, TRUNCATED, 0)
    store.append_trace(ONLY_TRACED, EMPTY, sl.trace.Lifecycle(ts=1, turn=1, label="a"))

    service = SessionService(store)
    key = service.create_session("app", "ann", "s", state={"own": 1, "app:open": True}).key
    service.append_event(key, Event("user", ("green tea",), state={"user:tea": "green"}))
    service.append_event(key, Event("agent", (Call("c", "brew", {"cups": 1.0}),)))
    service.append_event(key, Event("tool", (Result("c", "brew", None),)))
    service.store_memory(key)
    service.summarise(key, "so far", keep=1)
    for number in range(35):  # an app's log of more than a page
        service.delete_session(service.create_session("app", "bob", state={"user:n": number}).key)
    service.create_session("app", "bob", "t")


def answers(store):
    service = SessionService(store)
    logs = {
        str(session): {
            str(segment): [store.read_all(session, segment), store.lookup_session_of(segment)]
            for segment in store.list_segments(session)
        }
        for session in store.list_sessions()
    }
    sessions = [service.get_session(key) for key in service.list_sessions("app")]
    memories = service.search_memory("app", "ann", "tea")
    return sl.to_json({"logs": logs, "sessions": sessions, "memories": memories})


def keys_of(client):
    """By the command that makes each key, with its arguments."""
    commands = []
    for key in sorted(client.keys()):
        match client.type(key):
            case "set":
                commands.append(["SADD", key, *sorted(client.smembers(key))])
            case "list":
                commands.append(["RPUSH", key, *client.lrange(key, 0, -1)])
            case _:
                commands.append(["SET", key, client.get(key)])
    return commands


def _save(name, data):
    (FOLDER / f"{name}.json").write_text(json.dumps(data) + "\n", encoding="utf-8")


def main():
    import redis

    with running_redis() as port, redis.Redis("127.0.0.1", port, decode_responses=True) as client:
        stores = {
            "fs": sl.FsStore(FOLDER / "files"),
            "sqlite": sl.SqliteStore(FOLDER / "sessions.db"),
            "redis": sl.RedisStore(f"redis://127.0.0.1:{port}"),
        }
        for name, store in stores.items():
            with store:
                fill(store)
                _save(f"{name}-answers", answers(store))
        _save("redis-keys", keys_of(client))


if __name__ == "__main__":
    main()
