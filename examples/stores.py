"""Stores with one bug each, for the manual."""

from segmentlog import Conflict, FsStore


class Racy(FsStore):
    """Checks the count, and then appends: another writer can come between."""

    def append(self, session, segment, entry, *, expected_count=None):
        if expected_count is not None:
            exists = self.exists(session, segment)
            count = self.read_entry_count(session, segment) if exists else 0
            if count != expected_count:
                raise Conflict(expected_count, count)
        super().append(session, segment, entry)


class Forgetful(FsStore):
    """Takes an entry that equals the last one for a retry, and drops it."""

    def append(self, session, segment, entry, *, expected_count=None):
        if self.exists(session, segment) and self.read_all(session, segment)[-1:] == [entry]:
            return
        super().append(session, segment, entry, expected_count=expected_count)
