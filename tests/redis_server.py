"""A real redis-server for tests, on a free loopback port."""

import contextlib
import importlib.util
import os
import shutil
import socket
import subprocess
import tempfile

import pytest

_ATTEMPTS = 5


def _free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_redis(*options):
    """Yields the port of a new, empty server that saves nothing."""
    for _ in range(_ATTEMPTS):  # another process can take the port before the server does
        port = _free_port()
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
        with (
            tempfile.TemporaryDirectory() as folder,
            subprocess.Popen([*command, *options], cwd=folder, stdout=subprocess.PIPE) as server,
        ):
            try:
                if any(b"Ready to accept connections" in line for line in server.stdout):
                    yield port
                    return
            finally:
                server.kill()
    raise RuntimeError("redis-server would not start")


@pytest.fixture(scope="session")
def start_redis():
    """`running_redis`, for a test that needs a server of its own."""
    if not (shutil.which("redis-server") and importlib.util.find_spec("redis")):
        missing = pytest.fail if os.environ.get("SESSIONCHECK_NO_SKIPS") else pytest.skip
        missing("redis-server or redis-py is not installed")
    return running_redis


@pytest.fixture(scope="session")
def redis_url(start_redis):
    with start_redis() as port:
        yield f"redis://127.0.0.1:{port}/0"
