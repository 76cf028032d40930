from tests.engine.conftest import command
from tests.report.conftest import browse
from tests.servers.conftest import server_of

__all__ = ["browse", "command", "server_of"]
