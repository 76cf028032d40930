"""File stores that go wrong when the disk fails or the process dies."""

from tests.broken.catalogue import broken
from tests.broken.flaws import SwallowsWriteErrors
from tests.correct.openai import FileSession


@broken("errors-surface", check="faults")
class HidesAFullDisk(SwallowsWriteErrors, FileSession):
    """Acknowledges a batch that it could not write."""
