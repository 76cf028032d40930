"""The stores and agents of the survey."""

import json
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FACTORIES = "benchmarks.survey.factories"
_FRAMEWORKS = {
    "adk": "ADK",
    "claude": "Claude",
    "langchain": "LangChain",
    "langgraph": "LangGraph",
    "llamaindex": "LlamaIndex",
    "openai": "OpenAI",
    "strands": "Strands",
    "trpc": "tRPC",
}


@dataclass(frozen=True)
class Store:
    name: str
    title: str
    package: str
    on: str
    contract: str
    target: str

    @property
    def is_javascript(self):
        return self.package.startswith("@")

    @property
    def framework(self):
        if self.contract == "agent":
            return f"{_FRAMEWORKS[self.name.removeprefix('agent:')]} agent"
        name = _FRAMEWORKS[self.contract.partition("-")[0]]
        return f"{name} JS" if self.is_javascript else name

    @property
    def version(self):
        if self.is_javascript:
            manifest = ROOT / "node_modules" / self.package / "package.json"
            return json.loads(manifest.read_bytes())["version"]
        return metadata.version(self.package)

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
        if self.contract == "agent":
            options += ["--tools", "pay"]
        return options


def _of(contract, package, *rows):
    module = contract.partition("-")[0]
    return [
        Store(f"{module}:{name}", title, package, on, contract, f"{FACTORIES}.{module}:{name}")
        for name, title, on in rows
    ]


def _in_javascript(name, title, package, on="memory", contract="langgraph"):
    file = "savers.ts" if contract == "langgraph" else "sessions.ts"
    target = f"{ROOT}/examples/typescript/{file}:{name}"
    return Store(f"js:{name}", title, package, on, contract, target)


def _agent(name, title, package, target):
    return Store(f"agent:{name}", title, package, "SQLite", "agent", target)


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
    *_of("llamaindex-memory", "llama-index-core", ("sqlite", "SQLAlchemyChatStore", "SQLite")),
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
    _in_javascript(
        "postgres", "PostgresSaver", "@langchain/langgraph-checkpoint-postgres", "PostgreSQL"
    ),
    _in_javascript("sqlite", "SqliteSaver", "@langchain/langgraph-checkpoint-sqlite", "SQLite"),
    _in_javascript("memory", "MemorySaver", "@langchain/langgraph-checkpoint"),
    _in_javascript("openai", "MemorySession", "@openai/agents-core", contract="openai"),
    _in_javascript(
        "claude", "InMemorySessionStore", "@anthropic-ai/claude-agent-sdk", contract="claude"
    ),
    _agent("langgraph", "create_agent", "langchain", f"{FACTORIES}.langgraph_agent:AsItComes"),
    _agent("openai", "Runner", "openai-agents", "examples.agents.openai_agent:open_agent"),
    _agent("adk", "Runner", "google-adk", "examples.agents.adk_agent:AsItComes"),
]
STORES = {store.name: store for store in _ALL}
