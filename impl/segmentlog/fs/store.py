"""`FsStore`."""

import contextlib
import functools
import itertools
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Self
from uuid import UUID

from segmentlog.codec.decode import is_wide_encoding
from segmentlog.codec.encode import encode_line, encode_trace_line
from segmentlog.dialects import Dialect, dialect_named
from segmentlog.entries import Entry
from segmentlog.errors import Conflict, Corrupt, NotFound
from segmentlog.fs import disk
from segmentlog.fs.logfile import LogFile
from segmentlog.fs.memo import Memos
from segmentlog.ids import parse_id
from segmentlog.trace import TraceEntry

LOG_SUFFIX = ".jsonl"
TRACE_SUFFIX = ".trace.jsonl"
FRAGMENT_SUFFIX = ".torn"


class FsStore:
    """A `Store` in a directory, which any number of threads, handles and processes may share.

    An acknowledged write survives a power cut; with `sync=False`, only a killed process.
    No method calls another public one, so a subclass may override each on its own.
    """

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
        self.__append(*self.__paths(session, segment), line, expected_count)

    def append_trace(self, session: UUID, segment: UUID, entry: TraceEntry) -> None:
        line = encode_trace_line(entry, dialect_named(self.dialect))
        self.__append(*self.__paths(session, segment, TRACE_SUFFIX), line, None)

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

    def read_entry_count(self, session: UUID, segment: UUID) -> int:
        path = self.__paths(session, segment)[1]
        with open_log(path, segment, dialect_named(self.dialect)) as log:
            return self.__count(log)

    def exists(self, session: UUID, segment: UUID) -> bool:
        return _exists(self.__paths(session, segment)[1])

    def list_sessions(self) -> list[UUID]:
        return self.__sessions()

    def list_segments(self, session: UUID) -> list[UUID]:
        names = [entry.name for entry in _scan(f"{self.__root}/{_name(session)}")]
        logs = [n for n in names if n.endswith(LOG_SUFFIX) and not n.endswith(TRACE_SUFFIX)]
        return _newest_first(map(_without_suffixes, logs))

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
        directory = f"{self.__root}/{_name(session)}"
        return directory, f"{directory}/{_name(segment)}{suffix}"

    def __sessions(self) -> list[UUID]:
        return _newest_first(e.name for e in _scan(self.__root) if e.is_dir(follow_symlinks=False))

    def __lock_or_create(self, directory: str) -> int:
        while True:
            try:
                return disk.lock_directory(directory)
            except FileNotFoundError:
                disk.make_directory(directory, sync=self.sync)

    def __count(self, log: LogFile) -> int:
        memo = self.__memos.of(log)
        count = memo.count(log)
        if count is None:
            count = log.count()
            if log.terminated:
                memo.note_count(log.status, count)
        return count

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
            if not log.terminated:
                _mend_tail(log, sync=self.sync)
                log = self.__open_to_append(path, cleanup, create=False)
            memo = self.__memos.of(log)
            if self.sync and not memo.name_synced:
                # Also for a file that is already there: its creator may have been killed.
                disk.sync_entries(path)
                memo.name_synced = True
            known = memo.count(log)
            disk.append_whole(log.fd, log.end, line, sync=self.sync)
            if known is not None:
                with contextlib.suppress(OSError):  # the entry is stored; only the memo is lost
                    memo.note_count(os.fstat(log.fd), known + 1)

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
            fd = os.open(path, os.O_RDONLY)
        except disk.MISSING:
            raise NotFound(segment) from None
        files.callback(os.close, fd)
        log = LogFile(path, fd, dialect)
        if not exclusive:
            locks.close()
        yield log


def _mend_tail(log: LogFile, *, sync: bool) -> None:
    """Make the file end where a line can start, losing no byte."""
    if is_wide_encoding(os.pread(log.fd, 8, 0)):
        log.validate()  # raises, naming the encoding
    if not log.fragment:
        # Were the line feed appended, a power cut could leave NULs in its place, and those would
        # turn the entry before them into a fragment.
        disk.replace_file(log.path, itertools.chain(log.chunks(0, log.end), [b"\n"]), sync=sync)
        return
    mode = log.status.st_mode & 0o777
    side = os.open(log.path + FRAGMENT_SUFFIX, os.O_WRONLY | os.O_APPEND | os.O_CREAT, mode)
    try:
        disk.append_whole(side, os.fstat(side).st_size, log.fragment + b"\n", sync=sync)
    finally:
        os.close(side)
    if sync:
        disk.sync_entries(log.path)
    os.ftruncate(log.fd, log.end)
    if sync:
        disk.sync_file(log.fd)


def _name(identifier: UUID) -> str:
    # Anything but a UUID could name a path outside the root.
    if not isinstance(identifier, UUID):
        raise TypeError(f"an id must be a uuid.UUID, not {type(identifier).__name__}")
    return _spelled(identifier.int)


@functools.lru_cache(maxsize=1024)
def _spelled(value: int) -> str:
    return str(UUID(int=value))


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


def _without_suffixes(name: str) -> str:
    while name.endswith(LOG_SUFFIX):
        name = name.removesuffix(LOG_SUFFIX)
    return name


def _newest_first(names: Iterable[str]) -> list[UUID]:
    return sorted(filter(None, map(parse_id, names)), reverse=True)
