"""What a store raises. A failing disk surfaces as the `OSError` it is."""

from pathlib import Path
from uuid import UUID


class StoreError(Exception):
    """Base of every error that this package defines."""


class NotFound(StoreError):
    """The segment does not exist."""

    def __init__(self, segment: UUID) -> None:
        super().__init__(segment)
        self.segment = segment

    def __str__(self) -> str:
        return f"segment {self.segment} does not exist"


class Corrupt(StoreError):
    """A log cannot be used as it is. `line` starts at 1 and counts blank lines."""

    def __init__(self, path: Path | str, line: int, reason: str) -> None:
        super().__init__(path, line, reason)
        self.path = path
        self.line = line
        self.reason = reason

    def __str__(self) -> str:
        return f"{self.path}:{self.line}: {self.reason}"


class Conflict(StoreError):
    """The log does not hold `expected_count` entries. Nothing was written."""

    def __init__(self, expected: int, actual: int) -> None:
        super().__init__(expected, actual)
        self.expected = expected
        self.actual = actual

    def __str__(self) -> str:
        return f"expected {self.expected} entries, found {self.actual}"


class UnknownTurn(StoreError):
    """No `turn_end` in the source has this count. Nothing was created."""

    def __init__(self, segment: UUID, turn: int) -> None:
        super().__init__(segment, turn)
        self.segment = segment
        self.turn = turn

    def __str__(self) -> str:
        return f"segment {self.segment} has no turn {self.turn}"


class InvalidEntry(StoreError, ValueError):
    """The value is not an entry of the format, or would not read back. Nothing was written."""


class DialectWarning(UserWarning):
    """A log holds data of the other dialect, which this one leaves out when it reads."""
