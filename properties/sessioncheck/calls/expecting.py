"""All that the model lets some calls answer together, for a script to compare with."""

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from sessioncheck.calls.source import Inexpressible
from sessioncheck.core.compare import Json, fingerprint
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op, Outcome, handle_of, is_operation
from sessioncheck.derive.model import Allowed, Left, Model

#: Stands for any error.
FAILS: Outcome = {"error": "any"}
_MAX_EXECUTIONS = 3000


class Call(NamedTuple):
    """A step. If it `may_fail`, it may then have done its work or not, or even do so `late`."""

    op: Op
    may_fail: bool = False
    late: bool = False


class _Execution(NamedTuple):
    state: Any
    #: The outcomes of each task, and then those of the calls that follow.
    outcomes: tuple[tuple[Outcome, ...], ...]
    pending: tuple[Op, ...] = ()


def may_refuse(model: Model, state: Any, step: Op) -> bool:
    """Whether a correct store may answer the step's first call with an error."""
    first = next(iter(model.calls(step)))
    return model.is_refusable(first) or any("ok" not in a.outcome for a in model.step(state, first))


def possible(
    model: Model,
    broken: Property,
    state: Any,
    tasks: Sequence[Sequence[Call]],
    later: Sequence[Call],
) -> list[Json]:
    """The outcomes of each task and of the `later` calls, in every order that keeps `broken`."""
    groups = [*tasks, later]
    executions = [_Execution(state, ((),) * len(groups))]
    for _ in range(sum(map(len, groups))):
        following = {}
        for execution in (each for now in executions for each in _landed(model, broken, now)):
            due = [i for i, calls in enumerate(tasks) if len(execution.outcomes[i]) < len(calls)]
            for index in due or [len(tasks)]:
                call = groups[index][len(execution.outcomes[index])]
                for after in _after(model, broken, execution, index, call):
                    following[fingerprint(after)] = after
        if len(executions := list(following.values())) > _MAX_EXECUTIONS:
            raise Inexpressible
    return list({fingerprint(each.outcomes): each.outcomes for each in executions}.values())


def _landed(model: Model, broken: Property, execution: _Execution) -> Iterator[_Execution]:
    yield execution
    for op in execution.pending:
        for left in model.interrupted(execution.state, op):
            if left.breaks != broken:
                yield _Execution(left.state, execution.outcomes)


def _after(
    model: Model, broken: Property, execution: _Execution, index: int, call: Call
) -> Iterator[_Execution]:
    def then(outcome: Outcome, state: Any, *pending: Op) -> _Execution:
        outcomes = list(execution.outcomes)
        outcomes[index] += (outcome if "ok" in outcome else FAILS,)
        return _Execution(state, tuple(outcomes), (*execution.pending, *pending))

    if not is_operation(call.op):
        yield then({"ok": None}, model.reopened(execution.state, handle_of(call.op)))
        return
    *earlier, op = model.calls(call.op)
    state = functools.reduce(lambda now, each: model.after(now, [each]), earlier, execution.state)
    allowed: Sequence[Allowed] = model.step(state, op)
    yield from (then(each.outcome, each.state) for each in allowed if each.breaks != broken)
    left: Sequence[Left] = model.refused(state, op) if model.is_refusable(op) else ()
    if call.may_fail:
        left = model.interrupted(state, op)
    yield from (then(FAILS, each.state) for each in left if each.breaks != broken)
    if call.late and not model.is_read(op):
        yield from (then(FAILS, now, rest) for now, rest in model.cut_off(state, op))
