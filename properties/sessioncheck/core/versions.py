"""Traces in which two versions of a store meet. The handle `old` is the previous version.

In such a trace a handle opens the store at its first call, and `reopen` only closes it.
"""

from collections.abc import Callable, Iterator

from sessioncheck.core.steps import (
    OLD,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_old,
    is_operation,
    on,
    operations,
    reopen,
)

#: Ends the message of a call that failed since its handle would not open.
ON_OPENING = "(on opening a handle)"


def version_of(step: Op) -> str:
    return "old" if is_old(handle_of(step)) else "new"


def has_old(steps: Trace) -> bool:
    return any(is_old(handle_of(step)) for step in in_sequence(steps))


def has_both(steps: Trace) -> bool:
    return len(set(map(version_of, in_sequence(steps)))) > 1


def is_upgrade(steps: Trace) -> bool:
    """Whether the old version makes the first call, and the new one comes later."""
    return has_both(steps) and version_of(steps[0]) == "old" and is_operation(steps[0])


def failed_to_open(outcome: Outcome) -> bool:
    return str(outcome.get("exception")).endswith(ON_OPENING)


def open_handles(steps: Trace) -> set[str]:
    """After these steps. A fault may have ended its handle's process."""
    last = {handle_of(step): step for step in in_sequence(steps)}
    return {name for name, step in last.items() if is_operation(step) and "fault" not in step}


def are_side_by_side(steps: Trace) -> bool:
    """Whether the old version is open at the new one's first call, or comes back after it."""
    before, after = _around_the_upgrade(steps)
    return OLD in open_handles(before) or has_old(after)


def one_after_the_other(steps: Trace) -> Iterator[list[Op]]:
    """The old version closes before the new one opens: without its later calls, or after them."""
    before, after = _around_the_upgrade(steps)
    new = [step for step in in_sequence(after) if version_of(step) == "new"]
    later = [op for op in operations(after) if version_of(op) == "old"]
    if new:
        yield [*before, reopen(OLD), *new]
        yield [*before, *later, reopen(OLD), *new]


def old_alone(steps: Trace) -> list[Op]:
    """With the old version in the new one's place. Each handle and task keeps a process."""
    return _renamed(steps, lambda name, task: name if is_old(name) else f"{OLD} {name}{task or ''}")


def new_alone(steps: Trace) -> list[Op]:
    """With the new version in the old one's place, and its handles as cold."""
    return [reopen() | {"cold": True}, *_renamed(steps, lambda n, task: "Q" if is_old(n) else n)]


def _around_the_upgrade(steps: Trace) -> tuple[Trace, Trace]:
    old = (version_of(step) == "old" for step in steps)
    at = next((index for index, is_before in enumerate(old) if not is_before), len(steps))
    return steps[:at], steps[at:]


def _renamed(steps: Trace, rename: Callable[[str, int], str]) -> list[Op]:
    """`rename` gets a handle, and how many tasks of the same step have had it already."""

    def renamed(step: Op) -> Op:
        if "tasks" not in step:
            return on(rename(handle_of(step), 0), step)
        names = [task["handle"] for task in step["tasks"]]
        handles = (rename(name, names[:index].count(name)) for index, name in enumerate(names))
        return step | {"tasks": [task | {"handle": next(handles)} for task in step["tasks"]]}

    return list(map(renamed, steps))
