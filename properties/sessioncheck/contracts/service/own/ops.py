"""The further operations and fields: which are well formed, and short ways to write them."""

from collections.abc import Callable, Sequence

from sessioncheck.contracts.service.own.arguments import SIGNATURES, VALUES
from sessioncheck.contracts.service.own.logs import DAMAGE
from sessioncheck.contracts.service.situations import is_plain
from sessioncheck.contracts.service.steps import key_of
from sessioncheck.core.compare import is_exotic
from sessioncheck.core.steps import Op, Trace, check_fields, without
from sessionspec.service import arguments
from sessionspec.values import Error

#: The fields that shared operations gain.
FIELDS = {
    "create": "refuse",
    "append": "tell refuse",
    "delete": "tell resume",
    **dict.fromkeys(("summarise", "store_memory", "list_sessions", "search_memory"), "tell"),
}
#: The fields of each further operation. A question mark ends an optional one.
FURTHER = {
    "offer": "session argument value partial?",
    "try_assigning": "session query",
    "read_times": "session",
    "read_strays": "",
    "damage": "session log how buried?",
    "lose_creations": "",
    "overlap": "call others before",
}
FURTHER_WRITES = ("damage", "lose_creations", "overlap")
_TYPES = {
    **dict.fromkeys(("app", "user", "session", "argument", "value", "query", "log", "how"), str),
    **dict.fromkeys(("tell", "resume", "buried", "partial"), bool),
    "others": list,
    "before": list,
    "call": dict,
    "refuse": int,
}
#: The kind of each argument that can be offered.
ARGUMENTS = {
    f"{owner}.{name}": kind for owner, kinds in SIGNATURES.items() for name, kind in kinds.items()
}


def validate(op: Op, validate_shared: Callable[[Op], None]) -> None:
    own = (
        op.keys() - {"op"} if op["op"] in FURTHER else op.keys() & FIELDS.get(op["op"], "").split()
    )
    if op["op"] in FURTHER:
        check_fields(op, f"{FURTHER[op['op']]} app? user?")
    else:
        validate_shared(without(op, *own))
    for name in own:
        if type(op[name]) is not _TYPES[name]:
            raise ValueError(f'"{name}" must be of type {_TYPES[name].__name__}')
    if op["op"] == "offer":
        _validate_offer(op)
    elif op["op"] == "overlap":
        _validate_overlap(op, validate_shared)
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


def _validate_overlap(op: Op, validate_shared: Callable[[Op], None]) -> None:
    before = op["before"]
    if [type(n) for n in before] != [int] * len(op["others"]) or before != sorted(before):
        raise ValueError('"before" needs a number for each of the "others", in rising order')
    for inner in held_by(op):
        if not isinstance(inner, dict) or not isinstance(inner.get("op"), str):
            raise ValueError('an overlap holds objects with an "op"')
        validate(inner, validate_shared)
        if not may_overlap(inner) or key_of(inner).app != key_of(op).app:
            raise ValueError("an overlap holds single calls in its app, with ordinary values")


def may_overlap(op: Op) -> bool:
    """Whether it is one call to the service, which every store can take."""
    is_several = op["op"] in ("append_many", "try_generated_ids", *FURTHER)
    return not (
        is_several or op.keys() & {"via", "refuse", "resume"} or is_exotic(op)
    ) and is_plain(key_of(op))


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
