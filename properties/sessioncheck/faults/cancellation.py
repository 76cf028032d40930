"""The caller cancels a coroutine at one of its awaits."""

from collections.abc import Iterator, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world.tamper import AWAIT, CANCEL, LATE_CANCEL


class Cancellations(FaultSource):
    errors: ClassVar[Errors] = {AWAIT: (CANCEL, LATE_CANCEL)}
    effect = Effect.CALLER_CANCELS
    lands_late = True

    def skip_reason(self, traits: Traits) -> str | None:
        return None if traits.awaits else "the store's methods are not coroutines"

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """Awaits show only in a call that is run to be cancelled, so these are tried in turn."""
        return super().points([AWAIT] * 2 * self.ends_of_a_run)
