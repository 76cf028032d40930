"""One rule for each operation: it draws a step that fits the trace so far.

The state machine and the checks both draw from these. The chances are weights of the search: they
keep most steps ordinary and on one thing, and a change to any of them changes every seed's cases.
"""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    Op,
    Trace,
    concurrently,
    on,
    operations,
    reopen,
    without,
)
from sessioncheck.derive.audit import Address
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.scenarios.arguments import can_scribble
from sessioncheck.derive.scenarios.values import conversation
from sessioncheck.spec.batch import POISON
from sessioncheck.spec.context import Chooser
from sessioncheck.spec.ids import Id, OrAll
from sessioncheck.spec.made import MadeId
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.pools import keys_reversed
from sessioncheck.spec.shapes import LEFT_OUT, Optional

#: How many of something to make: often just past 10 or 100.
_COUNTS = (2, 3, 11, 12, 17, 33, 51, 65, 101, 101, 130)
#: Every later read pays for a large step, so a case that has made this many values makes no more.
_ENOUGH_VALUES = 100
#: The most edges of one write that a drawn trace takes in a row.
_MAX_STRETCH = 24


class Wanted(NamedTuple):
    """The kind of trace that a check wants drawn."""

    length: int
    handles: Sequence[str] = LOCAL_HANDLES
    #: It also damages the stored files.
    damage: bool = False
    #: It ends in a `concurrently` step.
    race: bool = False


def draw_step(draft: Draft, operation: Operation, choose: Chooser, *, careless: bool) -> Op:
    """`careless` lets the caller change its objects afterwards."""
    earlier = [
        op for op in operations(draft.steps) if op["op"] == operation.name and "repeat" not in op
    ]
    if operation.kind == "write" and earlier and choose.uses("again") and choose.chance(0.2):
        return _again(choose.pick(earlier[::-1]))
    address = _draw_address(draft, choose)
    op = _draw_call(draft, operation, address, choose)
    if choose.mix.small:
        return op
    if (batch := operation.divisible_batch) and choose.uses("poison") and choose.chance(0.05):
        values = op[batch]
        op[batch] = [*values[:-1], *(v | POISON for v in values[-1:] if isinstance(v, dict))]
    # Two features must both be on, so that few cases have a careless caller.
    is_careless = careless and choose.uses("scribble") and choose.uses("and often")
    if is_careless and can_scribble(operation) and choose.chance(0.3):
        return op | {"scribble": True}
    return op


def draw_opening(draft: Draft, choose: Chooser) -> list[Op]:
    """Something to work on: a few values or a real conversation, perhaps beside a neighbour."""
    words, ahead = draft.vocabulary, draft.copy()
    address = _draw_address(ahead, choose)
    if not choose.mix.small and choose.chance(0.5):
        ahead.fill(choose.between(1, 2), choose.pick(words.neighbours() or [address]))
    ahead.fill(choose.between(0, 3), address)
    if not choose.mix.small and choose.chance(0.25):
        ahead.add(*conversation(ahead, words.grow, address))
    return ahead.steps[len(draft.steps) :]


def draw_many(draft: Draft, choose: Chooser) -> Op:
    """One step that makes many values, or many things."""
    words = draft.vocabulary
    write = choose.pick([words.grow, words.create, *(w for w in words.writes if w.batch)])
    count = choose.pick(_COUNTS) if _has_room(draft) else 2
    address = _draw_address(draft, choose)
    if write.batch and (write is not words.grow or choose.chance(0.5)):
        return draft.counted(write, count) | draft.aim(write, address)
    if write is words.create and words.key and (write is not words.grow or choose.chance(0.5)):
        address = address | words.many(choose.pick(words.key))
    return draft.usual(write, address, template=True) | {"repeat": count}


def draw_run(draft: Draft, choose: Chooser, *, damage: bool = True) -> list[Op]:
    """A few of the commonest writes to one thing, with no look in between, perhaps after damage."""
    words, ahead = draft.vocabulary, draft.copy()
    address = _draw_address(ahead, choose)
    if damage and words.damage:
        for _ in range(choose.pick([0, 0, 1, 2, 3])):
            ahead.add(_draw_call(ahead, choose.pick(words.damage[:2]), address, choose))
    for _ in range(choose.between(1, 3)):
        ahead.add(ahead.usual(choose.pick(words.changes[:2]), address))
    return ahead.steps[len(draft.steps) :]


def draw_edges(draft: Draft, choose: Chooser) -> list[Op]:
    """One write at a stretch of the edges of its arguments, perhaps each sent twice."""
    words = draft.vocabulary
    write = choose.pick(
        [words.grow, words.grow, *(w for w in words.writes if words.arguments[w.name])]
    )
    edges = [op for name, _ in words.arguments[write.name] for op in draft.edges(write, name)]
    start = choose.between(0, max(len(edges) - 1, 0))
    stretch = (edges * 2)[start : start + min(choose.between(1, _MAX_STRETCH), len(edges))]
    return [each for op in stretch for each in (op, _again(op))] if choose.chance(0.2) else stretch


def _again(op: Op) -> Op:
    return {name: keys_reversed(value) for name, value in without(op, "handle", "scribble").items()}


def draw_tasks(draft: Draft, choose: Chooser, sizes: list[int]) -> list[list[Op]]:
    """Calls that are worth making at the same time, mostly on one thing."""
    words, focus = draft.vocabulary, _draw_address(draft, choose)
    menu = [*[words.grow] * 3, *words.changes, *words.reads[:1] * 2, *words.reads[1:2]]
    menu = [operation for operation in menu if operation.overlaps != "never"]
    tasks: list[list[Op]] = [[] for _ in sizes]
    for task, size in zip(tasks, sizes, strict=True):
        for _ in range(size):
            address = _draw_address(draft, choose) if choose.chance(0.15) else focus
            task.append(choose.pick(draft.small(choose.pick(menu), address)))
            draft.note(task[-1])
    return tasks


def draw_trace(words: Vocabulary, choose: Chooser, wanted: Wanted) -> Trace:
    draft, handle = Draft(words), "A"
    used = [each for each in (*words.writes, *words.reads) if choose.uses(each.name)]
    menu: list[Operation | None] = [
        *[words.grow] * (2 + len(used) // 3),
        *used,
        words.reads[0],
        None,
    ]
    if wanted.damage:
        menu += words.damage * (1 + len(menu) // (3 * len(words.damage)))
    draft.add(*draw_opening(draft, choose))
    for _ in range(choose.between(wanted.length // 2, wanted.length)):
        if choose.chance(choose.mix.handle_switch_rate / 100):
            handle = choose.pick(wanted.handles)
        if not choose.mix.small and choose.chance(0.03):
            draft.add(on(handle, draw_many(draft, choose)))
        elif not choose.mix.small and choose.chance(0.06):
            steps = (
                draw_edges(draft, choose)
                if choose.chance(0.3)
                else draw_run(draft, choose, damage=wanted.damage)
            )
            draft.add(*(on(handle, step) for step in steps))
        elif (operation := choose.pick(menu)) is None:
            draft.add(reopen(handle))
        elif operation.kind == "damage":
            draft.add(draw_step(draft, operation, choose, careless=False))
        else:
            draft.add(on(handle, draw_step(draft, operation, choose, careless=True)))
    if wanted.race:
        draft.steps.append(_draw_race(draft, choose, "P" in wanted.handles))
    return draft.steps


def _draw_race(draft: Draft, choose: Chooser, in_processes: bool) -> Op:
    # Any larger, and the orders in which unread writes could have landed are too many.
    sizes = [choose.between(1, 3) for _ in range(choose.between(2, 3))]
    handles = choose.pick(["AAA", "ABA", "APQ", "PAB"] if in_processes else ["AAA", "ABA"])
    moments = itertools.accumulate(choose.between(1, 12) for _ in range(choose.between(0, 12)))
    schedule = [[moment, choose.between(0, len(sizes) - 1)] for moment in moments]
    return concurrently(zip(handles, draw_tasks(draft, choose, sizes), strict=False), schedule)


def _draw_call(draft: Draft, operation: Operation, address: Address, choose: Chooser) -> Op:
    new = {id: draft.new_id(id) for id in draft.vocabulary.keys_made_by(operation)}
    op = draft.aim(operation, address | new)
    at = draft.context(op)
    at.chooser = choose
    for name, shape in draft.arguments(operation):
        is_used = type(shape) is not Optional or choose.uses(name)
        if is_used and (value := shape.draw(at)) is not LEFT_OUT:
            op[name] = value
    every = (name for name, shape in operation.arguments.items() if isinstance(shape, OrAll))
    return op | {name: None for name in every if choose.chance(0.3)}


def _has_room(draft: Draft) -> bool:
    if draft.model.declared.coarse:
        return False
    made = (op["count"] if "first" in op else op.get("repeat", 0) for op in draft.steps)
    return sum(made) < _ENOUGH_VALUES


def _draw_address(draft: Draft, choose: Chooser) -> Address:
    """Mostly the one in use, or else an earlier one, or one that differs from it in a single id."""
    words = draft.vocabulary
    known = [a for a in reversed(draft.addresses) if a.keys() >= words.home.keys()]
    if not known:
        return {
            id: choose.pick(_names(id, words, choose)) if choose.mix.alike_ids is not None else name
            for id, name in words.home.items()
        }
    if not words.key or not choose.chance(0.3):
        return known[0]
    if choose.chance(0.5):
        return choose.pick(known)
    id = choose.pick(words.key)
    if isinstance(id, MadeId):  # a caller cannot think one up
        return choose.pick(known)
    if id not in words.home and id in known[0]:
        return {other: name for other, name in known[0].items() if other is not id}
    return known[0] | {id: choose.pick(_names(id, words, choose))}


def _names(id: Id, words: Vocabulary, choose: Chooser) -> list[str]:
    """In a case that has ids which look alike, one part of the key has them."""
    family = choose.mix.alike_ids
    if family is not None and id.alike and id is words.key[family % len(words.key)]:
        return list(id.alike[family % len(id.alike)])
    return [id.name(1), id.name(2)]
