"""Factories for the frameworks' own stores."""

import contextlib

from langchain_community.chat_message_histories import SQLChatMessageHistory
from llama_index.core.storage.chat_store import SimpleChatStore
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from llama_index.storage.chat_store.redis import RedisChatStore
from redis import Redis
from sqlalchemy.ext.asyncio import create_async_engine
from strands.storage import LocalFileStorage


def simple_chat_store(directory):
    return SimpleChatStore()


@contextlib.asynccontextmanager
async def sql_memory_store(directory):
    engine = create_async_engine(f"sqlite+aiosqlite:///{directory}/db")
    yield SQLAlchemyChatStore("messages", async_engine=engine)
    await engine.dispose()


def redis_chat_store(directory, url):
    return RedisChatStore(redis_url=url)


def flush(directory, url):
    with Redis.from_url(url) as client:
        client.flushdb()


def sql_history(directory, session_id):
    return SQLChatMessageHistory(session_id, connection=f"sqlite:///{directory}/db")


def file_storage(directory):
    return LocalFileStorage(str(directory))
