"""The OpenAI Agents SDK's own sessions, in whichever release is installed."""

import contextlib

from agents import OpenAIResponsesCompactionSession, SQLiteSession
from agents.extensions.memory import AdvancedSQLiteSession, SQLAlchemySession


def sqlite(directory, session_id):
    return SQLiteSession(session_id, directory / "sessions.db")


def compacting(directory, session_id):
    return OpenAIResponsesCompactionSession(session_id, sqlite(directory, session_id))


def advanced(directory, session_id):
    path = directory / "sessions.db"
    return AdvancedSQLiteSession(session_id=session_id, db_path=path, create_tables=True)


@contextlib.asynccontextmanager
async def alchemy(directory, session_id):
    url = f"sqlite+aiosqlite:///{directory}/sessions.db"
    session = SQLAlchemySession.from_url(session_id, url=url, create_tables=True)
    yield session
    await session.engine.dispose()
