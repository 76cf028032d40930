"""The steps of a trace. Each is JSON data: a contract's operation, or one of the engine's.

Any operation may carry a `handle`, a move of the `clock`, a `fault` to inject, a `crash` to
simulate and a number of times to `repeat` it, perhaps to watch for `growth` or to measure its
`cost`. A `dry_run` lists the calls that a fault could strike. The engine's own steps are `reopen`
and `concurrently`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, Literal, TypeAlias

Op: TypeAlias = dict[str, Any]
Trace: TypeAlias = Sequence[Op]
#: `{"ok": value}` or `{"error": name, ...}`.
Outcome: TypeAlias = dict[str, Any]

LOCAL_HANDLES = ("A", "B")
#: Each of these lives in a process of its own.
PROCESS_HANDLES = ("P", "Q")
#: This one runs an async store on a second event loop, in another thread.
THREAD_HANDLE = "T"
#: This one is the store's previous version, in a process of its own.
OLD = "old"
HANDLES = (*LOCAL_HANDLES, *PROCESS_HANDLES, THREAD_HANDLE, OLD)
CRASHES = ("kill", "power-cut")
#: The schedule of tasks that run unsupervised, and so differently each time.
FREE = "free"
#: The error of an exception that no contract names.
RAISED = "raised"
#: The error of a store that turns a caller away while another is at work.
BUSY = "busy"
#: The error of a call that timed out or was cancelled. It may land at any later moment, once.
UNKNOWN = "unknown"
#: The outcome of turning down an exotic value, which is fine if nothing changed.
REFUSED: Outcome = {"error": "refused"}
#: The outcome of a step that names something which the store has not made. No call is made.
UNMADE: Outcome = {"error": "unmade"}
#: Growth must go on for this many calls, which is more than any usual pool holds.
GROWTH_CALLS = 210

#: The fields that the engine may add to any operation.
ENGINE_FIELDS = ("handle", "fault", "dry_run", "crash", "clock", "repeat", "growth", "cost")
#: In the texts of a repeated step, `{n}` is the number of the call, and `{n:04}` the same, padded.
NUMBER = re.compile(r"\{n(?::(0\d))?\}")
#: This text stands for the number itself.
AS_INTEGER = "{n:d}"


def is_old(handle: str) -> bool:
    """Against itself, the previous version has more handles, such as `old A`."""
    return handle.startswith(OLD)


def place_of(handle: str) -> Literal["here", "thread", "process"]:
    if handle in PROCESS_HANDLES or is_old(handle):
        return "process"
    return "thread" if handle == THREAD_HANDLE else "here"


def handle_of(step: Op) -> str:
    handle: str = step.get("handle", "A")
    return handle


def other_handle(handle: str) -> str:
    return "B" if handle == "A" else "A"


def on(handle: str, op: Op) -> Op:
    return without(op, "handle") if handle == "A" else op | {"handle": handle}


def without(step: Op, *keys: str) -> Op:
    return {key: value for key, value in step.items() if key not in keys}


def bare(op: Op) -> Op:
    return without(op, *ENGINE_FIELDS)


def first_call(step: Op) -> Op:
    """The bare call. That of a repeated step is only a template until it has its number."""
    return bare(numbered(step, 0) if "repeat" in step else step)


def reopen(handle: str = "A") -> Op:
    return on(handle, {"op": "reopen"})


def restart(how: Literal[True, "kill"] = True) -> Op:
    """Closes every handle, and ends the process of handle P. Its next call is in a new one.

    A kill leaves that process no time to close its handle.
    """
    return reopen("P") | {"restart": how}


def concurrently(tasks: Iterable[tuple[str, Trace]], schedule: Any) -> Op:
    listed = [
        {"handle": handle, "ops": [without(op, "handle") for op in ops]} for handle, ops in tasks
    ]
    return {"op": "concurrently", "tasks": listed, "schedule": schedule}


def is_operation(step: Op) -> bool:
    """Whether the step is the contract's, as against the engine's."""
    return step["op"] not in ("reopen", "concurrently")


def in_sequence(steps: Trace) -> Iterator[Op]:
    """The steps, with concurrent tasks put one after another."""
    for step in steps:
        if step["op"] == "concurrently":
            yield from (on(task["handle"], op) for task in step["tasks"] for op in task["ops"])
        else:
            yield step


def operations(steps: Trace) -> list[Op]:
    """The contract's operations among the steps."""
    return list(filter(is_operation, in_sequence(steps)))


def edited(steps: Trace, edit: Callable[[Op], Op]) -> list[Op]:
    """The steps, with each operation passed through `edit`, those of concurrent tasks too."""

    def edit_step(step: Op) -> Op:
        if "tasks" in step:
            return step | {"tasks": [t | {"ops": edited(t["ops"], edit)} for t in step["tasks"]]}
        return edit(step) if is_operation(step) else step

    return list(map(edit_step, steps))


def numbered(value: Any, number: int) -> Any:
    """A copy of the JSON value, with the number filled into its texts."""
    if isinstance(value, str):
        if value == AS_INTEGER:
            return number
        if "{n" not in value:
            return value
        return NUMBER.sub(lambda mark: format(number, mark[1] or ""), value)
    if isinstance(value, dict):
        return {name: numbered(field, number) for name, field in value.items()}
    if isinstance(value, list):
        return [numbered(element, number) for element in value]
    return value


def with_schedule(steps: Trace, schedule: Any) -> list[Op]:
    return [step | {"schedule": schedule} if "tasks" in step else step for step in steps]


def last_concurrent(steps: Trace) -> int | None:
    return max((i for i, step in enumerate(steps) if step["op"] == "concurrently"), default=None)


def count_calls(steps: Trace) -> int:
    total: int = sum(step.get("repeat", 1) for step in in_sequence(steps))
    return total


def raised(message: str) -> Outcome:
    return {"error": RAISED, "exception": message}


def is_exception(outcome: object) -> bool:
    return isinstance(outcome, dict) and outcome.get("error") in (RAISED, BUSY, UNKNOWN)


def has_timed_out(outcome: Outcome) -> bool:
    return outcome.get("error") == UNKNOWN


def error_message(outcome: Outcome) -> str:
    """The exception of a call that has failed, or else the contract's name for its error."""
    return str(outcome.get("exception", outcome["error"]))


def error_name(outcome: Outcome) -> str:
    return error_message(outcome).partition(":")[0]
