"""Factories for LangGraph's own savers and stores."""

import contextlib

import psycopg
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.postgres.aio import AsyncPostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore


def memory(directory):
    return InMemorySaver()


def sqlite(directory):
    return SqliteSaver.from_conn_string(str(directory / "saver.db"))


def async_sqlite(directory):
    return AsyncSqliteSaver.from_conn_string(str(directory / "saver.db"))


def postgres(directory, url):
    return _set_up(PostgresSaver.from_conn_string(_own_schema(directory, url)))


def async_postgres(directory, url):
    return _async_set_up(AsyncPostgresSaver.from_conn_string(_own_schema(directory, url)))


def memory_store(directory):
    return InMemoryStore()


def sqlite_store(directory):
    return _set_up(SqliteStore.from_conn_string(str(directory / "store.db")))


def postgres_store(directory, url):
    return _set_up(PostgresStore.from_conn_string(_own_schema(directory, url)))


def drop(directory, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"DROP SCHEMA IF EXISTS {directory.name} CASCADE")


def _own_schema(directory, url):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(f"CREATE SCHEMA IF NOT EXISTS {directory.name}")
    return psycopg.conninfo.make_conninfo(url, options=f"-c search_path={directory.name}")


@contextlib.contextmanager
def _set_up(opening):
    with opening as store:
        store.setup()
        yield store


@contextlib.asynccontextmanager
async def _async_set_up(opening):
    async with opening as store:
        await store.setup()
        yield store
