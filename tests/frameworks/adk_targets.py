"""Factories for google-adk's own services."""

from google.adk.memory import InMemoryMemoryService, SqliteMemoryService
from google.adk.sessions import (
    BufferedSessionService,
    DatabaseSessionService,
    InMemorySessionService,
)
from google.adk.sessions.sqlite_session_service import SqliteSessionService


def in_memory(directory):
    return InMemorySessionService()


def with_memory(directory):
    return in_memory(directory), InMemoryMemoryService()


def sqlite(directory):
    return SqliteSessionService(str(directory / "sessions.db"))


def buffered(directory):
    return BufferedSessionService(sqlite(directory)), SqliteMemoryService(directory / "memory.db")


def database(directory):
    return DatabaseSessionService(f"sqlite+aiosqlite:///{directory}/sessions.db")
