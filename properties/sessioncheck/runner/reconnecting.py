"""Makes a call again that has failed after a cut or a kill, as a patient caller would."""

import re
import time
from collections.abc import Generator
from typing import TypeAlias

from sessioncheck.core.records import Closed, Record, Retried, StayedBroken
from sessioncheck.core.steps import BUSY, UNKNOWN, Op, Outcome, handle_of, is_exception, without
from sessioncheck.runner.open_handles import OpenHandles

#: Before each try. A pool may have several connections to find dead.
_PAUSES = (0, 0, 0, 0, 0, 0, 0.01, 0.05)
_LOCKED = re.compile(r"(?i)(?<!b)lock")

#: Yields records, and returns the last outcome.
Tries: TypeAlias = Generator[Record, None, Outcome]


def reconnect(handles: OpenHandles, op: Op) -> Tries:
    name = handle_of(op)
    for pause in _PAUSES:
        time.sleep(pause)
        outcome = yield from _again(handles, op)
        if not is_exception(outcome):
            return outcome
    if name in handles.wire.struck:
        handles.replace(name)
        yield Closed([name])
        failure, outcome = outcome, (yield from _again(handles, op))
        if not is_exception(outcome):
            yield StayedBroken(failure)
    return (yield from wait_out(handles, op, outcome))


def _again(handles: OpenHandles, op: Op) -> Tries:
    yield Retried(op)
    return handles.get(handle_of(op)).perform(without(op, "fault")).outcome


def wait_out(handles: OpenHandles, op: Op, outcome: Outcome) -> Tries:
    """For as long as it meets a lock, which may expire. The watchdog says when that is a hang."""
    handles.heartbeat.is_muted = True
    try:
        while _meets_a_lock(outcome):
            handles.heartbeat.note([f"it keeps raising {outcome['exception']}"])
            time.sleep(_PAUSES[-1])
            outcome = yield from _again(handles, op)
    finally:
        handles.heartbeat.is_muted = False
    return outcome


def _meets_a_lock(outcome: Outcome) -> bool:
    message = outcome.get("exception", "").partition(" (at ")[0]
    return outcome.get("error") in (BUSY, UNKNOWN) or _LOCKED.search(message) is not None
