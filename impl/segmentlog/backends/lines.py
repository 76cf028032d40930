"""What the backends share: the format, and the errors that a caller sees."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import NamedTuple, Self
from uuid import UUID

from segmentlog.codec.decode import BadLine, decode_block
from segmentlog.codec.encode import encode_line, encode_trace_line
from segmentlog.dialects import dialect_named
from segmentlog.entries import Entry
from segmentlog.errors import Conflict, Corrupt, NotFound
from segmentlog.trace import TraceEntry


class Key(NamedTuple):
    session: str
    segment: str


class LineStore(ABC):
    """A `Store` over lists of encoded lines. A backend makes each abstract method one step.

    No method calls another public one, so a subclass may override each on its own.
    """

    #: Tells sessioncheck to hold the store to this package's own choices.
    like_segmentlog = True

    def __init__(self, location: str, dialect: str) -> None:
        self.dialect = dialect_named(dialect).name
        #: Where the data is, for messages. It holds no secret.
        self._location = location

    def append(
        self, session: UUID, segment: UUID, entry: Entry, *, expected_count: int | None = None
    ) -> None:
        line = encode_line(entry, dialect_named(self.dialect))
        _require(expected_count, self._append(_key(session, segment), line, expected_count))

    def append_trace(self, session: UUID, segment: UUID, entry: TraceEntry) -> None:
        line = encode_trace_line(entry, dialect_named(self.dialect))
        self._append_trace(_key(session, segment), line)

    def create_segment(self, session: UUID, segment: UUID, entries: Iterable[Entry]) -> None:
        dialect = dialect_named(self.dialect)
        self._replace(_key(session, segment), [encode_line(entry, dialect) for entry in entries])

    def truncate(
        self, session: UUID, segment: UUID, count: int, *, expected_count: int | None = None
    ) -> None:
        if count < 0:
            raise ValueError(f"cannot keep {count} entries")
        key = _key(session, segment)
        # Parsing blocks no writer: what arrives meanwhile has been validated by whoever wrote it.
        self.__entries(key)
        actual = self._cut(key, count, expected_count)
        if actual is None:
            raise NotFound(segment)
        _require(expected_count, actual)
        if count > actual:
            raise self.__corrupt(key, count, f"cannot keep {count} entries of {actual}")

    def delete_session(self, session: UUID) -> bool:
        return self._delete(_name(session))

    def read_all(self, session: UUID, segment: UUID) -> list[Entry]:
        return self.__entries(_key(session, segment))

    def read_from(self, session: UUID, segment: UUID, start: int) -> list[Entry]:
        """The entries after the first `start`, which are not parsed."""
        if start < 0:
            raise ValueError(f"cannot pass over {start} entries")
        return self.__entries(_key(session, segment), start)

    def read_entry_count(self, session: UUID, segment: UUID) -> int:
        count = self._count(_key(session, segment))
        if count is None:
            raise NotFound(segment)
        return count

    def exists(self, session: UUID, segment: UUID) -> bool:
        return self._exists(_key(session, segment))

    def list_sessions(self) -> list[UUID]:
        return sorted(map(UUID, self._sessions()), reverse=True)

    def list_segments(self, session: UUID) -> list[UUID]:
        return sorted(map(UUID, self._segments(_name(session))), reverse=True)

    def lookup_session_of(self, segment: UUID) -> UUID | None:
        return max(map(UUID, self._holders(_name(segment))), default=None)

    @abstractmethod
    def close(self) -> None:
        """Let go of any connection. The handle stays usable."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __entries(self, key: Key, start: int = 0) -> list[Entry]:
        lines = self._read(key, start)
        if lines is None:
            raise NotFound(UUID(key.segment))
        try:
            return decode_block(lines, dialect_named(self.dialect))
        except BadLine as bad:
            raise self.__corrupt(key, start + bad.index + 1, bad.reason) from None

    def __corrupt(self, key: Key, line: int, reason: str) -> Corrupt:
        return Corrupt(f"{self._location}/{key.session}/{key.segment}", line, reason)

    @abstractmethod
    def _append(self, key: Key, line: bytes, expected: int | None) -> int:
        """Returns the count before. Changes nothing if that is not as expected."""

    @abstractmethod
    def _append_trace(self, key: Key, line: bytes) -> None:
        """Creates the session, but not the segment."""

    @abstractmethod
    def _replace(self, key: Key, lines: list[bytes]) -> None: ...

    @abstractmethod
    def _cut(self, key: Key, keep: int, expected: int | None) -> int | None:
        """Returns the count before. Changes nothing if that is too low, or not as expected."""

    @abstractmethod
    def _delete(self, session: str) -> bool: ...

    @abstractmethod
    def _read(self, key: Key, start: int) -> list[bytes] | None:
        """None, here as in `_cut` and `_count`, means that the segment does not exist."""

    @abstractmethod
    def _count(self, key: Key) -> int | None: ...

    def _exists(self, key: Key) -> bool:
        return self._count(key) is not None

    @abstractmethod
    def _sessions(self) -> Iterable[str]: ...

    @abstractmethod
    def _segments(self, session: str) -> Iterable[str]: ...

    @abstractmethod
    def _holders(self, segment: str) -> Iterable[str]: ...


def _require(expected: int | None, actual: int) -> None:
    if expected is not None and expected != actual:
        raise Conflict(expected, actual)


def _key(session: UUID, segment: UUID) -> Key:
    return Key(_name(session), _name(segment))


def _name(identifier: UUID) -> str:
    if not isinstance(identifier, UUID):
        raise TypeError(f"an id must be a uuid.UUID, not {type(identifier).__name__}")
    return UUID.__str__(identifier)
