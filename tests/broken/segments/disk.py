"""Stores that go wrong only when the disk fails, or the process or the machine stops."""

import contextlib
import functools
import shutil
import threading

from segmentlog import FsStore
from tests.broken.catalogue import broken
from tests.correct.plain import PlainStore

faulty = functools.partial(broken, check="faults")
fragile = functools.partial(broken, check="crash")


@faulty("errors-surface", tags=["core"])
class IgnoresAShortWrite(PlainStore):
    """Does not look at how many bytes the write took."""

    def write(self, path, mode, content):
        with open(path, mode, buffering=0) as file:
            file.write(content)
            self.sync_file(file)


@faulty("errors-surface", tags=["core"])
class SwallowsAFailedAppend(FsStore):
    """Acknowledges an entry that the disk refused."""

    def append(self, *arguments, **options):
        with contextlib.suppress(OSError):
            super().append(*arguments, **options)


@faulty("survives-power-cut")
class SwallowsAFailedSync(PlainStore):
    """Treats `fsync` as a hint."""

    def sync_file(self, file):
        with contextlib.suppress(OSError):
            super().sync_file(file)


@faulty("errors-surface")
class ReadsAFailingDiskAsEmpty(FsStore):
    """Answers an I/O error with an empty log."""

    def read_all(self, session, segment):
        with contextlib.suppress(OSError):
            return super().read_all(session, segment)
        return []


@faulty("recovers-from-fault", tags=["core", "hangs"])
class KeepsTheLockAfterAFailure(FsStore):
    """Releases its lock after the write, and not in a `finally`."""

    def __init__(self, root):
        super().__init__(root)
        self.lock = threading.Lock()

    def append(self, *arguments, **options):
        self.lock.acquire()
        try:
            super().append(*arguments, **options)
        except OSError:
            raise
        except Exception:
            self.lock.release()
            raise
        self.lock.release()


@faulty("failure-is-atomic")
class StopsRecordingForGood(FsStore):
    """After one full disk, drops every later entry."""

    recording = True

    def append(self, *arguments, **options):
        try:
            if self.recording:
                super().append(*arguments, **options)
        except OSError:
            self.recording = False
            raise


@faulty("failure-is-atomic")
class ShowsWhatItFailedToWrite(FsStore):
    """An entry enters the live history first, and stays there although its write failed."""

    def __init__(self, root):
        super().__init__(root)
        self.unwritten = {}

    def append(self, session, segment, entry, **options):
        try:
            super().append(session, segment, entry, **options)
        except OSError:
            self.unwritten[session, segment] = [entry]
            raise

    def read_all(self, session, segment):
        return super().read_all(session, segment) + self.unwritten.get((session, segment), [])


@faulty("failure-is-atomic")
class ClearsBeforeItWrites(PlainStore):
    """Empties the old log first, so a failed rewrite leaves nothing."""

    def replace(self, path, content):
        path.write_bytes(b"")
        super().replace(path, content)


@fragile("survives-kill", tags=["core"])
class TruncatesByRewriting(PlainStore):
    """Opens the log for writing, and puts the prefix back."""

    def cut(self, path, count):
        self.write(path, "wb", self.prefix(path, count))


@fragile("survives-kill")
class DeletesFileByFile(PlainStore):
    """A killed deletion leaves part of the session."""

    def delete_session(self, session):
        with self.locked():
            if existed := (self.root / str(session)).is_dir():
                shutil.rmtree(self.root / str(session))
                self.sync_folder(self.root)
            return existed


@fragile("survives-kill")
class TripsOverItsOwnDraft(PlainStore):
    """Creates its temporary file exclusively, so one that a crash left blocks every rewrite."""

    def write(self, path, mode, content):
        super().write(path, mode.replace("w", "x"), content)


@fragile("survives-power-cut", tags=["core"])
class RenamesBeforeSyncing(PlainStore):
    """The new name can reach the disk before the bytes do."""

    def replace(self, path, content):
        draft = path.with_suffix(".new")
        with open(draft, "wb") as file:
            file.write(content)
            file.flush()
            draft.replace(path)
            self.sync_file(file)
        self.sync_names(path)


@fragile("survives-power-cut", tags=["core"])
class NeverSyncsAFolder(PlainStore):
    """Syncs the bytes of a file, but not its name."""

    def sync_folder(self, folder):
        pass


@fragile("survives-power-cut")
class SyncsBeforeFlushing(PlainStore):
    """Calls `fsync` while the bytes are still in Python's buffer."""

    def write(self, path, mode, content):
        with open(path, mode) as file:
            file.write(content)
            self.sync_file(file)
