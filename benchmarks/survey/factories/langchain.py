import contextlib
import hashlib

from langchain_community import chat_message_histories as histories

from benchmarks.survey.factories.servers import own_schema, with_driver


def postgres(directory, session_id, url):
    schema = own_schema(directory, url)
    return _sql(session_id, with_driver(url, "psycopg"), options=f"-c search_path={schema}")


@contextlib.contextmanager
def redis(directory, session_id, url):
    history = histories.RedisChatMessageHistory(session_id, url, f"{directory.name}:")
    with history.redis_client:
        yield history


def sqlite(directory, session_id):
    return _sql(session_id, f"sqlite:///{directory}/history.db")


def file(directory, session_id):
    name = hashlib.sha256(session_id.encode()).hexdigest()
    return histories.FileChatMessageHistory(str(directory / name))


@contextlib.contextmanager
def _sql(session_id, url, **settings):
    history = histories.SQLChatMessageHistory(
        session_id, connection=url, engine_args={"connect_args": settings}
    )
    try:
        yield history
    finally:
        history.engine.dispose()
