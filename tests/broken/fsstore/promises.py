"""One store, or set of operations, for each of the contract's own properties."""

import contextlib
import os
import shutil
import time
from unittest import mock
from uuid import UUID

import segmentlog
from segmentlog import Corrupt, FsStore, from_json, to_json
from segmentlog.cli import verify
from segmentlog.codec import jsontext
from segmentlog.codec.encode import canonical_lines
from segmentlog.fs import tail
from tests.broken.catalogue import broken
from tests.broken.segments.operations import Operations


@broken("exact-bytes")
class SpellsFloatsAsPythonDoes(FsStore):
    """Writes `1e-07`, so that equal logs from two programs differ."""

    def append(self, *arguments, **options):
        with mock.patch.object(jsontext, "spell_float", lambda number, f32: repr(number)):
            super().append(*arguments, **options)


@broken("names-the-cause", check="corruption")
class SaysOnlyBadLine(FsStore):
    """Leaves the user to guess what is wrong with the file."""

    def read_all(self, session, segment):
        try:
            return super().read_all(session, segment)
        except Corrupt as error:
            raise Corrupt(error.path, error.line, "bad line") from None


@broken("refuses-unstorable")
class WritesNanAsNull(FsStore):
    """Copies a payload through an encoder that has no word for NaN."""

    def append(self, session, segment, entry, **options):
        if isinstance(getattr(entry, "payload", None), float):
            entry = from_json(to_json(entry))
        super().append(session, segment, entry, **options)


@broken("takes-loose-types")
class SkipsAHistoryThatIsAList(FsStore):
    """Takes anything but a tuple for no history."""

    def append(self, session, segment, entry, **options):
        if isinstance(getattr(entry, "history", None), list):
            entry = from_json(to_json(entry) | {"history": []})
        super().append(session, segment, entry, **options)


@broken("line-limit")
class WritesALineThatItCannotRead(FsStore):
    """Has a limit for reading only."""

    def append(self, *arguments, **options):
        with mock.patch.object(jsontext, "MAX_LINE_BYTES", 2**40):
            super().append(*arguments, **options)


@broken("verify-agrees", part="verify")
def digests_the_last_entry_only(log, segments, advance):
    """Starts the digest anew with each line, so a change before the last goes unnoticed."""
    with mock.patch.object(verify, "canonical_lines", lambda *given: canonical_lines(*given)[-1:]):
        yield from verify.verify(log, segments, advance)


@broken("keeps-whole-entries", check="corruption")
class TakesAnyTailForATornWrite(FsStore):
    """Moves aside the last brace of a pretty-printed log, so that repair drops that entry."""

    def append(self, *arguments, **options):
        with mock.patch.object(tail, "_may_end_a_bad_record", lambda log: False):
            super().append(*arguments, **options)


@broken("releases-files")
class NeverCloses(FsStore):
    """A long-lived process that opens a handle for each request runs out of descriptors."""

    def close(self):
        pass


@broken("keeps-access")
class OpensUpATruncatedLog(FsStore):
    """Gives the new file the usual mode, though the user had made the log private."""

    def truncate(self, session, segment, count, **options):
        super().truncate(session, segment, count, **options)
        os.chmod(self.root / str(session) / f"{segment}.jsonl", 0o644)


@broken("strange-files")
class DeletesThroughALink(FsStore):
    """Empties the directory that a session's link points to."""

    def delete_session(self, session):
        if (folder := self.root / str(session)).is_symlink() and folder.exists():
            shutil.rmtree(folder.resolve())
            folder.unlink()
            return True
        return super().delete_session(session)


@broken("refuses-misuse")
class TakesTextForAnId(FsStore):
    """Lists nothing for an id that was never parsed, and so hides the caller's slip."""

    def list_segments(self, session):
        return super().list_segments(session) if isinstance(session, UUID) else []


@broken("defaults", part="operations")
class StampsInSeconds(Operations):
    """The default time of an errored run is a thousand times too small."""

    def save_run_errored(*arguments, ts=None, **options):
        ts = int(time.time()) if ts is None else ts
        segmentlog.save_run_errored(*arguments, ts=ts, **options)


@broken("modified-at")
class LooksAtTheDirectoryOnly(FsStore):
    """An append changes a file's time, and not the directory's."""

    def session_modified_at(self, session):
        with contextlib.suppress(FileNotFoundError):
            return os.stat(self.root / str(session)).st_mtime_ns // 1_000_000


@broken("survives-power-cut", check="crash")
class MakesItsRootUnsynced(FsStore):
    """Syncs all that is in the root, but not the name of a root that it had to create."""

    def __init__(self, root):
        os.makedirs(root, exist_ok=True)
        super().__init__(root)
