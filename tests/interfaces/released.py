"""Factories for the frameworks' own stores."""

import hashlib

from langchain_community.chat_message_histories import FileChatMessageHistory, SQLChatMessageHistory
from llama_index.core.storage.chat_store import SimpleChatStore
from llama_index.storage.chat_store.redis import RedisChatStore
from redis import Redis
from strands.storage import InMemoryStorage, LocalFileStorage


def simple_chat_store(directory):
    return SimpleChatStore()


def redis_chat_store(directory, url):
    return RedisChatStore(redis_url=url)


def flush(directory, url):
    with Redis.from_url(url) as client:
        client.flushdb()


def sql_history(directory, session_id):
    return SQLChatMessageHistory(session_id, connection=f"sqlite:///{directory}/db")


def file_history(directory, session_id):
    return FileChatMessageHistory(str(directory / hashlib.sha256(session_id.encode()).hexdigest()))


def memory_storage(directory):
    return InMemoryStorage()


def file_storage(directory):
    return LocalFileStorage(str(directory))
