"""Factories for trpc-agent-py's own services. The Redis ones go to the server in `REDIS_URL`."""

import os

from trpc_agent_sdk import memory, sessions


def in_memory(directory):
    return sessions.InMemorySessionService(), memory.InMemoryMemoryService(enabled=True)


def sql(directory):
    url = f"sqlite:///{directory}/sessions.db"
    return sessions.SqlSessionService(url), memory.SqlMemoryService(url, enabled=True)


def redis(directory, **options):
    url = os.environ["REDIS_URL"]
    return (
        sessions.RedisSessionService(url, **options),
        memory.RedisMemoryService(url, enabled=True, **options),
    )


def redis_async(directory):
    return redis(directory, is_async=True, decode_responses=True)


def sql_async(directory):
    return sessions.SqlSessionService(f"sqlite+aiosqlite:///{directory}/s.db", is_async=True)
