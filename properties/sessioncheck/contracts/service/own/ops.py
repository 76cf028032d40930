"""The further operations and fields: their shapes, and short ways to write them."""

from collections.abc import Sequence

from sessioncheck.adapters.service_arguments import SIGNATURES, VALUES
from sessioncheck.adapters.service_logs import DAMAGE
from sessioncheck.adapters.service_ops import key_of, may_be_refused
from sessioncheck.contracts.service import ops
from sessioncheck.contracts.service.ops import Shape
from sessioncheck.steps import Op, Trace
from sessionspec.service import arguments
from sessionspec.values import Error

#: The fields that shared operations gain.
FIELDS = {
    "create": "refuse",
    "append": "tell refuse",
    "delete": "tell resume",
    **dict.fromkeys(("summarise", "store_memory", "list_sessions", "search_memory"), "tell"),
}
SHAPES = {
    **{
        name: shape._replace(optional=f"{shape.optional} {FIELDS.get(name, '')}")
        for name, shape in ops.SHAPES.items()
    },
    "offer": Shape(True, "session argument value", "partial"),
    "try_assigning": Shape(True, "session query"),
    "read_times": Shape(True, "session"),
    "read_strays": Shape(True, ""),
    "damage": Shape(False, "session log how", "buried"),
    "overlap": Shape(False, "call others before"),
}
#: The kind of each argument that can be offered.
ARGUMENTS = {
    f"{owner}.{name}": kind for owner, kinds in SIGNATURES.items() for name, kind in kinds.items()
}


def validate(op: Op) -> None:
    ops.validate(op, SHAPES)
    if op["op"] == "offer":
        _validate_offer(op)
    elif op["op"] == "overlap":
        _validate_overlap(op)
    elif op["op"] == "damage" and op["how"] not in DAMAGE.get(op["log"], ()):
        raise ValueError(f"no log {op['log']!r:.60} can be damaged by {op['how']!r:.60}")
    elif op.get("resume") and op.get("tell"):
        raise ValueError("a resumed delete is two calls, so it has nothing to tell")


def _validate_offer(op: Op) -> None:
    if op["argument"] not in ARGUMENTS:
        raise ValueError(f'"argument" must be one of {", ".join(ARGUMENTS)}')
    if op["value"] not in VALUES:
        raise ValueError(f'"value" must be one of {", ".join(VALUES)}')
    if not refusal(op) and not (op.get("partial") and is_in_event(op["argument"])):
        raise ValueError("a value that is fit can only be offered in a partial event")


def _validate_overlap(op: Op) -> None:
    before = op["before"]
    if [type(n) for n in before] != [int] * len(op["others"]) or before != sorted(before):
        raise ValueError('"before" needs a number for each of the "others", in rising order')
    for inner in held_by(op):
        if not isinstance(inner, dict) or not isinstance(inner.get("op"), str):
            raise ValueError('an overlap holds objects with an "op"')
        validate(inner)
        if not may_overlap(inner) or key_of(inner).app != key_of(op).app:
            raise ValueError("an overlap holds single calls in its app, with ordinary values")


def may_overlap(op: Op) -> bool:
    """Whether it is one call to the service, which every store can take."""
    is_several = op["op"] in ("append_many", "try_generated_ids") or op["op"] not in ops.SHAPES
    return not (is_several or op.keys() & {"via", "refuse", "resume"} or may_be_refused(op))


def held_by(op: Op) -> list[Op]:
    return [op["call"], *op["others"]] if op["op"] == "overlap" else []


def refusal(offer: Op) -> Error | None:
    return arguments.refusal(ARGUMENTS[offer["argument"]], VALUES[offer["value"]])


def is_in_event(argument: str) -> bool:
    return argument.startswith(("Event.", "Call.", "Result."))


def told(op: Op) -> Op:
    """The operation, with what its method returns for an answer."""
    return op | {"tell": True} if "tell" in FIELDS.get(op["op"], "") else op


def overlap(call: Op, others: Trace, before: Sequence[int]) -> Op:
    app = {"app": call["app"]} if "app" in call else {}
    held = {"call": told(call), "others": list(map(told, others))}
    return {"op": "overlap", **app, **held, "before": list(before)}
