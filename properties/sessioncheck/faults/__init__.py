"""The sources of faults, each in a module of its own."""

import contextlib
from collections.abc import Callable, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import FREE, Op, Trace, in_sequence
from sessioncheck.core.traits import Traits
from sessioncheck.faults import turns
from sessioncheck.faults.cancellation import Cancellations
from sessioncheck.faults.drivers import DriverKills, SizeLimits
from sessioncheck.faults.file_calls import FileCalls, Kills
from sessioncheck.faults.source import FaultSource
from sessioncheck.faults.system_calls import SystemCalls, SystemKills, SystemSyncs
from sessioncheck.faults.wire import ClientKills, Connections, Refusals, Restarts
from sessioncheck.world.syscalls import tracing
from sessioncheck.world.tamper import Tampering, applied

SOURCES: Sequence[FaultSource] = (
    *(FileCalls(), Kills()),
    *(SystemCalls(), SystemSyncs(), SystemKills()),
    *(SizeLimits(), DriverKills()),
    *(Connections(), ClientKills(), Restarts(), Refusals()),
    Cancellations(),
    *turns.SOURCES,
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


def sources_in(steps: Trace) -> list[FaultSource]:
    return [source_of(step["fault"]) for step in steps if "fault" in step]


def watching(
    op: Op, thread: int | None, die: Callable[[], None] | None = None
) -> contextlib.AbstractContextManager[Tampering]:
    """While this is entered, the store's calls are counted, and the step's fault awaits its own."""
    if "fault" in op:
        return source_of(op["fault"]).inject(op["fault"], thread, die)
    if "dry_run" not in op:
        return applied(Tampering({}), thread)
    return (
        tracing.applied(None, thread) if tracing.is_active() else applied(Tampering(None), thread)
    )


def is_repeatable(steps: Trace) -> bool:
    """Not if tasks run freely, or if a fault strikes at whatever point the store has reached."""
    is_scheduled = all(step.get("schedule") != FREE for step in steps)
    return is_scheduled and all(source.repeats for source in sources_in(steps))


def may_leave_a_lock(steps: Trace, traits: Traits) -> bool:
    """Whether the steps cut a caller off where it may hold a lease, which expires by itself."""
    effects = {Effect.PROCESS_DIES, Effect.CONNECTION_BREAKS, Effect.SERVER_RESTARTS}
    if traits.wired:
        effects.add(Effect.CALLER_CANCELS)
    flat = list(in_sequence(steps))
    is_killed = any(step.get("restart") == "kill" for step in flat)
    return is_killed or any(source.effect in effects for source in sources_in(flat))


def disturbs_the_server(steps: Trace) -> bool:
    """If so, no other case may run meanwhile."""
    effects = (Effect.SERVER_RESTARTS, Effect.SERVER_REFUSES)
    return any(source.effect in effects for source in sources_in(steps))
