"""The `overlap` operation: other calls cut in between the store calls that one call makes."""

from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from sessioncheck.contracts.service.own import native
from sessioncheck.contracts.service.own.contract import service, told
from sessioncheck.contracts.service.situations import is_plain
from sessioncheck.contracts.service.steps import DEFAULTS, At, key_of
from sessioncheck.core.compare import is_exotic
from sessioncheck.core.steps import Outcome
from sessioncheck.spec import Error, Op, Text, Trace
from sessioncheck.spec.context import Context
from sessioncheck.spec.dependent import Dependent, Undrawn
from sessioncheck.spec.shapes import LEFT_OUT
from sessionspec.service.values import World

_MOST_STORE_CALLS = 8
_FIRST = At("s1")
_CALLS = (*["append"] * 3, "create", "delete", "summarise", "read_events", "read_state")
#: Storing memories is a read of the session and then a write, so nothing may cut in on it.
_OTHERS = (*_CALLS, "store_memory")


def _draw_call(at: Context) -> Op:
    if at.choose.mix.small:
        return _FIRST.op("read_events")
    return _draw_one_of(_CALLS, at.choose.pick(_sessions(at)), at)


def _draw_others(at: Context) -> list[Op]:
    if at.choose.mix.small:
        return []
    _, user, session = key_of(at.op["call"])
    mostly_the_same = [At(session, user)] * 5 + _sessions(at)[:2]
    return [
        _draw_one_of(_OTHERS, at.choose.pick(mostly_the_same), at)
        for _ in range(at.choose.between(1, 2))
    ]


def _draw_before(at: Context) -> list[int]:
    return sorted(at.choose.between(2, _MOST_STORE_CALLS) for _ in at.op["others"])


def _sessions(at: Context) -> list[At]:
    keys = at.state().sessions if at.state else ()
    usable = [key for key in keys if key.app == DEFAULTS["app"] and is_plain(key)]
    return [At(key.session, key.user) for key in usable] or [_FIRST]


def _draw_one_of(names: Sequence[str], session: At, at: Context) -> Op:
    op = session.op(at.choose.pick(names))
    for name, shape in service.operations[op["op"]].arguments.items():
        if name not in op and (value := shape.usual(attrs.evolve(at, op=op))) is not LEFT_OUT:
            op[name] = value
    return told(op)


def _is_call(op: Any, at: Context) -> bool:
    """Whether it is one call to the service, which every store can take."""
    if not isinstance(op, dict) or op.get("op") not in service.operations:
        raise ValueError('an overlap holds objects with an "op"')
    operation, within = service.operations[op["op"]], Context(at.details, op)
    shapes = operation.arguments
    if not op.keys() <= {"op", "scribble", *shapes}:
        return False
    if not all(shape.accepts(op.get(name, LEFT_OUT), within) for name, shape in shapes.items()):
        return False
    is_several = op["op"] == "overlap" or not operation.generated
    is_odd = op.keys() & {"via", "refuse", "resume"} or is_exotic(op) or not is_plain(key_of(op))
    if is_several or is_odd or key_of(op).app != key_of(at.op).app:
        raise ValueError("an overlap holds single calls in its app, with ordinary values")
    return True


def _are_calls(ops: Any, at: Context) -> bool:
    return isinstance(ops, list) and all(_is_call(op, at) for op in ops)


def _are_in_order(before: Any, at: Context) -> bool:
    if [type(n) for n in before] != [int] * len(at.op["others"]) or before != sorted(before):
        raise ValueError('it needs a number for each of the "others", in rising order')
    return True


def _orders(world: World, op: Op) -> Iterator[tuple[int, list[tuple[Outcome, World]]]]:
    """The call takes effect at one moment: after, between or before the others.

    For each such place, what each call answers in turn, and the world after it.
    """
    others = op["others"]
    for place in range(len(others), -1, -1):
        turns, after = [], world
        for call in (*others[:place], op["call"], *others[place:]):
            outcome, after = _result(after, call)
            turns.append((outcome, after))
        yield place, turns


def _result(world: World, op: Op) -> tuple[Outcome, World]:
    operation = service.operations[op["op"]]
    [allowed] = operation.model(world, op)
    answer, after = (allowed, world) if operation.kind == "read" else allowed
    return {"error": answer.kind} if isinstance(answer, Error) else {"ok": answer}, after


def _partway(world: World, op: Op) -> Iterator[World]:
    yield world
    yield from (after for _, turns in _orders(world, op) for _, after in turns)


def _held(op: Op) -> list[Op]:
    return [op["call"], *op["others"]]


def _with_fewer_calls(op: Op) -> Iterator[Op]:
    yield from _held(op)
    for index in range(len(op["others"])):
        yield op | {n: op[n][:index] + op[n][index + 1 :] for n in ("others", "before")}


@service.write(
    native.perform,
    key=[],
    app=Undrawn(Text()),
    call=Dependent(_FIRST.op("read_events"), draw=_draw_call, valid=_is_call),
    others=Dependent([], draw=_draw_others, valid=_are_calls),
    before=Dependent([], draw=_draw_before, valid=_are_in_order),
    holds=_held,
    partial=_partway,
    simpler=_with_fewer_calls,
)
def overlap(world: World, op: Op) -> Iterator[Any]:
    for place, turns in _orders(world, op):
        others, after = [outcome for outcome, _ in turns], turns[-1][1]
        # No answer shows which session was written last, so that is not to tell two worlds apart.
        sessions = {key: after.sessions[key] for key in sorted(after.sessions)}
        yield {"call": others.pop(place), "others": others}, attrs.evolve(after, sessions=sessions)


def cut_in(call: Op, others: Trace, before: Sequence[int]) -> Op:
    """An `overlap` in which each call answers with what its method returns."""
    return overlap(call=told(call), others=list(map(told, others)), before=list(before))
