"""Faults for another program whose system calls cannot be traced."""

import sys
from collections.abc import Iterator, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.traits import Traits
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world.tamper import CHANGE, SIZE_LIMIT

#: A driver is killed after each of the first so many changes that a call makes to its files.
_MAX_CHANGES = 4


class SizeLimits(FaultSource):
    """Its files may not grow past a size."""

    errors: ClassVar[Errors] = {SIZE_LIMIT: ("EFBIG",)}
    effect = Effect.DISK_FAILS
    sees_calls = False

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.driver and traits.on_disk and sys.platform == "linux":
            return None
        return "the store is not another program that keeps its data in the directory, on Linux"

    def suits(self, traits: Traits) -> bool:
        return super().suits(traits) and not traits.calls_are_traced


class DriverKills(FaultSource):
    """It is killed once its files have changed so many times, or it has answered."""

    errors: ClassVar[Errors] = {CHANGE: ("SIGKILL",)}
    effect = Effect.PROCESS_DIES
    repeats = False

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.driver and traits.on_disk:
            return None
        return "the store is not another program that keeps its data in the directory"

    def suits(self, traits: Traits) -> bool:
        return super().suits(traits) and not traits.calls_are_traced

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        return super().points([CHANGE] * _MAX_CHANGES)
