"""Turns a violation into a finding, unless its cause lies outside the store."""

import contextlib

import attrs

from sessioncheck.core.compare import HUNG
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.properties import FLAT_COST, Violation
from sessioncheck.engine import deadline, outside, starting
from sessioncheck.engine.probe import check_still_there
from sessioncheck.engine.worker import Worker
from sessioncheck.search.findings import Finding, Findings, look_of
from sessioncheck.search.locating import located
from sessioncheck.search.shrink import shrink
from sessioncheck.world import servers


def investigate(
    worker: Worker, violation: Violation, check: str, known: Findings
) -> Finding | None:
    """None for a stall or a lost connection that never recurs. Raises `CannotCheck`."""
    subject, has_hung = worker.subject, violation.difference.kind == HUNG
    if violation.property == FLAT_COST:  # its steps are few already, and dear to run again
        return Finding.of(violation, check, subject)
    may_be_outside = has_hung or outside.has_lost_its_server(violation)
    if has_hung and (cause := starting.lost_threads(subject)):
        raise CannotCheck(f"a call to {subject.target.name} hangs, but {cause}")
    if may_be_outside or subject.target.server:
        check_still_there(worker)
    findings = known.as_good_as(look_of(violation))
    smallest = shrink(worker, violation, findings)
    if may_be_outside and deadline.seconds_left() > 0:
        check_still_there(worker)
    if smallest is None and may_be_outside:
        return None
    smallest = smallest or attrs.evolve(violation, exact=False)
    if finding := findings.get(smallest.signature()):
        return finding
    if smallest.exact and not _fails_on_fresh_data(smallest, worker):
        smallest = attrs.evolve(smallest, exact=False, notes=(*smallest.notes, outside.SHARED_DATA))
    finding = Finding.of(located(worker, smallest), check, subject)
    # A race that turns out to need no overlap fails whatever the luck.
    if not violation.exact and any("tasks" in step for step in smallest.steps):
        finding.repeats, finding.took_luck = False, True
    return finding


def _fails_on_fresh_data(violation: Violation, worker: Worker) -> bool:
    """Earlier cases have left their data on the server, which a replay will not find there."""
    subject = worker.subject
    server = subject.target.server
    if server is None or violation.difference.kind == HUNG:
        return True
    if server.throwaway is None:  # the user's own cannot be emptied
        return not outside.shows_data_from_nowhere(violation, subject)
    with contextlib.suppress(deadline.Passed), servers.running(server.throwaway.kind) as fresh:
        anew = attrs.evolve(subject, target=attrs.evolve(subject.target, server=fresh))
        with Worker(anew, worker.timeout) as other:
            # A first run may load a script, which shifts the requests that a fault counts.
            return any(other.run(violation.steps).violations for _ in range(2))
    return True
