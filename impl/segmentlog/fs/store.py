"""`FsStore`."""

import contextlib
import fcntl
import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self
from uuid import UUID

from segmentlog.codec.decode import wide_encoding
from segmentlog.codec.encode import encode_line, encode_trace_line
from segmentlog.dialects import Dialect, dialect_named
from segmentlog.entries import Entry
from segmentlog.errors import Conflict, Corrupt, NotFound
from segmentlog.fs import disk
from segmentlog.fs.logfile import LogFile
from segmentlog.fs.memo import Memos
from segmentlog.fs.tail import mend_tail
from segmentlog.ids import parse_id
from segmentlog.trace import TraceEntry

LOG_SUFFIX = ".jsonl"
TRACE_SUFFIX = ".trace.jsonl"


class FsStore:
    """A `Store` in a directory, which any number of threads, handles and processes may share.

    An acknowledged write survives a power cut; with `sync=False`, only a killed process.
    No method calls another public one, so a subclass may override each on its own.
    """

    #: Tells sessioncheck to hold the store to this package's own choices.
    like_segmentlog = True

    def __init__(
        self, root: str | os.PathLike[str], *, sync: bool = True, dialect: str = "current"
    ) -> None:
        self.root = Path(os.path.abspath(root))
        self.sync = sync
        self.dialect = dialect_named(dialect).name
        self.__root = str(self.root)
        self.__memos = Memos()

    def append(
        self, session: UUID, segment: UUID, entry: Entry, *, expected_count: int | None = None
    ) -> None:
        line = encode_line(entry, dialect_named(self.dialect))
        directory, path = self.__paths(session, segment)
        if not self.__append_again(directory, path, line, expected_count):
            self.__append(directory, path, line, expected_count)

    def append_trace(self, session: UUID, segment: UUID, entry: TraceEntry) -> None:
        line = encode_trace_line(entry, dialect_named(self.dialect))
        directory, path = self.__paths(session, segment, TRACE_SUFFIX)
        if not self.__append_again(directory, path, line, None):
            self.__append(directory, path, line, None)

    def create_segment(self, session: UUID, segment: UUID, entries: Iterable[Entry]) -> None:
        dialect = dialect_named(self.dialect)
        content = b"".join([encode_line(entry, dialect) for entry in entries])
        directory, path = self.__paths(session, segment)
        lock = self.__lock_or_create(directory)
        try:
            disk.replace_file(path, [content], sync=self.sync)
        finally:
            disk.unlock(lock)
        self.__memos.forget(path)

    def truncate(
        self, session: UUID, segment: UUID, count: int, *, expected_count: int | None = None
    ) -> None:
        if count < 0:
            raise ValueError(f"cannot keep {count} entries")
        path = self.__paths(session, segment)[1]
        with open_log(path, segment, dialect_named(self.dialect), exclusive=True) as log:
            actual = log.validate()
            if expected_count is not None and expected_count != actual:
                raise Conflict(expected_count, actual)
            if count > actual:
                raise Corrupt(Path(path), count, f"cannot keep {count} entries of {actual}")
            if count < actual:
                # A new file, not `ftruncate`: readers and remembered counts rely on that.
                disk.replace_file(path, log.chunks(0, log.end_of_entry(count)), sync=self.sync)
            elif self.sync:
                disk.sync_entries(path)  # this may be the retry of a truncation that failed there
        self.__memos.forget(path)

    def delete_session(self, session: UUID) -> bool:
        directory = f"{self.__root}/{_name(session)}"
        self.__memos.forget(directory)
        return disk.remove_directory(directory, sync=self.sync)

    def read_all(self, session: UUID, segment: UUID) -> list[Entry]:
        path = self.__paths(session, segment)[1]
        with open_log(path, segment, dialect_named(self.dialect)) as log:
            return list(itertools.chain.from_iterable(log.entries()))

    def read_from(self, session: UUID, segment: UUID, start: int) -> list[Entry]:
        """The entries after the first `start`, which need not be parsed."""
        if start < 0:
            raise ValueError(f"cannot pass over {start} entries")
        path = self.__paths(session, segment)[1]
        with open_log(path, segment, dialect_named(self.dialect)) as log:
            if start and (entries := log.last_entries(self.__count(log) - start)) is not None:
                return entries
            return list(itertools.chain.from_iterable(log.entries()))[start:]

    def read_entry_count(self, session: UUID, segment: UUID) -> int:
        path = self.__paths(session, segment)[1]
        with open_log(path, segment, dialect_named(self.dialect)) as log:
            return self.__count(log)

    def exists(self, session: UUID, segment: UUID) -> bool:
        return _exists(self.__paths(session, segment)[1])

    def list_sessions(self) -> list[UUID]:
        return self.__sessions()

    def list_segments(self, session: UUID) -> list[UUID]:
        names = (entry.name for entry in _scan(f"{self.__root}/{_name(session)}"))
        return _newest_first(map(segment_named, names))

    def lookup_session_of(self, segment: UUID) -> UUID | None:
        holders = (s for s in self.__sessions() if _exists(self.__paths(s, segment)[1]))
        return next(holders, None)

    def session_modified_at(self, session: UUID) -> int | None:
        """The latest change to the session's directory or files, in Unix milliseconds."""
        directory = f"{self.__root}/{_name(session)}"
        times = []
        for path in (directory, *(entry.path for entry in _scan(directory))):
            with contextlib.suppress(*disk.MISSING):
                times.append(os.stat(path).st_mtime_ns // 1_000_000)
        return max(times, default=None)

    def close(self) -> None:
        """Let go of the files kept open to make appends quick. The handle stays usable."""
        self.__memos.forget()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __paths(self, session: UUID, segment: UUID, suffix: str = LOG_SUFFIX) -> tuple[str, str]:
        if not (isinstance(session, UUID) and isinstance(segment, UUID)):
            raise _not_an_id(segment if isinstance(session, UUID) else session)
        return _spell_paths(self.__root, session.int, segment.int, suffix)

    def __sessions(self) -> list[UUID]:
        directories = (e for e in _scan(self.__root) if e.is_dir(follow_symlinks=False))
        return _newest_first(parse_id(entry.name) for entry in directories)

    def __lock_or_create(self, directory: str) -> int:
        while True:
            try:
                return disk.lock_directory(directory)
            except FileNotFoundError:
                disk.make_directory(directory, sync=self.sync)

    def __count(self, log: LogFile) -> int:
        return self.__memos.of(log).count(log)

    def __append_again(self, directory: str, path: str, line: bytes, expected: int | None) -> bool:
        """Append to a file that is as this handle knows it. Otherwise do nothing: False."""
        memo = self.__memos.known(path)
        if memo is None or not memo.can_append or (self.sync and not memo.name_synced):
            return False
        try:
            # Anew each time, so that threads and forked processes never share a lock.
            lock = os.open(directory, os.O_RDONLY | os.O_DIRECTORY)
        except FileNotFoundError:
            return False
        try:
            fcntl.flock(lock, fcntl.LOCK_EX)
            try:
                status = os.stat(path)
            except FileNotFoundError:
                return False
            # The same file before and after we locked means the same directory, since a deleted
            # one never returns. That spares us the check in `lock_directory`.
            if status.st_ino != memo.inode:
                return False
            fd, known, size = memo.fd, memo.unchanged(status), status.st_size
            if expected is not None and (known is None or expected != known.entries):
                return False
            if size and os.pread(fd, 1, size - 1) != b"\n":
                return False
            disk.append_whole(fd, size, line, sync=self.sync)
            if known is not None:
                memo.note_append(known, line)
            return True
        finally:
            disk.unlock(lock)

    def __append(self, directory: str, path: str, line: bytes, expected: int | None) -> None:
        with contextlib.ExitStack() as cleanup:
            try:
                # A write that is bound to conflict must not leave an empty session behind.
                lock = (disk.lock_directory if expected else self.__lock_or_create)(directory)
                cleanup.callback(disk.unlock, lock)
                log = self.__open_to_append(path, cleanup, create=not expected)
            except FileNotFoundError:
                if not expected:
                    raise
                raise Conflict(expected, 0) from None
            if expected is not None and (count := self.__count(log)) != expected:
                raise Conflict(expected, count)
            if log.status.st_size and wide_encoding(os.pread(log.fd, 8, 0)):
                log.validate()  # raises, naming the encoding
            if not log.terminated:
                mend_tail(log, sync=self.sync)
                log = self.__open_to_append(path, cleanup, create=False)
            memo = self.__memos.of(log, appending=True)
            if self.sync and not memo.name_synced:
                # Also for a file that is already there: its creator may have been killed.
                disk.sync_entries(path)
                memo.name_synced = True
            known = memo.unchanged(log.status)
            disk.append_whole(log.fd, log.end, line, sync=self.sync)
            if known is not None:
                memo.note_append(known, line)

    def __open_to_append(
        self, path: str, cleanup: contextlib.ExitStack, *, create: bool
    ) -> LogFile:
        fd = os.open(path, os.O_RDWR | os.O_APPEND | (os.O_CREAT if create else 0), 0o666)
        cleanup.callback(os.close, fd)
        return LogFile(path, fd, dialect_named(self.dialect))


@contextlib.contextmanager
def open_log(
    path: str, segment: UUID, dialect: Dialect, *, exclusive: bool = False
) -> Iterator[LogFile]:
    """The log as it is now. With `exclusive`, nobody else can change it meanwhile."""
    with contextlib.ExitStack() as files, contextlib.ExitStack() as locks:
        try:
            lock = disk.lock_directory(os.path.dirname(path), shared=not exclusive)
            locks.callback(disk.unlock, lock)
            fd = os.open(path, os.O_RDONLY | os.O_NONBLOCK)  # or a FIFO would hang us
        except disk.MISSING:
            raise NotFound(segment) from None
        files.callback(os.close, fd)
        log = LogFile(path, fd, dialect)
        if not exclusive:
            locks.close()
        yield log


def segment_named(name: str) -> UUID | None:
    """The segment as which a file of this name is listed."""
    if not name.endswith(LOG_SUFFIX):
        return None
    while name.endswith(LOG_SUFFIX):
        name = name.removesuffix(LOG_SUFFIX)
    return parse_id(name)  # which leaves out traces


def _name(identifier: UUID) -> str:
    if not isinstance(identifier, UUID):
        raise _not_an_id(identifier)
    return str(UUID(int=identifier.int))


def _not_an_id(value: object) -> TypeError:
    # Anything but a UUID could name a path outside the root.
    return TypeError(f"an id must be a uuid.UUID, not {type(value).__name__}")


@functools.lru_cache(maxsize=1024)
def _spell_paths(root: str, session: int, segment: int, suffix: str) -> tuple[str, str]:
    directory = f"{root}/{UUID(int=session)}"
    return directory, f"{directory}/{UUID(int=segment)}{suffix}"


def _exists(path: str) -> bool:
    try:
        os.stat(path)  # `os.path.exists` would answer False for a failing disk
    except disk.MISSING:
        return False
    return True


def _scan(directory: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return list(entries)
    except disk.MISSING:
        return []


def _newest_first(ids: Iterable[UUID | None]) -> list[UUID]:
    return sorted(filter(None, ids), reverse=True)
