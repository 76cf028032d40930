"""Makes a call again that has failed after a connection broke, as a patient caller would."""

import re
import time
from collections.abc import Callable

from sessioncheck.core.steps import BUSY, UNKNOWN, Op, Outcome, handle_of, is_exception, without
from sessioncheck.engine.judge import Judge
from sessioncheck.engine.open_handles import OpenHandles
from sessioncheck.world.heartbeat import Heartbeat

#: Before each try. A pool may have several connections to find dead.
_PAUSES = (0, 0, 0, 0, 0, 0, 0.01, 0.05)
_LOCKED = re.compile(r"(?i)(?<!b)lock")


def reconnect(handles: OpenHandles, judge: Judge, op: Op) -> tuple[Outcome, Outcome | None]:
    """The last outcome and, if it took a new handle to get an answer, the old one's failure."""
    name = handle_of(op)

    def call() -> Outcome:
        judge.may_land(op)
        return handles.get(name).perform(without(op, "fault")).outcome

    for pause in _PAUSES:
        time.sleep(pause)
        if not is_exception(outcome := call()):
            return outcome, None
    if name in handles.wire.struck:
        handles.replace(name)
        judge.reopen(name)
        failure, outcome = outcome, call()
        if not is_exception(outcome):
            return outcome, failure
    return _wait_out(outcome, call, handles.heartbeat), None


def _wait_out(outcome: Outcome, call: Callable[[], Outcome], heartbeat: Heartbeat) -> Outcome:
    """For as long as it meets a lock, which may expire. The watchdog says when that is a hang."""
    heartbeat.is_muted = True
    try:
        while _meets_a_lock(outcome):
            heartbeat.note([f"it keeps raising {outcome['exception']}"])
            time.sleep(_PAUSES[-1])
            outcome = call()
    finally:
        heartbeat.is_muted = False
    return outcome


def _meets_a_lock(outcome: Outcome) -> bool:
    message = outcome.get("exception", "").partition(" (at ")[0]
    return outcome.get("error") in (BUSY, UNKNOWN) or _LOCKED.search(message) is not None
