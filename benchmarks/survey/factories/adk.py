from google.adk import sessions
from google.adk.integrations.redis import RedisSessionService, RedisSessionServiceConfig
from google.adk.memory import InMemoryMemoryService, SqliteMemoryService
from google.adk.sessions.sqlite_session_service import SqliteSessionService

from benchmarks.survey.factories.servers import own_schema, with_driver


def postgres(directory, url):
    settings = {"server_settings": {"search_path": own_schema(directory, url)}}
    return sessions.DatabaseSessionService(with_driver(url, "asyncpg"), connect_args=settings)


def redis(directory, url):
    return RedisSessionService(RedisSessionServiceConfig(uri=url))


def database(directory):
    return sessions.DatabaseSessionService(f"sqlite+aiosqlite:///{directory}/sessions.db")


def sqlite(directory):
    service = SqliteSessionService(str(directory / "sessions.db"))
    return service, SqliteMemoryService(directory / "memory.db")


def memory(directory):
    return sessions.InMemorySessionService(), InMemoryMemoryService()
