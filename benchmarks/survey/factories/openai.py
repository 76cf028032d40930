import contextlib

from agents import OpenAIResponsesCompactionSession, SQLiteSession
from agents.extensions import memory

from benchmarks.survey.factories.servers import own_schema, with_driver


def postgres(directory, session_id, url):
    settings = {"server_settings": {"search_path": own_schema(directory, url)}}
    return _alchemy(session_id, with_driver(url, "asyncpg"), connect_args=settings)


def redis(directory, session_id, url):
    return memory.RedisSession.from_url(session_id, url=url, key_prefix=directory.name)


def sqlite(directory, session_id):
    return SQLiteSession(session_id, directory / "sessions.db")


def async_sqlite(directory, session_id):
    return memory.AsyncSQLiteSession(session_id, directory / "sessions.db")


def advanced(directory, session_id):
    path = directory / "sessions.db"
    return memory.AdvancedSQLiteSession(session_id=session_id, db_path=path, create_tables=True)


def alchemy(directory, session_id):
    return _alchemy(session_id, f"sqlite+aiosqlite:///{directory}/sessions.db")


@contextlib.contextmanager
def compacting(directory, session_id):
    with contextlib.closing(sqlite(directory, session_id)) as inner:
        yield OpenAIResponsesCompactionSession(session_id, inner)


@contextlib.contextmanager
def encrypted(directory, session_id):
    with contextlib.closing(sqlite(directory, session_id)) as inner:
        yield memory.EncryptedSession(session_id, inner, "no secret", ttl=10**9)


@contextlib.asynccontextmanager
async def _alchemy(session_id, url, **options):
    session = memory.SQLAlchemySession.from_url(
        session_id, url=url, engine_kwargs=options, create_tables=True
    )
    try:
        yield session
    finally:
        await session.engine.dispose()
