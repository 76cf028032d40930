"""Stores that get creating, truncating, deleting, listing or tracing wrong."""

import time
from uuid import UUID

from segmentlog import FsStore, NotFound
from tests.broken.catalogue import broken
from tests.correct.plain import PlainStore


@broken("create-segment")
class CreatesByAppending(FsStore):
    """Leaves what the segment already held."""

    def create_segment(self, session, segment, entries):
        held = self.read_all(session, segment) if self.exists(session, segment) else []
        super().create_segment(session, segment, [*held, *entries])


@broken("missing-segment")
class ReadsAMissingLogAsEmpty(FsStore):
    """A mistyped id starts a blank conversation."""

    def read_all(self, session, segment):
        try:
            return super().read_all(session, segment)
        except NotFound:
            return []


@broken("segments-are-separate", tags=["minimum"])
class TruncatesTheNewestSegment(FsStore):
    """Assumes that a rewind is always of the session's newest segment."""

    def truncate(self, session, segment, count, **options):
        super().truncate(session, segment, count, **options)
        newest = self.list_segments(session)[0]
        if self.read_entry_count(session, newest) > count:
            super().truncate(session, newest, count)


@broken("truncate-prefix")
class CannotTruncateToNothing(PlainStore):
    """A count of 0 is taken to mean everything."""

    def cut(self, path, count):
        super().cut(path, count or self.count(path))


@broken("truncate-past-end")
class ClampsATruncation(FsStore):
    """Slices the log, so a count past the end succeeds."""

    def truncate(self, session, segment, count, **options):
        count = min(count, self.read_entry_count(session, segment))
        super().truncate(session, segment, count, **options)


@broken("delete-session")
class DeletesLogsOnly(PlainStore):
    """Leaves the session's folder, and says each time that there was something to delete."""

    def delete_session(self, session):
        for segment in self.list_segments(session):
            self.path(session, segment).unlink()
        return (self.root / str(session)).is_dir()


@broken("listing")
class ListsOldestFirst(FsStore):
    """Sorts segments in ascending order."""

    def list_segments(self, session):
        return sorted(super().list_segments(session))


@broken("listing")
class ListsTraceFiles(PlainStore):
    """Takes `<id>.trace.jsonl` for a segment."""

    def list_segments(self, session):
        names = [path.name for path in (self.root / str(session)).glob("*-*.jsonl")]
        return sorted({UUID(name.partition(".")[0]) for name in names}, reverse=True)


@broken("listing")
class ListsFlatFiles(PlainStore):
    """Takes any name at the top that is a UUID for a session, be it a file."""

    def list_sessions(self):
        return sorted((UUID(path.stem) for path in self.root.glob("*-*")), reverse=True)


@broken("lookup")
class SearchesRecentSessionsOnly(FsStore):
    """Gives up on a segment after the newest hundred sessions."""

    def lookup_session_of(self, segment):
        return next((s for s in self.list_sessions()[:100] if self.exists(s, segment)), None)


@broken("lookup")
class TakesEmptyForMissing(PlainStore):
    """A segment exists only if its file has some bytes."""

    def exists(self, session, segment):
        return super().exists(session, segment) and self.path(session, segment).stat().st_size > 0


@broken("trace-files")
class OverwritesTheTrace(PlainStore):
    """Opens the trace file for writing, where it should append."""

    def append_trace(self, session, segment, entry):
        self.path(session, segment, ".trace.jsonl").unlink(missing_ok=True)
        super().append_trace(session, segment, entry)


@broken("no-hang", tags=["hangs"])
class WaitsForAMissingLog(FsStore):
    """Polls without end for a log that nobody is going to write."""

    def read_all(self, session, segment):
        while not self.exists(session, segment):
            time.sleep(0.01)
        return super().read_all(session, segment)


@broken("append-read", check="exhaustive")
class AppendsAtARememberedOffset(PlainStore):
    """After a rewind, writes where it left the file, whatever has been appended since."""

    rewound = None

    def cut(self, path, count):
        super().cut(path, count)
        self.rewound = path, path.stat().st_size

    def add_line(self, path, line):
        if self.rewound and self.rewound[0] == path and path.exists():
            self.replace(path, path.read_bytes()[: self.rewound[1]])
        self.rewound = None
        super().add_line(path, line)
