"""Faults at the system calls of the store's process and of its children, under a tracer."""

import contextlib
from collections.abc import Callable
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.traits import Traits
from sessioncheck.faults.file_calls import FileCalls, Kills
from sessioncheck.faults.source import Errors, FaultSource
from sessioncheck.world.syscalls import tracing
from sessioncheck.world.tamper import SYSTEM, Tampering


class SystemCalls(FaultSource):
    errors: ClassVar[Errors] = {
        SYSTEM + call: errors
        for call, errors in FileCalls.errors.items()
        if call not in ("list", "fsync")
    }
    effect = Effect.DISK_FAILS
    needs_tracer = True

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.calls_are_visible:
            return "the store is not traced, since its files are written by Python code"
        return traits.unseen_because

    def inject(
        self, fault: Json, thread: int | None, die: Callable[[], None] | None = None
    ) -> contextlib.AbstractContextManager[Tampering]:
        return tracing.applied(fault, thread, may_die=die is not None)


class SystemSyncs(SystemCalls):
    """A sync fails. A database then disowns a commit that its next recovery may still find."""

    errors: ClassVar[Errors] = dict.fromkeys((f"{SYSTEM}fsync", f"{SYSTEM}dirsync"), ("EIO",))
    lands_late = True


class SystemKills(SystemCalls):
    """A real SIGKILL, of a driver or of handle P or Q."""

    errors: ClassVar[Errors] = {SYSTEM + call: ("SIGKILL",) for call in (*Kills.errors, "dirsync")}
    effect = Effect.PROCESS_DIES
