import contextlib
import os

import pytest

from sessioncheck.core.errors import CannotCheck
from sessioncheck.world import servers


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
