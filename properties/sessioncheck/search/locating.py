"""Runs a shrunk trace once more, to learn where in the store's source it goes wrong."""

import contextlib

import attrs

from sessioncheck import faults
from sessioncheck.core.compare import HUNG
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import FREE, in_sequence
from sessioncheck.engine import deadline
from sessioncheck.engine.worker import Worker

#: It is known to hang, so this only has to be long enough for it to get there.
_HANG_SECONDS = 2.0
_TRIES_IF_INEXACT = 3


def located(worker: Worker, violation: Violation) -> Violation:
    """With its `places`, unless it has none or will not show again while it is followed."""
    steps, hangs = violation.steps, violation.difference.kind == HUNG
    is_staged = faults.sources_in(list(in_sequence(steps))) or any(
        "crash" in step or step.get("schedule", FREE) != FREE for step in steps
    )
    # An agent's turn makes so many calls that following them would look like a hang.
    can_follow = not (worker.subject.traits.driver or worker.subject.contract.converses)
    if not can_follow or not (is_staged or hangs):
        return violation
    timeout = min(worker.timeout, _HANG_SECONDS) if hangs else None
    with contextlib.suppress(deadline.Passed):
        for _ in range(1 if violation.exact else _TRIES_IF_INEXACT):
            for again in worker.run_followed(steps, timeout).violations:
                if again.signature() == violation.signature() and len(again.steps) == len(steps):
                    return attrs.evolve(violation, places=again.places)
    return violation
