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
_MAX_COURSES = 3000


class Call(NamedTuple):
    """A step. If it `may_fail`, it may then have done its work or not, or even do so `late`."""

    op: Op
    may_fail: bool = False
    late: bool = False


class _Course(NamedTuple):
    state: Any
    #: For each task, and then for the calls that follow.
    outcomes: tuple[tuple[Outcome, ...], ...]
    pending: tuple[Op, ...] = ()


def possible(
    model: Model,
    broken: Property,
    state: Any,
    tasks: Sequence[Sequence[Call]],
    later: Sequence[Call],
) -> list[Json]:
    """The outcomes of each task and of the `later` calls, in every order that keeps `broken`."""
    groups = [*tasks, later]
    courses = [_Course(state, ((),) * len(groups))]
    for _ in range(sum(map(len, groups))):
        following = {}
        for course in (each for now in courses for each in _landed(model, broken, now)):
            due = [i for i, calls in enumerate(tasks) if len(course.outcomes[i]) < len(calls)]
            for index in due or [len(tasks)]:
                call = groups[index][len(course.outcomes[index])]
                for after in _after(model, broken, course, index, call):
                    following[fingerprint(after)] = after
        if len(courses := list(following.values())) > _MAX_COURSES:
            raise Inexpressible
    return list({fingerprint(each.outcomes): each.outcomes for each in courses}.values())


def _landed(model: Model, broken: Property, course: _Course) -> Iterator[_Course]:
    yield course
    for op in course.pending:
        for left in model.interrupted(course.state, op):
            if left.breaks != broken:
                yield _Course(left.state, course.outcomes)


def _after(
    model: Model, broken: Property, course: _Course, index: int, call: Call
) -> Iterator[_Course]:
    def then(outcome: Outcome, state: Any, *pending: Op) -> _Course:
        outcomes = list(course.outcomes)
        outcomes[index] += (outcome if "ok" in outcome else FAILS,)
        return _Course(state, tuple(outcomes), (*course.pending, *pending))

    if not is_operation(call.op):
        yield then({"ok": None}, model.reopened(course.state, handle_of(call.op)))
        return
    *earlier, op = model.calls(call.op)
    state = functools.reduce(lambda now, each: model.after(now, [each]), earlier, course.state)
    allowed: Sequence[Allowed] = model.step(state, op)
    yield from (then(each.outcome, each.state) for each in allowed if each.breaks != broken)
    left: Sequence[Left] = model.refused(state, op) if model.is_refusable(op) else ()
    if call.may_fail:
        left = model.interrupted(state, op)
    yield from (then(FAILS, each.state) for each in left if each.breaks != broken)
    if call.late and not model.is_read(op):
        yield from (then(FAILS, now, rest) for now, rest in model.cut_off(state, op))
