"""The sources of faults. Each lists the points at which it can strike a step, and strikes at one.

A fault is JSON data: the kind of `call`, which one of that kind (`nth`), and the `error`.
"""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import FREE, PROCESS_HANDLES, Trace
from sessioncheck.core.traits import Traits
from sessioncheck.world import interpose, relay
from sessioncheck.world.syscalls import tracing
from sessioncheck.world.tamper import (
    AWAIT,
    CANCEL,
    CHANGE,
    LATE_CANCEL,
    SIZE_LIMIT,
    SYSTEM,
    Tampering,
    applied,
)

_ENDS_OF_A_RUN = 6


class FaultSource(ABC):
    #: What it can make each kind of call do.
    errors: ClassVar[Mapping[str, Sequence[str]]]
    #: Its faults end the process that holds the handle.
    kills = False
    #: A call that it cuts off is unknown: it may still land later.
    lands_late = False
    #: The same fault strikes at the same point each time.
    repeats = True
    #: It knows whether a fault has met a call of the store. If not, only an effect shows that.
    sees_calls = True

    @abstractmethod
    def skip_reason(self, traits: Traits) -> str | None:
        """Why it cannot strike this target."""

    def has(self, call: str, error: str) -> bool:
        return error in self.errors.get(call, ())

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """Each fault for a step that makes these calls. Of a long run of one kind, its two ends."""
        for call, count in Counter(calls).items():
            for nth in range(1, count + 1):
                if nth <= _ENDS_OF_A_RUN or nth > count - _ENDS_OF_A_RUN:
                    for error in self.errors.get(call, ()):
                        yield {"call": call, "nth": nth, "error": error}

    def inject(
        self, fault: Json, thread: int | None, die: Callable[[], None] | None = None
    ) -> contextlib.AbstractContextManager[Tampering]:
        """While this is entered, the fault waits for its call in that thread, or in any."""
        return applied(Tampering(fault, die), thread)

    def check_handle(self, handle: str) -> None:  # noqa: B027 (optional)
        """Raises `ValueError` if it cannot strike a step on that handle."""

    def is_plain(self, fault: Json) -> bool:
        """Whether a store that promises nothing about faults still has to notice this one."""
        return True


class FileCalls(FaultSource):
    """The file-system calls that Python code makes fail."""

    # `stat` is left alone: the standard library itself takes its failure for a missing file.
    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        "open": ("EIO",),
        "create": ("ENOSPC",),
        "read": ("EIO",),
        "list": ("EIO",),
        "write": ("ENOSPC", "EIO", "short", "short+ENOSPC"),
        "fsync": ("EIO",),
        "truncate": ("EIO",),
        "rename": ("EIO",),
        "link": ("ENOSPC",),
        "mkdir": ("ENOSPC",),
        "unlink": ("EIO",),
    }
    further: Sequence[str] = ("EFBIG",)

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.calls_are_visible:
            return None
        return "the store does not keep its data through file-system calls that Python code makes"

    def has(self, call: str, error: str) -> bool:
        """A trace that is written by hand may pair any call with any error."""
        is_known = any(error in errors for errors in self.errors.values())
        is_ours = call not in (AWAIT, SIZE_LIMIT, CHANGE) and not call.startswith(SYSTEM)
        return is_ours and (is_known or error in self.further)

    def is_plain(self, fault: Json) -> bool:
        return _is_plain(fault)


class Kills(FileCalls):
    """A real SIGKILL, at a call that changes the disk."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        "write": ("SIGKILL", "short+SIGKILL"),
        **dict.fromkeys(("fsync", "rename", "truncate", "unlink", "link"), ("SIGKILL",)),
    }
    further = ()
    kills = True

    def check_handle(self, handle: str) -> None:
        if handle not in PROCESS_HANDLES:
            raise ValueError("only handles P and Q can be killed")


class SystemCalls(FaultSource):
    """The system calls of the store's process, and of its children, fail."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        SYSTEM + call: errors
        for call, errors in FileCalls.errors.items()
        if call not in ("list", "fsync")
    }

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.calls_are_traced:
            return None
        if traits.not_traced_because:
            return f"the store's system calls cannot be traced: {traits.not_traced_because}"
        if traits.calls_are_visible:
            return "the store is not traced, since its files are written by Python code"
        return "the store keeps no data in the directory that it is given"

    def inject(
        self, fault: Json, thread: int | None, die: Callable[[], None] | None = None
    ) -> contextlib.AbstractContextManager[Tampering]:
        return tracing.applied(fault, thread, may_die=die is not None)

    def is_plain(self, fault: Json) -> bool:
        return _is_plain(fault)


class SystemSyncs(SystemCalls):
    """A sync fails. A database then disowns a commit that its next recovery may still find."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = dict.fromkeys(
        (f"{SYSTEM}fsync", f"{SYSTEM}dirsync"), ("EIO",)
    )
    lands_late = True


class SystemKills(SystemCalls):
    """A real SIGKILL, at a system call of a driver, or of handle P or Q."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        SYSTEM + call: ("SIGKILL",) for call in (*Kills.errors, "dirsync")
    }
    kills = True


class Cancellations(FaultSource):
    """The caller cancels a coroutine at one of its awaits."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {AWAIT: (CANCEL, LATE_CANCEL)}
    lands_late = True

    def skip_reason(self, traits: Traits) -> str | None:
        return None if traits.awaits else "the store's methods are not coroutines"

    def points(self, calls: Sequence[str] = ()) -> Iterator[Json]:
        """Awaits show only in a call that is run to be cancelled, so these are tried in turn."""
        return super().points([AWAIT] * 12)


class SizeLimits(FaultSource):
    """Another program's files may not grow past a size."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {SIZE_LIMIT: ("EFBIG",)}
    sees_calls = False

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.driver and traits.on_disk and sys.platform == "linux":
            return None
        return "the store is not another program that keeps its data in the directory, on Linux"


class DriverKills(FaultSource):
    """Another program is killed once its files have changed so many times, or it has answered."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {CHANGE: ("SIGKILL",)}
    kills = True
    repeats = False

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.driver and traits.on_disk:
            return None
        return "the store is not another program that keeps its data in the directory"

    def points(self, calls: Sequence[str] = ()) -> Iterator[Json]:
        return super().points([CHANGE] * 4)


class Connections(FaultSource):
    """The relay breaks the connection at one of a call's requests, or the server restarts."""

    errors: ClassVar[Mapping[str, Sequence[str]]] = {
        relay.REQUEST: (relay.LOST_REPLY, relay.CUT, relay.LATE, relay.HALF),
        relay.SERVER: (relay.RESTART, relay.CRASH),
    }
    lands_late = True

    def skip_reason(self, traits: Traits) -> str | None:
        if traits.wired:
            return None
        return "the store's requests do not go through the checker: give --server"

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """Each error in turn, at every request but those in the middle of a very long run."""
        count = calls.count(relay.REQUEST)
        for error in self.errors[relay.REQUEST]:
            for nth in range(1, count + 1):
                if min(nth, count + 1 - nth) <= 2 * _ENDS_OF_A_RUN:
                    yield {"call": relay.REQUEST, "nth": nth, "error": error}


CONNECTIONS = Connections()
FILE_CALLS, KILLS, CANCELLATIONS = FileCalls(), Kills(), Cancellations()
SIZE_LIMITS, DRIVER_KILLS = SizeLimits(), DriverKills()
SYSTEM_CALLS, SYSTEM_SYNCS, SYSTEM_KILLS = SystemCalls(), SystemSyncs(), SystemKills()
SOURCES: Sequence[FaultSource] = (
    *(FILE_CALLS, KILLS, CANCELLATIONS),
    *(SYSTEM_CALLS, SYSTEM_SYNCS, SYSTEM_KILLS),
    *(SIZE_LIMITS, DRIVER_KILLS),
    CONNECTIONS,
)


def source_of(fault: Json) -> FaultSource:
    """Raises `ValueError` for a fault that no source has."""
    match fault:
        case {"call": str(call), "nth": int(), "error": str(error)}:
            for source in SOURCES:
                if source.has(call, error):
                    return source
            raise ValueError(f"{error!r:.40} is no fault of a call of the kind {call!r:.40}")
    raise ValueError('"fault" needs a "call", an "nth" and an "error"')


def is_on_the_wire(fault: Json) -> bool:
    return fault["call"] in CONNECTIONS.errors


def injected(
    fault: Json, thread: int | None, die: Callable[[], None] | None = None
) -> contextlib.AbstractContextManager[Tampering]:
    """With no fault, the calls are only counted."""
    if fault is None and tracing.is_active():
        return tracing.applied(None, thread)
    if not fault:
        return applied(Tampering(fault), thread)
    return source_of(fault).inject(fault, thread, die)


def trace_for(steps: Trace, traits: Traits) -> None:
    """Starts a tracer if the steps' faults need one. It watches what the interposer does."""
    faults = [step["fault"] for step in steps if "fault" in step]
    is_needed = any(fault is None or isinstance(source_of(fault), SystemCalls) for fault in faults)
    if is_needed and traits.calls_are_traced and interpose.watch.root:
        tracing.start(interpose.watch.root)


def crash_skip_reason(traits: Traits) -> str | None:
    """Why the disks that a crash leaves cannot be worked out for this target."""
    return FILE_CALLS.skip_reason(traits) and SYSTEM_CALLS.skip_reason(traits)


def _is_plain(fault: Json) -> bool:
    call = fault["call"].removeprefix(SYSTEM)
    return call not in ("open", "read", "list", "unlink") and fault["error"] != "short"


def is_repeatable(steps: Trace) -> bool:
    """Not if tasks run freely, or if a fault strikes at whatever point the store has reached."""
    return all(
        step.get("schedule") != FREE and (not step.get("fault") or source_of(step["fault"]).repeats)
        for step in steps
    )
