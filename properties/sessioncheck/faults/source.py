"""A source of faults lists the points at which it can strike a step, and strikes at one.

A fault is JSON data: the kind of `call`, which one of that kind (`nth`), and the `error`.
"""

import contextlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import ClassVar, TypeAlias

from sessioncheck.core.compare import Json
from sessioncheck.core.places import Place
from sessioncheck.core.records import Effect, Strike
from sessioncheck.core.steps import (
    PROCESS_HANDLES,
    REFUSED,
    UNKNOWN,
    Outcome,
    error_message,
    is_exception,
)
from sessioncheck.core.traits import Traits
from sessioncheck.world import whereabouts
from sessioncheck.world.tamper import SYSTEM, Tampering, applied

#: By the kind of call: what a source can make it do.
Errors: TypeAlias = Mapping[str, Sequence[str]]

_EVENTS = {
    Effect.DISK_FAILS: "the disk failed at",
    Effect.PROCESS_DIES: "the process was killed at",
    Effect.CALLER_CANCELS: "the call was cancelled at",
    Effect.CONNECTION_BREAKS: "the connection broke at",
}


class FaultSource(ABC):
    errors: ClassVar[Errors]
    effect: ClassVar[Effect]
    #: A call that it cuts off is unknown: it may still land later.
    lands_late = False
    #: The same fault strikes at the same point each time.
    repeats = True
    #: It knows whether a fault has met a call of the store.
    sees_calls = True
    needs_tracer = False
    #: It kills the process that holds the handle, which therefore cannot be the worker.
    kills_the_handle = False
    #: It strikes in the relay or in the server, and not in the process that holds the handle.
    is_on_the_wire = False
    #: The calls of one kind in the middle of a long run are alike, so only so many at each end
    #: are struck.
    ends_of_a_run = 6

    @abstractmethod
    def skip_reason(self, traits: Traits) -> str | None:
        """Why it cannot strike this target."""

    def suits(self, traits: Traits) -> bool:
        """Whether the checks use it on this target."""
        return self.skip_reason(traits) is None

    def has(self, call: str, error: str) -> bool:
        return error in self.errors.get(call, ())

    def points(self, calls: Sequence[str]) -> Iterator[Json]:
        """Each fault for a step that makes these calls."""
        for call, count in Counter(calls).items():
            for nth in range(1, count + 1):
                if min(nth, count + 1 - nth) <= self.ends_of_a_run:
                    for error in self.errors.get(call, ()):
                        yield {"call": call, "nth": nth, "error": error}

    def must_be_survived(self, fault: Json) -> bool:
        """Whether even a store that promises nothing about faults must survive this one.

        A store that cannot remove its lock file cannot release that lock.
        """
        call = fault["call"].removeprefix(SYSTEM)
        return not (self.effect is Effect.DISK_FAILS and call == "unlink")

    def check_handle(self, handle: str) -> None:
        """Raises `ValueError` if it cannot strike a step on that handle."""
        if self.kills_the_handle and handle not in PROCESS_HANDLES:
            raise ValueError("only handles P and Q can be killed")

    def inject(
        self, fault: Json, thread: int | None, die: Callable[[], None] | None = None
    ) -> contextlib.AbstractContextManager[Tampering]:
        """While this is entered, the fault waits for its call in that thread, or in any."""
        return applied(Tampering(fault, die), thread)

    def strike(self, fault: Json, notes: Sequence[str] = ()) -> Strike:
        return Strike(fault, self.effect, self.sees_calls, self.repeats, notes, self.place())

    def place(self, scratch: str = "") -> Place | None:
        """Where it last struck, in this worker or in the one with that folder."""
        event = _EVENTS.get(self.effect, "the fault struck at")
        return whereabouts.place(event, whereabouts.STRUCK, scratch)

    def as_known(self, outcome: Outcome) -> Outcome:
        """What a caller can tell from the outcome of a call that this source has struck."""
        if self.lands_late and (is_exception(outcome) or outcome == REFUSED):
            return {"error": UNKNOWN, "exception": error_message(outcome)}
        return outcome

    def describe(self, fault: Json) -> str:
        after = f" after a {fault['after']}" if "after" in fault else ""
        return f"{fault['call']} call {fault['nth']}{after}: {fault['error']}"
