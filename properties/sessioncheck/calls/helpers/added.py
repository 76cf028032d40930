"""Follows a field that a store adds to a value."""

from typing import Any, ClassVar

from sessioncheck.calls.reading import Reader, fields_of


class NotingReader(Reader):
    """Notes each value that it reads, with all the fields that the store has given it."""

    noted: ClassVar[list[tuple[Any, dict[str, Any]]]] = []

    def stored(self, value: Any, layout: Any) -> Any:
        self.noted.append((record := super().stored(value, layout), dict(fields_of(value))))
        return record

    @classmethod
    def added(cls, answer: Any, record: Any, name: str) -> list[str]:
        """That field of the record, in the answer that has just been read."""
        noted, cls.noted = cls.noted, []
        return [str(fields[name]) for each, fields in noted if each == record and name in fields]
