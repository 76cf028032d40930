"""The stores of the survey."""

from dataclasses import dataclass

FACTORIES = "benchmarks.survey.factories"


@dataclass(frozen=True)
class Store:
    #: Its factory, as `module:function` in `factories`.
    name: str
    title: str
    package: str
    on: str
    contract: str

    @property
    def target(self):
        return f"{FACTORIES}.{self.name}"

    @property
    def server(self):
        return {"PostgreSQL": "postgres", "Redis": "redis"}.get(self.on)

    @property
    def options(self):
        """What the `sessioncheck` command must be told of this store."""
        options = ["--contract", self.contract]
        if self.server:
            cleanup = f"{FACTORIES}.servers:clean_{self.server}"
            options += ["--server", self.server, "--cleanup", cleanup]
        if self.on == "memory":
            options.append("--volatile")
        return options


def _of(contract, package, *rows):
    module = contract.removesuffix("-store")
    return [
        Store(f"{module}:{factory}", title, package, on, contract) for factory, title, on in rows
    ]


_ALL = [
    *_of(
        "openai",
        "openai-agents",
        ("postgres", "SQLAlchemySession", "PostgreSQL"),
        ("redis", "RedisSession", "Redis"),
        ("sqlite", "SQLiteSession", "SQLite"),
        ("async_sqlite", "AsyncSQLiteSession", "SQLite"),
        ("advanced", "AdvancedSQLiteSession", "SQLite"),
        ("alchemy", "SQLAlchemySession", "SQLite"),
        ("compacting", "OpenAIResponsesCompactionSession", "SQLite"),
        ("encrypted", "EncryptedSession", "SQLite"),
    ),
    *_of("claude", "claude-agent-sdk", ("memory", "InMemorySessionStore", "memory")),
    *_of(
        "langgraph",
        "langgraph-checkpoint-postgres",
        ("postgres", "PostgresSaver", "PostgreSQL"),
        ("async_postgres", "AsyncPostgresSaver", "PostgreSQL"),
    ),
    *_of(
        "langgraph",
        "langgraph-checkpoint-sqlite",
        ("sqlite", "SqliteSaver", "SQLite"),
        ("async_sqlite", "AsyncSqliteSaver", "SQLite"),
    ),
    *_of("langgraph", "langgraph-checkpoint", ("memory", "InMemorySaver", "memory")),
    *_of(
        "langgraph-store",
        "langgraph-checkpoint-postgres",
        ("postgres_store", "PostgresStore", "PostgreSQL"),
        ("async_postgres_store", "AsyncPostgresStore", "PostgreSQL"),
    ),
    *_of(
        "langgraph-store",
        "langgraph-checkpoint-sqlite",
        ("sqlite_store", "SqliteStore", "SQLite"),
        ("async_sqlite_store", "AsyncSqliteStore", "SQLite"),
    ),
    *_of("langgraph-store", "langgraph-checkpoint", ("memory_store", "InMemoryStore", "memory")),
    *_of(
        "adk",
        "google-adk",
        ("postgres", "DatabaseSessionService", "PostgreSQL"),
        ("redis", "RedisSessionService", "Redis"),
        ("database", "DatabaseSessionService", "SQLite"),
        ("sqlite", "SqliteSessionService", "SQLite"),
        ("memory", "InMemorySessionService", "memory"),
    ),
    *_of(
        "llamaindex",
        "llama-index-storage-chat-store-postgres",
        ("postgres", "PostgresChatStore", "PostgreSQL"),
    ),
    *_of(
        "llamaindex", "llama-index-storage-chat-store-redis", ("redis", "RedisChatStore", "Redis")
    ),
    *_of("llamaindex", "llama-index-core", ("memory", "SimpleChatStore", "memory")),
    *_of(
        "langchain",
        "langchain-community",
        ("postgres", "SQLChatMessageHistory", "PostgreSQL"),
        ("redis", "RedisChatMessageHistory", "Redis"),
        ("sqlite", "SQLChatMessageHistory", "SQLite"),
        ("file", "FileChatMessageHistory", "files"),
    ),
    *_of(
        "strands",
        "strands-agents",
        ("file", "LocalFileStorage", "files"),
        ("memory", "InMemoryStorage", "memory"),
    ),
    *_of(
        "trpc",
        "trpc-agent-py",
        ("postgres", "SqlSessionService", "PostgreSQL"),
        ("redis", "RedisSessionService", "Redis"),
        ("sqlite", "SqlSessionService", "SQLite"),
        ("memory", "InMemorySessionService", "memory"),
    ),
]
STORES = {store.name: store for store in _ALL}
