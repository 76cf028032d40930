"""What every backend offers."""

from collections.abc import Iterable
from typing import Protocol
from uuid import UUID

from segmentlog.entries import Entry
from segmentlog.trace import TraceEntry


class Store(Protocol):
    """Each method happens wholly or not at all, and in one step as other callers see it.

    A store of the legacy dialect says so in an attribute `dialect`. One that can read the end of a
    segment cheaply offers `read_from(session, segment, start)`, for `read_all(...)[start:]`.
    """

    def append(
        self, session: UUID, segment: UUID, entry: Entry, *, expected_count: int | None = None
    ) -> None:
        """Add an entry, creating the segment if need be.

        With `expected_count`, raises `Conflict` unless the log holds that many entries.
        A missing segment holds none.
        """

    def read_all(self, session: UUID, segment: UUID) -> list[Entry]:
        """Every entry in order. Raises `NotFound`, or `Corrupt` at the first bad line."""

    def create_segment(self, session: UUID, segment: UUID, entries: Iterable[Entry]) -> None:
        """Make the segment hold exactly `entries`, replacing what it held."""

    def truncate(
        self, session: UUID, segment: UUID, count: int, *, expected_count: int | None = None
    ) -> None:
        """Keep the first `count` entries. Raises `Corrupt` if there are fewer, or a bad line."""

    def read_entry_count(self, session: UUID, segment: UUID) -> int:
        """The number of entries, unparsed, so bad lines count too. Raises `NotFound`."""

    def exists(self, session: UUID, segment: UUID) -> bool:
        """Whether the segment exists, be it empty or damaged."""

    def list_sessions(self) -> list[UUID]:
        """Newest first, which is by descending id."""

    def list_segments(self, session: UUID) -> list[UUID]:
        """Newest first. Empty for an unknown session."""

    def lookup_session_of(self, segment: UUID) -> UUID | None:
        """A session that holds the segment."""

    def delete_session(self, session: UUID) -> bool:
        """Remove the session with all it holds, and say whether it existed."""

    def append_trace(self, session: UUID, segment: UUID, entry: TraceEntry) -> None:
        """Add a diagnostic record, which affects neither replay nor counts."""
