"""The steps of a trace. Each is JSON data: a contract's operation, or one of the engine's.

Any operation may carry a `handle`, a `fault` to inject and a `crash` to simulate. The engine's
own steps are `reopen` and `concurrently`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeAlias

Op: TypeAlias = dict[str, Any]
Trace: TypeAlias = Sequence[Op]
#: `{"ok": value}` or `{"error": name, ...}`.
Outcome: TypeAlias = dict[str, Any]

LOCAL_HANDLES = ("A", "B")
#: Each of these lives in a process of its own.
PROCESS_HANDLES = ("P", "Q")
CRASHES = ("kill", "power-cut")
CANCEL = "cancel"
FAULTS = ("ENOSPC", "EIO", "EFBIG", "short", "short+ENOSPC", "SIGKILL", "short+SIGKILL", CANCEL)
#: The schedule of tasks that run unsupervised, and so differently each time.
FREE = "free"
#: The error of an exception that no contract names.
RAISED = "raised"
#: The error of a store that turns a caller away while another is at work.
BUSY = "busy"
#: The outcome of turning down an exotic value, which is fine if nothing changed.
REFUSED: Outcome = {"error": "refused"}

_ENGINE_KEYS = ("handle", "fault", "crash")
_MAX_TASKS = 16


def handle_of(step: Op) -> str:
    handle: str = step.get("handle", "A")
    return handle


def on(handle: str, op: Op) -> Op:
    return without(op, "handle") if handle == "A" else op | {"handle": handle}


def without(step: Op, *keys: str) -> Op:
    return {key: value for key, value in step.items() if key not in keys}


def bare(op: Op) -> Op:
    return without(op, *_ENGINE_KEYS)


def reopen(handle: str = "A") -> Op:
    return on(handle, {"op": "reopen"})


def concurrently(tasks: Iterable[tuple[str, Trace]], schedule: Any) -> Op:
    listed = [
        {"handle": handle, "ops": [without(op, "handle") for op in ops]} for handle, ops in tasks
    ]
    return {"op": "concurrently", "tasks": listed, "schedule": schedule}


def in_sequence(steps: Trace) -> Iterator[Op]:
    """The steps, with concurrent tasks put one after another."""
    for step in steps:
        if step["op"] == "concurrently":
            yield from (on(task["handle"], op) for task in step["tasks"] for op in task["ops"])
        else:
            yield step


def operations(steps: Trace) -> list[Op]:
    """The contract's operations among the steps."""
    return [step for step in in_sequence(steps) if step["op"] != "reopen"]


def is_exception(outcome: object) -> bool:
    return isinstance(outcome, dict) and outcome.get("error") in (RAISED, BUSY)


def is_repeatable(steps: Trace) -> bool:
    """Not if tasks run freely, or if another program is killed at whatever point it has reached."""
    return not any(
        step.get("schedule") == FREE or (step.get("fault") or {}).get("call") == "change"
        for step in steps
    )


def validate(step: object, validate_op: Callable[[Op], None]) -> None:
    """Raises `ValueError`, saying what is wrong with the step."""
    if not isinstance(step, dict) or not isinstance(step.get("op"), str):
        raise ValueError('a step is an object with an "op"')
    if step["op"] == "concurrently":
        return _validate_tasks(step, validate_op)
    if handle_of(step) not in (*LOCAL_HANDLES, *PROCESS_HANDLES):
        raise ValueError('"handle" must be A, B, P or Q')
    if "crash" in step and (step["crash"] not in CRASHES or handle_of(step) in PROCESS_HANDLES):
        raise ValueError('"crash" must be "kill" or "power-cut", on handle A or B')
    match step.get("fault"):
        case None:  # a null fault only counts the calls
            pass
        case {"call": str(call), "nth": int(), "error": error} if error in FAULTS:
            if (call == "await") != (error == CANCEL):
                raise ValueError('"cancel" is the fault of an "await", and the only one')
            if "SIGKILL" in error and call != "change" and handle_of(step) not in PROCESS_HANDLES:
                raise ValueError("only handles P and Q can be killed")
        case _:
            raise ValueError(f'"fault" needs "call", "nth" and an "error" of {", ".join(FAULTS)}')
    if step["op"] != "reopen":
        validate_op(bare(step))


def check_fields(op: Op, shape: str) -> None:
    """`shape` lists the names of the fields. A question mark ends an optional one."""
    fields = shape.split()
    for name in fields:
        if not name.endswith("?") and name not in op:
            raise ValueError(f"{op['op']} needs {name!r}")
    for name in without(op, "op"):
        if name not in fields and f"{name}?" not in fields:
            raise ValueError(f"{op['op']} takes no {name!r:.60}")


def _validate_tasks(step: Op, validate_op: Callable[[Op], None]) -> None:
    tasks, schedule = step.get("tasks"), step.get("schedule")
    if not isinstance(tasks, list) or not 1 <= len(tasks) <= _MAX_TASKS:
        raise ValueError(f'"tasks" must be a list of 1 to {_MAX_TASKS}')
    for task in tasks:
        match task:
            case {"handle": str(handle), "ops": [_, *_] as ops}:
                for op in ops:
                    validate(op | {"handle": handle} if isinstance(op, dict) else op, validate_op)
                    if op["op"] in ("reopen", "concurrently") or "crash" in op:
                        raise ValueError("a task holds plain operations only")
            case _:
                raise ValueError('a task needs a "handle" and some "ops"')
    if any(sum(task["handle"] == name for task in tasks) > 1 for name in PROCESS_HANDLES):
        raise ValueError("a process runs one task at a time")
    if schedule != FREE and not (
        isinstance(schedule, list)
        and all(isinstance(s, list) and [type(n) for n in s] == [int, int] for s in schedule)
    ):
        raise ValueError('"schedule" must be "free" or a list of [decision, task] pairs')
