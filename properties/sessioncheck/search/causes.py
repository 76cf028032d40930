"""Puts findings in order, the worst first, and groups those that look like one bug."""

from collections.abc import Iterable

from sessioncheck.core.properties import LEVELS
from sessioncheck.core.steps import Op, operations, without
from sessioncheck.search.findings import Finding


def severity(finding: Finding) -> tuple[int, bool, bool, int]:
    """By level. Then those that fail every time come first, then lost data, then the shortest."""
    violation = finding.violation
    is_loss = violation.difference.kind == "lost"
    level = LEVELS.index(violation.property.level)
    return level, not finding.repeats, not is_loss, len(operations(violation.steps))


def grouped(findings: Iterable[Finding]) -> list[list[Finding]]:
    """Each joins the first group that has its property, or the same steps before the last."""
    groups: list[list[Finding]] = []
    for finding in findings:
        related = (group for group in groups if any(_is_related(finding, each) for each in group))
        if group := next(related, None):
            group.append(finding)
        else:
            groups.append([finding])
    return groups


def _is_related(one: Finding, other: Finding) -> bool:
    first, second = one.violation.property, other.violation.property
    if first.name == second.name:
        return True
    return first.level == second.level and _lead_up(one) == _lead_up(other) != []


def _lead_up(finding: Finding) -> list[Op]:
    return [without(step, "handle") for step in finding.violation.steps[:-1]]
