"""Judges a case whose worker hung or died, and so left no records."""

from collections.abc import Sequence
from typing import NamedTuple

from sessioncheck.core import properties
from sessioncheck.core.compare import HUNG, Difference
from sessioncheck.core.properties import Property, Violation
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import Trace, handle_of, raised


class Lost(NamedTuple):
    #: Up to the step that the worker was at.
    steps: Trace
    notes: Sequence[str]
    #: The exit status, or None if it hung.
    status: int | None
    #: The seconds that a call could take.
    allowed: float
    #: The effect of the first fault before the last step.
    effect: Effect | None
    exact: bool


def violation(lost: Lost) -> Violation:
    if lost.status is not None:
        actual = raised(f"the process ended with status {lost.status}")
        found = Difference("", "an answer", actual, "exit")
        broken, notes = properties.NO_UNEXPECTED_ERROR, tuple(lost.notes)
    else:
        found, broken = Difference("", "an answer", "none", HUNG), _broken_by_a_hang(lost)
        notes = (*lost.notes, f"it was allowed {lost.allowed:.1f} s; --timeout allows more")
    return Violation(broken, lost.steps, found, notes, exact=lost.exact)


def _broken_by_a_hang(lost: Lost) -> Property:
    last = lost.steps[-1]
    if lost.effect is Effect.PROCESS_DIES or any(s.get("restart") == "kill" for s in lost.steps):
        return properties.SURVIVES_KILL
    if lost.effect in (None, Effect.CALLER_CANCELS):
        return properties.NO_DEADLOCK if last["op"] == "concurrently" else properties.NO_HANG
    if not lost.effect.cuts_connections:
        return properties.RECOVERS_FROM_FAULT
    struck = next(step for step in lost.steps if "fault" in step)
    if lost.effect is Effect.SERVER_RESTARTS or handle_of(struck) == handle_of(last):
        return properties.RECONNECTS
    return properties.NOT_LOCKED_OUT
