"""Puts findings in order, the worst first, and groups those that one cause explains."""

import re
from collections.abc import Hashable, Iterable, Iterator

from sessioncheck.core.properties import FLAT_COST, LEVELS
from sessioncheck.core.steps import bare, is_exception, operations
from sessioncheck.search.findings import Finding

_PLACE_OF_AN_EXCEPTION = re.compile(r"\(at \S+:\d+, in \S+\)")


def severity(finding: Finding) -> tuple[int, bool, bool, int]:
    """By level. Then those that fail every time come first, then lost data, then the shortest."""
    violation = finding.violation
    is_loss = violation.difference.kind == "lost"
    level = LEVELS.index(violation.property.level)
    return level, not finding.repeats, not is_loss, len(operations(violation.steps))


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Findings that share a sign of their cause are in one group, in their order."""
    groups: list[tuple[set[Hashable], list[Finding]]] = []
    for finding in findings:
        # What is allowed or only warns must not be hidden behind a failure, or hide one.
        standing = finding.violation.property.level, finding.waiver is None
        signs: set[Hashable] = {(standing, sign) for sign in _signs(finding)}
        if group := next((each for each in groups if each[0] & signs), None):
            group[0].update(signs)
            group[1].append(finding)
        else:
            groups.append((signs, [finding]))
    return [members for _, members in groups]


def _signs(finding: Finding) -> Iterator[Hashable]:
    violation, found = finding.violation, finding.violation.difference
    if violation.property == FLAT_COST:  # each operation has figures of its own to show
        yield violation.signature()
        return
    is_staged = any(step.keys() & {"fault", "crash", "tasks", "clock"} for step in violation.steps)
    writes = [bare(op) for op in operations(violation.steps) if op["op"] in finding.writes]
    if is_exception(found.actual):
        where = _PLACE_OF_AN_EXCEPTION.search(found.actual["exception"])
        yield from [("raised", found.kind, where[0])] if where else ()
    for place in violation.places[:1]:
        yield from (("struck", line.file, line.function) for line in place.lines[:1])
    # The same writes, however the damage that they did was seen.
    lead_up = writes[:-1] if violation.steps[-1]["op"] in finding.writes else writes
    for same in (writes, lead_up):
        if len(same) > 1 or (is_staged and same is writes):
            yield "writes", is_staged, repr(same)
    # Exceptions of two types, and from two places, have two causes.
    raised = found.kind if is_exception(found.actual) else None
    yield violation.property.name, raised, frozenset(op["op"] for op in writes)
