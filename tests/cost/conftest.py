from tests.engine.conftest import command
from tests.report.conftest import browse

__all__ = ["browse", "command"]
