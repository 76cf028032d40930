"""A store with a bug that no example-based test would see."""

from segmentlog import Conflict, FsStore


class Racy(FsStore):
    def append(self, session, segment, entry, *, expected_count=None):
        if expected_count is not None:
            exists = self.exists(session, segment)
            count = self.read_entry_count(session, segment) if exists else 0
            if count != expected_count:
                raise Conflict(expected_count, count)
        super().append(session, segment, entry)
