"""Stores that go wrong only when calls overlap."""

import collections
import contextlib
import fcntl
import functools
import os
import threading

from segmentlog import Conflict, FsStore
from tests.broken.catalogue import broken
from tests.correct.plain import PlainStore

racy = functools.partial(broken, check="concurrency")


@racy("linearizable", tags=["core"])
class AppendsInTwoWrites(PlainStore):
    """Trusts O_APPEND in place of a lock, but writes the record and its line feed apart."""

    def append(self, session, segment, entry, *, expected_count=None):
        if expected_count is not None or not self.exists(session, segment):
            return super().append(session, segment, entry, expected_count=expected_count)
        with open(self.path(session, segment), "ab", buffering=0) as file:
            file.write(self.encode(entry)[:-1])
            file.write(b"\n")
            self.sync_file(file)


@racy("linearizable", tags=["core", "slow"])
class RepairsUnderAThreadLock(PlainStore):
    """Mends the tail under a lock that other processes do not see, and so cuts their entries."""

    lock = threading.Lock()

    def append(self, session, segment, entry, *, expected_count=None):
        with self.lock:
            if (path := self.path(session, segment)).exists() and (torn := self.split(path)[2]):
                end = path.stat().st_size - len(torn)
                self.set_aside(path, torn)
                os.truncate(path, end)
        super().append(session, segment, entry, expected_count=expected_count)


@racy("linearizable", tags=["core"])
class ChecksThenAppends(FsStore):
    """Compares the count in one call, and writes in the next."""

    def append(self, session, segment, entry, *, expected_count=None):
        if expected_count is not None:
            count = self.read_entry_count(session, segment) if self.exists(session, segment) else 0
            if count != expected_count:
                raise Conflict(expected_count, count)
        super().append(session, segment, entry)


@racy("linearizable", tags=["minimum", "slow"])
class TruncatesInTwoCalls(FsStore):
    """Reads, then writes the prefix back, so an append that was checked for can be lost."""

    def truncate(self, session, segment, count, *, expected_count=None):
        entries = self.read_all(session, segment)
        if expected_count != len(entries) or count > len(entries):
            return super().truncate(session, segment, count, expected_count=expected_count)
        self.create_segment(session, segment, entries[:count])


@racy("linearizable", tags=["minimum"])
class ReadsWithoutTheLock(PlainStore):
    """A reader can see an entry that a failing writer is about to take back."""

    def read_all(self, session, segment):
        return self.entries(self.existing(session, segment))


@racy("linearizable")
class LocksPerProcess(PlainStore):
    """Uses `lockf`, which keeps out other processes but not other threads."""

    @contextlib.contextmanager
    def locked(self):
        with open(self.root / ".lock", "a") as file:
            fcntl.lockf(file, fcntl.LOCK_EX)
            yield


@racy("no-deadlock", tags=["hangs", "minimum", "slow"])
class TakesLocksInBothOrders(FsStore):
    """An append locks the log and then the index, and a truncation the other way round."""

    def __init__(self, root):
        super().__init__(root)
        self.locks = collections.defaultdict(threading.Lock)

    def append(self, *arguments, **options):
        with self.locks["log"], self.locks["index"]:
            super().append(*arguments, **options)

    def truncate(self, *arguments, **options):
        with self.locks["index"], self.locks["log"]:
            super().truncate(*arguments, **options)
