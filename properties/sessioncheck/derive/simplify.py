"""How the steps of a declared contract get simpler, going by the types of their arguments."""

import json
import re
from collections.abc import Iterator

from sessioncheck.core.steps import (
    NUMBER,
    Op,
    Trace,
    bare,
    edited,
    is_operation,
    operations,
    without,
)
from sessioncheck.derive.audit import addresses_of, serials_of
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.model import Model
from sessioncheck.derive.scenarios.arguments import is_stored
from sessioncheck.spec.ids import Id
from sessioncheck.spec.pools import keys_reversed
from sessioncheck.spec.scalars import PLAIN_TEXT, Count
from sessioncheck.spec.shapes import ListOf, Optional, without_optional
from sessioncheck.spec.simpler import simpler_json

_QUOTED_PLAIN_TEXT = re.compile(f'"{PLAIN_TEXT.pattern}"')


def simpler(words: Vocabulary, op: Op) -> Iterator[Op]:
    model = words.model
    operation = model.operation(op)
    if "scribble" in op:
        yield without(op, "scribble")
    # A plainer operation on the same thing, so that the failure is named after the right one.
    plainer = words.reads[0] if operation.kind == "read" else words.grow
    if operation.kind != "damage" and operation not in (plainer, words.create):
        for address in addresses_of(model, op)[::-1]:
            if address.keys() >= words.home.keys():
                yield Draft(words).usual(plainer, address)
    if operation.simpler:
        yield from operation.simpler(op)
    if operation.batch and "count" in op:
        if type(op["count"]) is int and op["count"] <= 3 and "each" not in op:
            yield from model.calls(op)
        yield from (without(op, name) for name in ("each", "first") if name in op)
        yield from (op | {"count": count} for count in simpler_json(op["count"]))
    present = [(name, shape) for name, shape in operation.arguments.items() if name in op]
    yield from (without(op, name) for name, shape in present if isinstance(shape, Optional))
    for name, shape in present:
        yield from (op | {name: value} for value in shape.simpler(op[name]))


def realigned(model: Model, original: Trace, changed: Trace) -> Iterator[Trace]:
    """The changed trace, with the further edits that may be needed to keep it failing."""
    if len(changed) == len(original):
        yield _with_equal_values_changed(original, changed)
    yield _with_counts_moved(model, original, changed)
    # A step that took a value away can go only if that value goes too.
    gone = len(original) - len(changed)
    if not 0 < gone <= 2:
        return
    for index, step in enumerate(changed):
        batch = model.operation(step).batch if is_operation(step) else None
        if batch and len(step.get(batch.name, ())) > gone:
            shorter = step | {batch.name: step[batch.name][:-gone]}
            yield [*changed[:index], shorter, *changed[index + 1 :]]
            return


def repeats_in(model: Model, steps: Trace) -> int:
    """How often a stored value, or a plain text in one, equals an earlier one.

    No edit may add to that, or a difference could not show which value it is about.
    """
    values: list[str] = []
    for op in operations(steps):
        for name, shape in model.operation(op).arguments.items():
            if name in op and is_stored(shape) and not model.is_read(op):
                held = op[name] if isinstance(shape, ListOf) else [op[name]]
                values += (f"{name} {json.dumps(each, sort_keys=True)}" for each in held)
    texts = _QUOTED_PLAIN_TEXT.findall(" ".join(values))
    return len(values) + len(texts) - len({*values, *texts})


def tidied(model: Model, steps: Trace) -> Iterator[Trace]:
    """With plain ids of every kind, and then of each kind alone. Their order is kept."""
    names: dict[Id, set[str]] = {}
    for op in operations(steps):
        for field, id in _ids_of(model, op):
            if not NUMBER.search(name := op.get(field) or id.default or ""):
                names.setdefault(id, set()).add(name)

    def renamed(op: Op, kinds: list[Id]) -> Op:
        for field, id in _ids_of(model, op):
            if id in kinds and op.get(field) in names[id]:
                order = sorted(names[id] - {""}, key=lambda name: (name != id.default, name))
                op = op | {field: id.name(order.index(op[field]) + 1)}
                if op[field] == id.default and isinstance(
                    model.operation(op).arguments[field], Optional
                ):
                    op = without(op, field)
        return op

    renumbered = _renumbered(model, steps)
    for kinds in [list(names), *([id] for id in names), []]:
        yield edited(renumbered, lambda op: renamed(op, kinds))  # noqa: B023 (used at once)


def _renumbered(model: Model, steps: Trace) -> Trace:
    """With the ids that sort by age counted from 1, unless a repeated step makes some."""
    used = {(serial, id) for op in operations(steps) for _, serial, id in serials_of(model, op)}
    if any(NUMBER.search(id) for _, id in used):
        return steps
    order = sorted(used, key=lambda each: each[0].numbers(each[1]))

    def plain(op: Op) -> Op:
        return op | {n: s.name(order.index((s, id)) + 1) for n, s, id in serials_of(model, op)}

    return edited(steps, plain)


def _ids_of(model: Model, op: Op) -> list[tuple[str, Id]]:
    operation = model.declared.operations.get(op["op"])
    return list(operation.ids.items()) if operation else []


def _with_equal_values_changed(original: Trace, changed: Trace) -> Trace:
    """That two steps have the same value is often the point, as when a write is sent again."""
    edits = [
        (name, old[name], new[name])
        for old, new in zip(original, changed, strict=True)
        for name in bare(old).keys() & new.keys()
        if isinstance(old[name], dict | list) and name != "tasks" and old[name] != new[name]
    ]

    def alike(op: Op) -> Op:
        # If the two had their keys in different orders, that may be the point too.
        return op | {
            name: new if repr(op[name]) == repr(old) else keys_reversed(new)
            for name, old, new in edits
            if op.get(name) == old
        }

    return edited(changed, alike)


def _with_counts_moved(model: Model, original: Trace, changed: Trace) -> Trace:
    """Moves each count by as much as the edit has changed what it is near."""

    def counts(op: Op) -> dict[str, Count]:
        operation = model.declared.operations.get(op["op"])
        shapes = operation.arguments.items() if operation and "repeat" not in op else ()
        bare_shapes = ((n, without_optional(s)) for n, s in shapes if n in op)
        return {name: shape for name, shape in bare_shapes if isinstance(shape, Count)}

    def sizes(state: object, op: Op) -> dict[str, int]:
        return {name: model.ask(count.near, state, op) for name, count in counts(op).items()}

    def moved(op: Op, state: object) -> Op:
        old, new = before.get(id(op), {}), sizes(state, op)
        return op | {name: max(op[name] + new[name] - size, 0) for name, size in old.items()}

    if not any(map(counts, operations(changed))):
        return changed
    before: dict[int, dict[str, int]] = {}
    state = model.initial()
    for step in original:
        inner = [op for task in step.get("tasks", ()) for op in task["ops"]]
        before |= {id(op): sizes(state, op) for op in (step, *inner)}
        state = model.after(state, [step])
    steps, state = [], model.initial()
    for step in changed:
        steps += edited([step], lambda op: moved(op, state))  # noqa: B023 (used at once)
        state = model.after(state, steps[-1:])
    return steps
