"""The store as a pod under test gets it: writes fail on cue, and another writer cuts in."""

from collections.abc import Callable, Sequence
from typing import Any
from uuid import UUID

import segmentlog
from sessioncheck.contracts.pod.wrong import scripted_damage, scripted_error
from sessioncheck.core.compare import Json

_WRITES = ("append", "create_segment", "truncate")


class FaultyStore:
    def __init__(self, store: Any, interfere: Callable[[Json], None]) -> None:
        self._store = store
        self._interfere = interfere
        self.inputs_logged = 0
        self.expect(())

    def expect(self, mishaps: Sequence[Json]) -> None:
        """Each mishap names the write that it strikes, counted from 1."""
        self._mishaps = mishaps
        self._writes = 0
        self._unreadable = False
        #: A failure of the real store, which may have been hidden behind a scripted one.
        self.real_failure: Exception | None = None

    def read_all(self, session: UUID, segment: UUID) -> Any:
        if self._unreadable:
            raise scripted_error()
        try:
            return self._store.read_all(session, segment)
        except Exception as error:
            if not isinstance(error, segmentlog.NotFound):
                self.real_failure = error
            raise

    def __getattr__(self, name: str) -> Any:
        found = getattr(self._store, name)
        if name not in _WRITES:
            return found
        return lambda *arguments, **options: self._write(found, arguments, options)

    def _write(self, method: Any, arguments: Any, options: Any) -> None:
        self._writes += 1
        mishap: Json = next((m for m in self._mishaps if m["write"] == self._writes), {})
        if "drop" in mishap or "append" in mishap:
            self._interfere(mishap)
        if "refusal" in mishap and "fails" not in mishap and "expected_count" in options:
            self._refuse(mishap, *arguments, **options)
        if mishap.get("fails") != "before":
            try:
                method(*arguments, **options)
            except segmentlog.StoreError as error:
                if "fails" not in mishap or not _is_conflict(error):
                    raise
        if "fails" in mishap:
            self._unreadable = mishap.get("unread", False)
            raise scripted_error()
        written = arguments[-1] if isinstance(arguments[-1], list) else arguments[-1:]
        self.inputs_logged += any(isinstance(e, segmentlog.entries.UserInput) for e in written)

    def _refuse(
        self, mishap: Json, session: UUID, segment: UUID, entry_or_cut: object, expected_count: int
    ) -> None:
        if mishap["refusal"] == "not_found":
            raise segmentlog.NotFound(segment)
        # A store says this of a damaged log, and may of one that is too short for the cut.
        count = self._store.read_entry_count(session, segment)
        if count == expected_count or (isinstance(entry_or_cut, int) and count < entry_or_cut):
            self._unreadable = mishap.get("unread", False)
            raise scripted_damage()


def _is_conflict(error: Exception) -> bool:
    # A log that is both shorter than expected and shorter than the cut may be either.
    return isinstance(error, segmentlog.Conflict | segmentlog.Corrupt)
