"""Factories for google-adk's own services."""

from google.adk.sessions import DatabaseSessionService, InMemorySessionService
from google.adk.sessions.sqlite_session_service import SqliteSessionService


def in_memory(directory):
    return InMemorySessionService()


def sqlite(directory):
    return SqliteSessionService(str(directory / "sessions.db"))


def database(directory):
    return DatabaseSessionService(f"sqlite+aiosqlite:///{directory}/sessions.db")
