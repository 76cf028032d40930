"""The built-in targets other than `fs`. Handles on one directory share their data."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from segmentlog import MemoryStore, RedisStore, SqliteStore
from segmentlog.backends.redis_link import Server
from sessioncheck.core.errors import CannotCheck
from sessioncheck.targets.target import Target
from sessioncheck.world import servers

#: The set of directories that have keys. Without it, each case would scan the whole database.
_REGISTRY = "sessioncheck:directories"
_CONNECT_SECONDS = 5.0


def memory() -> Target:
    stores: dict[Path, MemoryStore] = {}

    def discard(directory: Path) -> None:
        for below in [path for path in stores if path.is_relative_to(directory)]:
            del stores[below]

    return Target(
        "memory",
        lambda path: stores.setdefault(path, MemoryStore()),
        discard=discard,
        in_memory=True,
    )


def sqlite() -> Target:
    return Target("sqlite", lambda directory: SqliteStore(directory / "sessions.db"))


def redis(url: str, variable: str | None = None) -> Target:
    """Raises `CannotCheck` unless the server answers."""
    with _needing_redis():
        server = Server(url, _CONNECT_SECONDS)
        with server.client() as client:
            client.ping()

    def store_of(directory: Path, url: str = url) -> RedisStore:
        return RedisStore(url, prefix=f"sessioncheck:{directory}")

    def open_store(directory: Path, url: str = url) -> RedisStore:
        with server.client() as client:
            client.sadd(_REGISTRY, str(directory))
        return store_of(directory, url)

    def discard(directory: Path) -> None:
        # A server that has gone ends the run here, so its errors do not count as findings.
        with _needing_redis(), server.client() as client:
            for name in client.smembers(_REGISTRY):
                if (below := Path(name.decode())).is_relative_to(directory):
                    with store_of(below) as store:
                        for session in store.list_sessions():
                            store.delete_session(session)
                    client.delete(f"{store.prefix}:cancelled")
                    client.srem(_REGISTRY, name)

    named = servers.Server(url, variable=variable)
    # Through the relay, a certificate would be for the wrong host.
    relayed = named if url.startswith("redis://") else None
    return Target(
        named.name, open_store, discard=discard, server=relayed, promises=frozenset(["processes"])
    )


@contextlib.contextmanager
def _needing_redis() -> Iterator[None]:
    try:
        yield
    except (ImportError, OSError, ValueError) as error:
        raise CannotCheck(str(error)) from None
