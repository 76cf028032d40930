"""The simpler traces that the shrinker tries."""

from collections.abc import Iterator

from sessioncheck.core import moves
from sessioncheck.core.steps import (
    FREE,
    LOCAL_HANDLES,
    Op,
    Trace,
    bare,
    handle_of,
    in_sequence,
    is_operation,
    numbered,
    on,
    without,
)
from sessioncheck.derive.cases import Cases
from sessioncheck.spec.simpler import cuts, simpler_json


def on_fewer_handles(steps: Trace) -> Iterator[Trace]:
    if any("handle" in step for step in steps):
        yield [without(step, "handle", "restart") for step in steps]
    if leaves_this_thread(steps):
        yield list(map(_in_this_thread, steps))


def simpler(step: Op, cases: Cases) -> Iterator[Trace]:
    """What to try in place of one step."""
    if step["op"] == "concurrently":
        yield from _simpler_tasks(step, cases)
        return
    extras = ("crash", "fault", "dry_run", "clock", "growth", "cost", "handle")
    yield from ([without(step, key)] for key in extras if key in step)
    if "clock" in step:
        yield from ([step | {"clock": move}] for move in moves.shorter(step["clock"]))
    if handle_of(step) not in LOCAL_HANDLES:
        yield [on("B", step)]
    if "repeat" in step:
        for number in (0, step["repeat"] - 1):
            yield [numbered(without(step, "repeat"), number)]
        yield from ([step | {"repeat": fewer}] for fewer in simpler_json(step["repeat"]))
    if is_operation(step):
        kept = without(step, *bare(step))
        yield from ([op | kept] for op in cases.simpler(bare(step)))


def _simpler_tasks(step: Op, cases: Cases) -> Iterator[Trace]:
    tasks, schedule = step["tasks"], step["schedule"]

    def with_task(index: int, task: Op) -> Op:
        changed = [*tasks[:index], task, *tasks[index + 1 :]]
        return step | {"tasks": [t for t in changed if t["ops"]]}

    yield list(in_sequence([step]))
    if "cold" in step:
        yield [without(step, "cold")]
    for index, task in enumerate(tasks):
        ops = task["ops"]
        for start, end in cuts(ops) if len(tasks) > 2 or len(ops) > 1 else ():
            if len(tasks) > 2 or end - start < len(ops):
                yield [with_task(index, task | {"ops": ops[:start] + ops[end:]})]
        if len(ops) > 1:
            yield [on(task["handle"], ops[0]), with_task(index, task | {"ops": ops[1:]})]
        if task["handle"] not in LOCAL_HANDLES:
            yield [with_task(index, task | {"handle": "B"})]
    if schedule != FREE:
        yield from ([step | {"schedule": schedule[:a] + schedule[b:]}] for a, b in cuts(schedule))
    for index, task in enumerate(tasks):
        ops = task["ops"]
        for at, op in enumerate(ops):
            for [plainer] in simpler(op, cases):
                yield [with_task(index, task | {"ops": [*ops[:at], plainer, *ops[at + 1 :]]})]


def leaves_this_thread(steps: Trace) -> bool:
    return any(handle_of(step) not in LOCAL_HANDLES for step in in_sequence(steps))


def _in_this_thread(step: Op) -> Op:
    if "tasks" in step:
        return step | {"tasks": list(map(_in_this_thread, step["tasks"]))}
    is_local = handle_of(step) in LOCAL_HANDLES
    return step if is_local else without(step, "restart") | {"handle": "B"}
