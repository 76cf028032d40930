"""Cuts a trace down to what a target offers. The model defines any trace, so any cut is sound."""

from typing import Any

from sessioncheck.compare import Json, same
from sessioncheck.contract import Contract, Traits
from sessioncheck.steps import Op, Trace, bare

_LARGEST_EXACT = 2**53 - 1


def fitted(steps: Trace, contract: Contract[Any]) -> Trace:
    if not contract.traits.lacks and not has_doubles(contract.traits):
        return steps
    return [fit for step in steps if (fit := _fit(step, contract))]


def has_doubles(traits: Traits) -> bool:
    return traits.driver is not None and traits.driver.get("numbers") == "double"


def obstacle(op: Op, contract: Contract[Any]) -> str | None:
    """Why the target cannot take the operation as it is."""
    return contract.obstacle(bare(op)) or _misfit(op, contract.traits)


def _misfit(op: Op, traits: Traits) -> str | None:
    if name := _lacking(op, traits):
        return f"the trace needs {name}: {traits.lacks[name]}"
    if has_doubles(traits) and not same(op, _as_doubles(op)):
        return "the trace has numbers that a double does not keep"
    return None


def _fit(step: Op, contract: Contract[Any]) -> Op | None:
    if step["op"] == "concurrently":
        tasks = [task | {"ops": fitted(task["ops"], contract)} for task in step["tasks"]]
        tasks = [task for task in tasks if task["ops"]]
        return step | {"tasks": tasks} if tasks else None
    if _lacking(step, contract.traits):
        return None
    if step["op"] == "reopen" or not _misfit(step, contract.traits):
        return step
    # Damage spells its numbers out in bytes as well, which would no longer match.
    return None if contract.is_external(step) else _as_doubles(step)


def _lacking(op: Op, traits: Traits) -> str | None:
    return next((name for name in (op["op"], *op) if name in traits.lacks), None)


def _as_doubles(value: Json) -> Json:
    """Without large integers, and without the floats that would come back as integers."""
    if isinstance(value, dict):
        return {key: _as_doubles(field) for key, field in value.items()}
    if isinstance(value, list):
        return [_as_doubles(element) for element in value]
    if type(value) is float and value.is_integer():
        return 0.5
    return max(-_LARGEST_EXACT, min(value, _LARGEST_EXACT)) if type(value) is int else value
