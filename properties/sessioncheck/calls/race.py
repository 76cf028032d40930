"""The part of a script in which tasks overlap."""

import itertools
from typing import Any

from sessioncheck import faults
from sessioncheck.calls.answers import Answers
from sessioncheck.calls.code import raised_in
from sessioncheck.calls.expecting import Call
from sessioncheck.calls.helpers.pausing import Pause, show_locks
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.staging import stage_fault
from sessioncheck.calls.steps import Steps
from sessioncheck.core.compare import HUNG, Json
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import FREE, LOCAL_HANDLES, Op, Trace, is_operation, on
from sessioncheck.derive.model import ONE_THREAD

_MAX_OPS = 12
_HEAD_START = (
    "for _ in range(random.randrange(12)):  # or each attempt would go the same way",
    "    await asyncio.sleep(0)",
)


def add_race(steps: Steps, step: Op, later: Trace, state: Any) -> None:
    """If the script can force the order, it has the fault `pause`. If not, it takes luck."""
    code, handles = steps.code, steps.handles
    tasks = [[on(task["handle"], op) for op in task["ops"]] for task in step["tasks"]]
    _check_expressible(steps, tasks, later)
    struck = [op["fault"] for ops in tasks for op in ops if "fault" in op]
    # A fault strikes whichever task reaches its point.
    racing = [
        [Call(op, bool(struck) or steps.may_be_turned_away(op)) for op in ops] for ops in tasks
    ]
    following = [Call(op, steps.may_be_turned_away(op)) for op in later]
    answers = Answers(steps.violation, steps.words, state, racing, following)
    processes = {handles.process(task["handle"]) for task in step["tasks"]}
    paused = None if steps.is_async else _paused_in(step)
    if handles.in_subprocesses and (
        len(processes) < len(tasks) or (paused is None and _is_steered(step))
    ):
        raise Inexpressible
    if struck:
        _stage(steps, struck, is_forced=paused is not None)
    steps.caption(step)
    if not steps.are_cold:
        for op in itertools.chain(*tasks):
            handles.prepare(op)
    for index, ops in enumerate(tasks):
        code.add("")
        with (
            handles.scope(),
            code.block(f"{'async ' if steps.is_async else ''}def task_{index}():"),
        ):
            code.add(*(_HEAD_START if steps.is_async else ()), "answers = []")
            for place, op in enumerate(ops):
                answers.note(code, handles, index, place, ["with fault:"] if "fault" in op else [])
            code.add("return answers")
    names = [f"task_{index}" for index in range(len(tasks))]
    code.add("")
    if steps.is_async:
        code.add(f"raced = await asyncio.gather({'(), '.join(names)}())")
    elif paused is None:
        code.add("sys.setswitchinterval(1e-6)")
        with code.block("with ThreadPoolExecutor() as pool:"):
            code.add(f"raced = list(pool.map(lambda task: task(), [{', '.join(names)}]))")
    else:
        code.fault("pause", f"{code.helper(Pause)}(seconds=0.5)")
        if steps.violation.difference.kind == HUNG:
            code.setup.append(f"{code.helper(show_locks)}()")
        order = "[::-1]" if paused else ""
        code.add(f"raced = pause.run(paused=task_{paused}, meanwhile=task_{1 - paused}){order}")
    if later:
        code.add("answers = []")
    for place, op in enumerate(later):
        steps.caption(op)
        if is_operation(op):
            steps.note(answers, len(tasks), place, op)
        else:
            steps.reopen(op)
    code.add(
        "", *answers.listed(steps.syntax, "what the calls answer one at a time, in each order")
    )
    actual = "[*raced, answers]" if later else "raced"
    code.add(f"assert {actual} in possible, {actual}")


def in_two_processes(step: Op, is_upgrade: bool) -> Op:
    """Workers that meet at a server or in a migration share nothing else, and so can be paused."""
    tasks = step.get("tasks", ())
    if len(tasks) != 2 or not (step.get("wire") or is_upgrade):
        return step
    if any(task["handle"] not in LOCAL_HANDLES for task in tasks):
        return step
    return step | {"tasks": [tasks[0], tasks[1] | {"handle": "Q"}]}


def _stage(steps: Steps, struck: list[Json], *, is_forced: bool) -> None:
    """A race can have only a failing disk, after which every call must be whole or absent."""
    source = faults.source_of(struck[0])
    is_plain = source.effect is Effect.DISK_FAILS and not source.lands_late and steps.model.recovers
    if len(struck) > 1 or not is_plain or not is_forced or raised_in(steps.violation):
        raise Inexpressible
    stage_fault(steps.code, struck[0], None)


def _check_expressible(steps: Steps, tasks: list[list[Op]], later: Trace) -> None:
    model = steps.model
    ops = [op for each in (*tasks, later) for op in each if op["op"] != "reopen"]
    is_staged = any({"repeat", "clock", "tasks"} & op.keys() for op in ops)
    if len(ops) > _MAX_OPS or is_staged or any(not is_operation(op) for ops in tasks for op in ops):
        raise Inexpressible
    if ONE_THREAD in model.traits.details and not steps.handles.in_subprocesses:
        raise Inexpressible
    kinds = (made for op in ops for made in model.operation(op).made_kinds.values())
    if any(made.id not in model.declared.key.values() for made in kinds):
        raise Inexpressible  # one task may see what another has made before that has a name


def _is_steered(step: Op) -> bool:
    return "pause" in step or step["schedule"] != FREE


def _paused_in(step: Op) -> int | None:
    """The task to pause, if one pause is all that the schedule needs."""
    if len(step["tasks"]) != 2 or not _is_steered(step):
        return None
    switches = [] if "pause" in step else step["schedule"]
    if sum(at > 0 for at, _ in switches) > 1:
        return None
    return next((int(task) for at, task in switches if at == 0), 0)
