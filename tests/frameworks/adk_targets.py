"""Factories for google-adk's own services."""

from google.adk.memory import InMemoryMemoryService, SqliteMemoryService
from google.adk.sessions import (
    BufferedSessionService,
    DatabaseSessionService,
    InMemorySessionService,
)
from google.adk.sessions.sqlite_session_service import SqliteSessionService


def in_memory(directory):
    return InMemorySessionService(), InMemoryMemoryService()


def sqlite(directory):
    memory = SqliteMemoryService(directory / "memory.db")
    return SqliteSessionService(str(directory / "sessions.db")), memory


def buffered(directory):
    return BufferedSessionService(SqliteSessionService(str(directory / "sessions.db")))


def database(directory):
    return DatabaseSessionService(f"sqlite+aiosqlite:///{directory}/sessions.db")
