"""Turns a violation into a finding, unless its cause lies outside the store."""

import attrs

from sessioncheck.core.compare import HUNG
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import Violation
from sessioncheck.engine import deadline, outside, starting
from sessioncheck.engine.probe import check_still_there
from sessioncheck.engine.worker import Worker
from sessioncheck.search.findings import Finding, Findings
from sessioncheck.search.shrink import shrink


def investigate(
    worker: Worker, violation: Violation, check: str, known: Findings
) -> Finding | None:
    """None for a stall or a lost connection that never recurs. Raises `CannotCheck`."""
    subject, has_hung = worker.subject, violation.difference.kind == HUNG
    may_be_outside = has_hung or outside.has_lost_its_server(violation)
    if has_hung and (cause := starting.lost_threads(subject)):
        raise CannotCheck(f"a call to {subject.target.name} hangs, but {cause}")
    if may_be_outside or subject.target.server:
        check_still_there(worker)
    smallest = shrink(worker, violation, known.distinct)
    if may_be_outside and deadline.seconds_left() > 0:
        check_still_there(worker)
    if smallest is None and may_be_outside:
        return None
    smallest = smallest or attrs.evolve(violation, exact=False)
    return known.distinct.get(smallest.signature()) or Finding.of(smallest, check, subject)
