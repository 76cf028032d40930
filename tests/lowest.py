"""`python -m tests.lowest [EXTRA...]` tries each extra with the lowest releases that it allows.

Each gets an environment of its own, since one framework's needs would lift another's lowest.
"""

import os
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from sessioncheck.world import servers

ROOT = Path(__file__).resolve().parents[1]
#: For each extra, a store that passes.
STORES = {
    "adk": "tests.frameworks.adk_targets:with_memory --contract adk --volatile",
    "claude": "tests.correct.claude:FileStore --contract claude",
    "langchain": "tests.correct.langchain:History --contract langchain",
    "langgraph": "tests.correct.langgraph.files:FileSaver --contract langgraph",
    "langgraph-store": "tests.correct.langgraph.store:TableStore --contract langgraph-store",
    "llamaindex": "tests.correct.llamaindex:ChatStore --contract llamaindex",
    "llamaindex-memory": "tests.correct.llamaindex_memory:MemoryStore --contract llamaindex-memory",
    "openai": "tests.lowest:openai_session --contract openai --volatile",
    "redis": "env:REDIS_URL --contract service",
    "strands": "tests.correct.strands:Storage --contract strands",
    "trpc": "tests.frameworks.correct_trpc:factory --contract trpc --volatile",
}
SHORT = "--checks sequential --time 0 --seed 0 --jobs 1 --deadline 120"
LINT = ["ruff format --check --no-cache .", "ruff check --no-cache .", "mypy", "lint-imports"]


def openai_session(directory, session_id):
    from agents import SQLiteSession

    return SQLiteSession(session_id)  # on a file, early releases keep a lock after a failed write


def passes(extra, folder):
    install = ["uv", "pip", "install", "--quiet", "--python", folder]
    commands = [
        ["uv", "venv", "--quiet", "--python", sys.executable, folder],
        [*install, "--resolution", "lowest-direct", "-r", "pyproject.toml", "--extra", extra],
        [*install, "--no-deps", "--editable", "."],
    ]
    if extra == "lint":
        lines = LINT
    else:
        lines = [f"sessioncheck check {STORES[extra]} {SHORT} --save counterexamples/lowest"]
    for program, *arguments in map(str.split, lines):
        commands.append([f"{folder}/bin/{program}", *arguments])
    return all(subprocess.run(command, cwd=ROOT).returncode == 0 for command in commands)


def main():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    failed = []
    with servers.running("redis") as redis:
        os.environ["REDIS_URL"] = redis.url
        for extra in sys.argv[1:] or project["optional-dependencies"]:
            print(f"\n== {extra}", flush=True)
            with tempfile.TemporaryDirectory() as folder:
                if not passes(extra, folder):
                    failed.append(extra)
    if failed:
        sys.exit(f"These fail at their lower bounds: {', '.join(failed)}")


if __name__ == "__main__":
    main()
