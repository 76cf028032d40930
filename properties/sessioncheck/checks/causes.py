"""Puts findings in order, the worst first, and groups those that look like one bug."""

from collections.abc import Iterable

from sessioncheck.core.properties import LEVELS
from sessioncheck.core.steps import Op, without
from sessioncheck.engine.findings import Finding

#: Kinds of difference, from the worst. Any other, such as an exception, comes after these.
_HARM = ("lost", "extra", "reordered", "changed")


def severity(finding: Finding) -> tuple[int, int, int]:
    violation = finding.violation
    kind = violation.difference.kind
    harm = _HARM.index(kind) if kind in _HARM else len(_HARM)
    return LEVELS.index(violation.property.level), harm, len(violation.steps)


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
