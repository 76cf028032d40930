import contextlib
import os
import socket
from pathlib import Path

import pytest

from sessioncheck.core.errors import CannotCheck
from sessioncheck.search.run import Shard
from sessioncheck.world import servers

pytest_plugins = ["pytester", "tests.redis_server"]


@pytest.fixture
def pytester(pytester, monkeypatch):
    """The suites that it runs have a fixed seed, in place of a new one each time."""
    monkeypatch.setenv("PYTEST_ADDOPTS", "--sessioncheck-seed=1")
    return pytester


@pytest.fixture
def closed_port():
    """A loopback port that refuses connections. It is held, so that no server can take it."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture(scope="session")
def shared_data():
    """Public test data, which is kept beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing = pytest.fail if os.environ.get("SESSIONCHECK_NO_SKIPS") else pytest.skip
        missing("the public test data is not beside the checkout")
    return folder


@pytest.fixture(
    params=[Shard(0, 5), pytest.param(Shard(), marks=pytest.mark.long)], ids=["a fifth", "whole"]
)
def shard(request):
    """How much of each check's minimum a correct store is put through."""
    return request.param


@pytest.fixture(scope="session")
def server_of():
    """Gives this process's throwaway server of a kind."""
    running = {}
    with contextlib.ExitStack() as cleanup:

        def server(kind):
            try:
                running[kind] = running.get(kind) or cleanup.enter_context(servers.running(kind))
            except CannotCheck as error:
                missing = pytest.fail if os.environ.get("SESSIONCHECK_NO_SKIPS") else pytest.skip
                missing(str(error))
            return running[kind]

        yield server
