"""Stores that are right until the process forks."""

from unittest import mock

from segmentlog import SqliteStore
from segmentlog.backends import sqlite_link
from tests.broken.catalogue import broken


@broken("append-read", tags=["minimum"])
class CarriesSqliteAcrossAFork(SqliteStore):
    """The child believes that it holds the parent's locks, and the parent deletes its log."""

    def __init__(self, directory):
        with mock.patch.object(sqlite_link, "_databases", set()):
            super().__init__(directory / "sessions.db", sync=False)


@broken("survives-fork", level="implied", tags=["minimum"])
class NeverThoughtOfForks(CarriesSqliteAcrossAFork):
    """The same in a store that makes no promise about it."""

    like_segmentlog = False
