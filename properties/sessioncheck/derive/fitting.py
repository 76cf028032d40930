"""Cuts a trace down to what a target offers. The model defines any trace, so any cut is sound."""

from sessioncheck.core.compare import Json, same
from sessioncheck.core.steps import Op, Trace, bare, is_operation
from sessioncheck.core.traits import Traits
from sessioncheck.derive.model import Model

_LARGEST_EXACT = 2**53 - 1


def as_offered(steps: Trace, model: Model) -> Trace:
    if not model.lacks and not model.limits.uuids and not has_doubles(model.traits):
        return steps
    return [fit for step in steps if (fit := _fit(step, model))]


def has_doubles(traits: Traits) -> bool:
    return traits.driver is not None and traits.driver.get("numbers") == "double"


def skip_reason(op: Op, model: Model) -> str | None:
    """Why the target cannot take the operation as it is."""
    return model.skip_reason(bare(op)) or _misfit(op, model)


def _misfit(op: Op, model: Model) -> str | None:
    if name := model.lacking(op):
        return f"the trace needs {name}: {model.lacks[name]}"
    if model.limits.with_uuids(op) != op:
        return "the trace has an id that is no UUID"
    if has_doubles(model.traits) and not same(op, _as_doubles(op)):
        return "the trace has numbers that a double does not keep"
    return None


def _fit(step: Op, model: Model) -> Op | None:
    if step["op"] == "concurrently":
        tasks = [task | {"ops": as_offered(task["ops"], model)} for task in step["tasks"]]
        tasks = [task for task in tasks if task["ops"]]
        return step | {"tasks": tasks} if tasks else None
    if not is_operation(step) or not _misfit(step, model):
        return step
    if model.lacking(step):
        return None
    step = model.limits.with_uuids(step)
    if not _misfit(step, model):
        return step
    # Damage spells its numbers out in bytes as well, which would no longer match.
    return None if model.is_external(step) else _as_doubles(step)


def _as_doubles(value: Json) -> Json:
    """Without large integers, and without the floats that would come back as integers."""
    if isinstance(value, dict):
        return {key: _as_doubles(field) for key, field in value.items()}
    if isinstance(value, list):
        return [_as_doubles(element) for element in value]
    if type(value) is float and value.is_integer():
        return 0.5
    return max(-_LARGEST_EXACT, min(value, _LARGEST_EXACT)) if type(value) is int else value
