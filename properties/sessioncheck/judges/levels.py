"""What a violation comes to, given where its steps ran and what the user allows."""

import attrs

from sessioncheck.core import properties
from sessioncheck.core.compare import is_singled_out
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import PROCESS_HANDLES, THREAD_HANDLE, handle_of, in_sequence
from sessioncheck.derive.model import Model


def settled(violation: Violation, model: Model) -> Violation:
    """Steps that mix threads or processes break only what the store has promised of those.

    If the same steps fail without the mixing, shrinking finds that, and they break a `must` again.
    """
    steps = list(in_sequence(violation.steps))
    handles = set(map(handle_of, steps))
    is_staged = any(step.get("fault") or step.get("restart") for step in steps)
    weaker = None
    if THREAD_HANDLE in handles:
        weaker = properties.ACROSS_THREADS
    elif handles.intersection(PROCESS_HANDLES) and not model.spans_processes:
        weaker = properties.ACROSS_PROCESSES
    if weaker and len(handles) > 1 and not is_staged and violation.property.level == "must":
        violation = attrs.evolve(violation, property=weaker, excused=True)
    waivers = model.waivers
    return attrs.evolve(violation, is_singled_out=is_singled_out(violation.difference, waivers))
