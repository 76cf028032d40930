"""Names the `must` that a wrong answer breaks, going by the calls that led to it."""

import re
from collections.abc import Iterator
from typing import Any

from sessioncheck.core.compare import Difference
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Trace
from sessioncheck.derive.model import Model
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.context import call_by_name
from sessioncheck.spec.payload import Payload


def name_failure(model: Model, calls: Trace, state: Any, found: Difference) -> Property:
    """For the outcome of the last call, from `state`."""
    derived = max(_in_play(model, calls, found), key=model.properties.index, default=None)
    if hook := model.declared.name_failure:
        offered = {"calls": calls, "state": state, "found": found, "after": model.after}
        offered |= {"ask": model.ask, "derived": derived}
        named = model.by_name.get(call_by_name(hook, [], offered) or "")
        derived = named or derived
    # The level comes from the model alone, so no name can make a failure weaker.
    if derived and derived.level == "must":
        return derived
    return next(listed for listed in model.properties if listed.level == "must")


def _in_play(model: Model, calls: Trace, found: Difference) -> Iterator[Property]:
    """The properties that the last call, and the writes before it, have to do with."""
    named: dict[Any, set[Any]] = {}
    for op in calls:
        operation, is_last = model.operation(op), op is calls[-1]
        if operation.checks and (is_last or operation.kind != "read"):
            yield operation.checks
        for name, shape in operation.arguments.items():
            if shape.checks is None:
                continue
            if name in model.declared.key:
                named.setdefault(shape.checks, set()).add((name, op.get(name)))
            elif isinstance(shape, Batch | Payload):
                if _is_within_a_value(found):
                    yield shape.checks
            elif name in op and (is_last or name in operation.ids):
                yield shape.checks
    for separate, pairs in named.items():
        if len(pairs) > len({name for name, _ in pairs}):
            yield separate


def _is_within_a_value(found: Difference) -> bool:
    """As against one that is missing, doubled or out of place in the list that a read gives."""
    is_changed = found.kind == "changed" and found.path != "result"
    return is_changed or re.match(r"result\[\d+\][.\[]", found.path) is not None
