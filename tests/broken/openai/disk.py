"""File stores that go wrong when the disk fails or the process dies."""

from tests.broken.catalogue import broken
from tests.broken.flaws import LatchesAnError, RewritesInPlace, SwallowsWriteErrors
from tests.correct.openai import FileSession


@broken("errors-surface", check="faults")
class HidesAFullDisk(SwallowsWriteErrors, FileSession):
    """Acknowledges a batch that it could not write."""


@broken("failure-is-atomic", check="faults")
class EmptiesTheFileFirst(RewritesInPlace, FileSession):
    """Rewrites a file in place to remove part of it, so a failure loses the rest."""


@broken("recovers-from-fault", check="faults")
class StopsAfterOneFailure(LatchesAnError, FileSession):
    """One failed write turns the handle off for good."""


@broken("survives-kill", check="crash")
class GluesToATornTail(FileSession):
    """Appends straight after the half of a line that a dead process left."""

    def cut_torn_tail(self, path):
        pass
