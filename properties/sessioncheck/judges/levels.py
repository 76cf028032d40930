"""What a violation comes to, given where its steps ran and what the user allows."""

import attrs

from sessioncheck.core import properties, versions
from sessioncheck.core.compare import HUNG, is_singled_out
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    PROCESS_HANDLES,
    REFUSED,
    THREAD_HANDLE,
    handle_of,
    in_sequence,
    is_exception,
)
from sessioncheck.derive.model import Model
from sessioncheck.judges import upgrades


def reclassified(violation: Violation, model: Model) -> Violation:
    """Steps that mix threads or processes are named for that, unless the store has promised it.

    If the same steps fail without the mixing, shrinking finds that, and gives them their own name.
    """
    steps = list(in_sequence(violation.steps))
    handles = set(map(handle_of, steps))
    has_a_fault = any(step.get("fault") or step.get("restart") for step in steps)
    broken = None
    if versions.has_both(steps):
        broken, has_a_fault = upgrades.broken_after(violation.steps), False
    elif THREAD_HANDLE in handles:
        broken = properties.ACROSS_THREADS
    elif handles.intersection(PROCESS_HANDLES) and not model.spans_processes:
        found = violation.difference
        is_turned_away = is_exception(found.actual) or found.kind == HUNG or found.actual == REFUSED
        # Turning a second process away loses nothing, unless a race has left the store unusable.
        is_harmless = is_turned_away and not _is_damaged(violation)
        broken = properties.SECOND_PROCESS if is_harmless else properties.ACROSS_PROCESSES
    if broken and len(handles) > 1 and not has_a_fault and not violation.is_weaker():
        violation = attrs.evolve(violation, property=broken)
    is_named = is_singled_out(violation.difference, model.waivers)
    return attrs.evolve(violation, is_singled_out=is_named)


def _is_damaged(violation: Violation) -> bool:
    """Whether it raised after a race in which a write was acknowledged, and not in that race."""
    calls, actual = violation.history, violation.difference.actual
    return (
        is_exception(actual)
        and any("ok" in call["outcome"] for call in calls)
        and all(call["outcome"] != actual for call in calls)
    )
