from trpc_agent_sdk import sessions
from trpc_agent_sdk.memory import InMemoryMemoryService, RedisMemoryService, SqlMemoryService

from benchmarks.survey.factories.servers import own_schema, with_driver


def postgres(directory, url):
    settings = {"options": f"-c search_path={own_schema(directory, url)}"}
    return _sql(with_driver(url, "psycopg2"), connect_args=settings)


def redis(directory, url):
    return sessions.RedisSessionService(url), RedisMemoryService(url, enabled=True)


def sqlite(directory):
    return _sql(f"sqlite:///{directory}/sessions.db")


def memory(directory):
    return sessions.InMemorySessionService(), InMemoryMemoryService(enabled=True)


def _sql(url, **options):
    service = sessions.SqlSessionService(url, **options)
    return service, SqlMemoryService(url, enabled=True, **options)
