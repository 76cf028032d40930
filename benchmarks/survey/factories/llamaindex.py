import contextlib

from llama_index.core.storage.chat_store import SimpleChatStore
from llama_index.core.storage.chat_store.sql import SQLAlchemyChatStore
from llama_index.storage.chat_store.postgres import PostgresChatStore
from llama_index.storage.chat_store.redis import RedisChatStore
from redis import Redis
from redis.asyncio import Redis as AsyncRedis
from sqlalchemy import create_engine
from sqlalchemy.ext.asyncio import async_sessionmaker, create_async_engine
from sqlalchemy.orm import sessionmaker

from benchmarks.survey.factories.servers import own_schema, with_driver


@contextlib.asynccontextmanager
async def postgres(directory, url):
    """Built as `from_uri` builds it, but from engines that can be closed afterwards."""
    schema = own_schema(directory, url)
    # Two of its statements leave out the schema, so that has to be on the search path.
    engine = create_engine(
        with_driver(url, "psycopg"), connect_args={"options": f"-c search_path={schema}"}
    )
    async_engine = create_async_engine(
        with_driver(url, "asyncpg"), connect_args={"server_settings": {"search_path": schema}}
    )
    try:
        yield PostgresChatStore(
            sessionmaker(engine), async_sessionmaker(async_engine), "chat", schema
        )
    finally:
        engine.dispose()
        await async_engine.dispose()


@contextlib.asynccontextmanager
async def redis(directory, url):
    """The store has no key prefix, so its clients keep the case's keys apart from others'."""
    prefix = f"{directory.name}:"

    def confined(client):
        send = client.execute_command
        client.execute_command = lambda command, key, *rest, **options: send(
            command, prefix + key, *rest, **options
        )
        client.set_response_callback(
            "KEYS", lambda keys, **_: [key.removeprefix(prefix.encode()) for key in keys]
        )
        return client

    with Redis.from_url(url) as client:
        async with AsyncRedis.from_url(url) as async_client:
            yield RedisChatStore(
                redis_client=confined(client), aredis_client=confined(async_client)
            )


def memory(directory):
    return SimpleChatStore()


@contextlib.asynccontextmanager
async def sqlite(directory):
    engine = create_async_engine(f"sqlite+aiosqlite:///{directory}/db")
    try:
        yield SQLAlchemyChatStore("messages", async_engine=engine)
    finally:
        await engine.dispose()
