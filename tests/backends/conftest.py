import contextlib
import secrets

import pytest

from segmentlog import FsStore, MemoryStore, RedisStore, SqliteStore


@pytest.fixture(params=["fs", "memory", "sqlite", "redis"])
def open_store(request, tmp_path):
    """Opens handles on one store. The file store is here as the standard for the others."""
    prefix, memory = secrets.token_hex(4), MemoryStore()
    url = request.getfixturevalue("redis_url") if request.param == "redis" else None

    def in_memory(dialect="current"):
        memory.dialect = dialect
        return memory

    make = {
        "fs": lambda **options: FsStore(tmp_path, sync=False, **options),
        "memory": in_memory,
        "sqlite": lambda **options: SqliteStore(tmp_path / "s.db", sync=False, **options),
        "redis": lambda **options: RedisStore(url, prefix=prefix, **options),
    }[request.param]
    with contextlib.ExitStack() as cleanup:
        yield lambda **options: cleanup.enter_context(make(**options))
