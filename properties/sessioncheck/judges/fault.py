"""What a fault that has struck lets a store do, and which property a later failure breaks."""

from typing import Any

from sessioncheck.core import properties
from sessioncheck.core.properties import Property
from sessioncheck.core.records import Called, Effect
from sessioncheck.core.steps import Outcome, handle_of, is_exception
from sessioncheck.derive.model import Model
from sessioncheck.judges.unfinished import Unfinished


class Fault:
    def __init__(self, effect: Effect, struck: Called, model: Model, state: Any) -> None:
        """`state` is the likeliest one before the call that was struck."""
        self.effect = effect
        self._has_raised = is_exception(struck.outcome)
        #: Set if the store has promised nothing about a call that fails of this.
        self.unfinished: Unfinished | None = None
        #: A handle may refuse to go on after its disk has failed, so long as a new one works.
        self.excused_handle: str | None = None
        #: How it did that, until a new one has worked.
        self.refusal: Outcome | None = None
        if "ok" not in struck.outcome and not _is_promised(effect, model):
            self.unfinished = Unfinished(model, state, struck.op)
            if effect is Effect.DISK_FAILS:
                self.excused_handle = handle_of(struck.op)

    def broken_by(self, *, has_raised: bool) -> Property:
        """The property that a later wrong answer breaks, or a later exception."""
        if self.effect is Effect.PROCESS_DIES:
            return properties.SURVIVES_KILL
        if self.effect is Effect.SERVER_RESTARTS:
            return properties.SURVIVES_SERVER_RESTART
        if self.effect is Effect.CALLER_CANCELS:  # the call goes on, and overlaps what follows
            return properties.NO_UNEXPECTED_ERROR if has_raised else properties.LINEARIZABLE
        is_cut = self.effect.cuts_connections
        if not self._has_raised:
            return properties.HAPPENS_ONCE if is_cut else properties.ERRORS_SURFACE
        if has_raised and not is_cut:
            return properties.RECOVERS_FROM_FAULT
        return properties.FAILURE_IS_ATOMIC


def _is_promised(effect: Effect, model: Model) -> bool:
    """Whether a call that fails of it must be whole or absent."""
    if effect is Effect.PROCESS_DIES:
        return "kill" in model.survives
    return effect.cuts_connections or model.recovers
