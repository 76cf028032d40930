"""Whether a step is well formed. Each function raises `ValueError`, saying what is wrong."""

from sessioncheck.core import moves
from sessioncheck.core.costs import SIZES
from sessioncheck.core.steps import (
    CRASHES,
    FREE,
    HANDLES,
    LOCAL_HANDLES,
    OLD,
    PROCESS_HANDLES,
    Op,
    bare,
    handle_of,
    is_operation,
    numbered,
    place_of,
)
from sessioncheck.derive.model import Model
from sessioncheck.faults import source_of

_MAX_TASKS = 16
_MAX_REPEATS = 100_000


def validate(step: object, model: Model) -> None:
    if not isinstance(step, dict) or not isinstance(step.get("op"), str):
        raise ValueError('a step is an object with an "op"')
    if step["op"] == "concurrently":
        return _validate_tasks(step, model)
    if handle_of(step) not in HANDLES:
        raise ValueError('"handle" must be A, B, P or Q, or T, or old')
    if step["op"] == "reopen" and "restart" in step and place_of(handle_of(step)) != "process":
        raise ValueError("only handles P and Q can restart")
    if "crash" in step and (step["crash"] not in CRASHES or handle_of(step) not in LOCAL_HANDLES):
        raise ValueError('"crash" must be "kill" or "power-cut", on handle A or B')
    if "fault" in step:
        source_of(step["fault"]).check_handle(handle_of(step))
    if "clock" in step:
        moves.check_move(step["clock"])
    if "repeat" in step:
        if type(step["repeat"]) is not int or not 1 <= step["repeat"] <= _MAX_REPEATS:
            raise ValueError(f'"repeat" must be from 1 to {_MAX_REPEATS:,}')
        step = numbered(step, step["repeat"] - 1)
    if is_operation(step):
        model.validate(bare(step))
    if "cost" in step:
        _validate_cost(step, model)


def _validate_cost(step: Op, model: Model) -> None:
    cost = step["cost"]
    if not isinstance(cost, dict) or not cost.keys() <= {"read", "batch", "turns"}:
        raise ValueError('"cost" is an object that may have a "read", a "batch" and "turns"')
    if not model.is_write(step) or step.get("repeat") != SIZES[-1]:
        raise ValueError(f'"cost" needs a write with a "repeat" of {SIZES[-1]}')
    batch = model.operation(step).batch
    if "batch" in cost and not (batch and cost["batch"] == batch.name and batch.name in step):
        raise ValueError(f'"batch" names no batch of {step["op"]}')
    if "read" in cost:
        validate(cost["read"], model)
        if not is_operation(cost["read"]) or not model.is_read(cost["read"]):
            raise ValueError('the "read" of a "cost" must be a read')


def _validate_tasks(step: Op, model: Model) -> None:
    tasks, schedule = step.get("tasks"), step.get("schedule")
    if step.get("crash", CRASHES[0]) not in CRASHES:
        raise ValueError('"crash" must be "kill" or "power-cut"')
    if not isinstance(tasks, list) or not 1 <= len(tasks) <= _MAX_TASKS:
        raise ValueError(f'"tasks" must be a list of 1 to {_MAX_TASKS}')
    for task in tasks:
        match task:
            case {"handle": str(handle), "ops": [_, *_] as ops}:
                for op in ops:
                    validate(op | {"handle": handle} if isinstance(op, dict) else op, model)
                    if "crash" in step and handle not in LOCAL_HANDLES:
                        raise ValueError('a "crash" needs its tasks on handles A and B')
                    if not is_operation(op) or "crash" in op or "cost" in op:
                        raise ValueError("a task holds plain operations only")
            case _:
                raise ValueError('a task needs a "handle" and some "ops"')
    if any(sum(task["handle"] == name for task in tasks) > 1 for name in (*PROCESS_HANDLES, OLD)):
        raise ValueError("a process runs one task at a time")
    if "pause" in step:
        is_apart = place_of(tasks[0]["handle"]) == "process"
        if type(step["pause"]) is not int or step["pause"] < 1 or schedule != [] or not is_apart:
            raise ValueError(
                '"pause" is a number from 1, for a first task on P or Q and schedule []'
            )
    if step.get("wire") and len({task["handle"] for task in tasks}) < len(tasks):
        raise ValueError("on the wire, each task needs a handle of its own")
    if schedule != FREE and not (
        isinstance(schedule, list)
        and all(isinstance(s, list) and [type(n) for n in s] == [int, int] for s in schedule)
    ):
        raise ValueError('"schedule" must be "free" or a list of [decision, task] pairs')
