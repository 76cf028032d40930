"""The reads that show what a trace has stored."""

import functools
import itertools
import json
from collections.abc import Iterator, Sequence
from typing import TypeAlias

from sessioncheck.core.steps import NUMBER, Op, Trace, numbered
from sessioncheck.derive import twins
from sessioncheck.derive.model import Model
from sessioncheck.spec.context import Context, call_by_name
from sessioncheck.spec.ids import Id, New, OrAll, id_in
from sessioncheck.spec.layouts import made_in
from sessioncheck.spec.made import Made
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.pools import PAST_A_HUNDRED
from sessioncheck.spec.serial import Serial, serial_in
from sessioncheck.spec.shapes import LEFT_OUT, Optional, Shape

#: One thing in the store: its id of each kind.
Address: TypeAlias = dict[Id, str]

#: An audit follows most traces, so it is kept short. It reads so many of the things that were
#: named last, and a thorough one reads so many of those in every way.
_MAX_AUDITED, _READ_IN_EVERY_WAY = 8, 2
#: A read that takes an id which the store has made is given those of so many writes.
_LATEST_WRITES = 2


def addresses_of(model: Model, op: Op) -> list[Address]:
    """What a step names. A fork names two things, and the one that it makes comes last."""
    values: dict[Id, list[str]] = {}
    for name, id in model.operation(op).ids.items():
        if value := op.get(name, id.default):
            values.setdefault(id, []).append(value)
    return [dict(zip(values, each, strict=True)) for each in itertools.product(*values.values())]


def serials_of(model: Model, op: Op) -> list[tuple[str, Serial, str]]:
    """The ids that sort by age in a step, each with its argument's name and its type."""
    operation = model.declared.operations.get(op["op"])
    shapes = operation.arguments.items() if operation else ()
    return [(n, serial, op[n]) for n, s in shapes if op.get(n) and (serial := _numbered_by(s))]


def _numbered_by(shape: Shape) -> Serial | None:
    made = None if id_in(shape) else made_in(shape)
    return made.serial if made else serial_in(shape)


def aimed(operation: Operation, address: Address) -> Op | None:
    """The operation with its ids alone, and none that is new. None if the address lacks one."""
    op = {"op": operation.name}
    for name, id in operation.ids.items():
        shape, value = operation.arguments[name], address.get(id, id.default)
        if isinstance(shape, New) or (isinstance(shape, Optional) and value == id.default):
            continue
        if value is None:
            return None
        op[name] = value
    return op


def audit(model: Model, ops: Trace, *, thorough: bool = False) -> list[Op]:
    """Reads that show all that `ops` may have stored, and in every way if `thorough`."""
    ops = [inner for op in ops for inner in model.held_by(op) or [op]]
    reads = _of_each_thing(model, ops, thorough)
    for op in ops:
        if shown_by := model.operation(op).shown_by:
            further = call_by_name(shown_by, [op], {"thorough": thorough})
            reads += [read for read in further if read not in reads and not model.lacking(read)]
    return twins.awaited(reads) if ops and twins.ASYNC in ops[-1] else reads


def _of_each_thing(model: Model, ops: Trace, thorough: bool) -> list[Op]:
    """Each read of each thing that the operations named, the latest first."""
    done = {op["op"] for op in ops}
    operations = tuple(
        each
        for each in model.declared.operations.values()
        if each.kind == "read"
        and each.audit in (("always", "thorough") if thorough else ("always",))
        and (each.after is None or each.after in done)
    )
    takes_serials = any(serial_in(s) for each in operations for s in each.arguments.values())
    reads: dict[str, Op] = {}
    for index, (address, repeat) in enumerate(itertools.islice(_named(model, ops), _MAX_AUDITED)):
        every_way = thorough and index < _READ_IN_EVERY_WAY
        serials = _serials(model, ops, address) if every_way and takes_serials else []
        if any(isinstance(s, Made) for each in operations for s in each.arguments.values()):
            serials += _made_lately(model, ops, address)
        reads |= _reads_at(model, operations, (*address.items(),), repeat, every_way, (*serials,))
    return list(map(dict, reads.values()))


@functools.lru_cache(maxsize=1024)  # nearly every trace reads the same few things
def _reads_at(
    model: Model,
    operations: tuple[Operation, ...],
    address: tuple[tuple[Id, str], ...],
    repeat: int,
    every_way: bool,
    serials: tuple[str, ...],
) -> dict[str, Op]:
    """Each under its JSON."""
    reads = {}
    for operation in operations:
        for variant, op in enumerate(_reads(model, operation, dict(address), every_way, serials)):
            if repeat and NUMBER.search(json.dumps(op)):
                is_main = operation is operations[0] and variant == 0
                op = op | {"repeat": min(repeat, PAST_A_HUNDRED)} if is_main else numbered(op, 0)
            if model.offers(op["op"], *op):
                reads[json.dumps(op)] = op
    return reads


def _named(model: Model, ops: Trace) -> Iterator[tuple[Address, int]]:
    """Each once, with the `repeat` that numbers it."""
    optional = [s.shape for s in model.declared.key.values() if isinstance(s, Optional)]
    seen: list[Address] = []
    spellings = set()
    for op in reversed(ops):
        # Most steps of a trace name what another has named.
        if (spelling := (op["op"], *map(op.get, model.operation(op).ids))) in spellings:
            continue
        spellings.add(spelling)
        for address in reversed(addresses_of(model, op)):
            # What is below a thing, such as a subagent's transcript, must leave that thing alone.
            above = {id: name for id, name in address.items() if id not in optional or id.default}
            for each in (address, above):
                if each not in seen:
                    seen.append(each)
                    yield each, op.get("repeat", 0)


def _serials(model: Model, ops: Trace, address: Address) -> list[str]:
    """The first one that was made at the address and the last but one, and one from elsewhere."""
    here: list[str] = []
    elsewhere: list[str] = []
    for op in ops:
        for name, _, id in serials_of(model, op):
            if isinstance(model.operation(op).arguments[name], Serial):
                (here if address in addresses_of(model, op) else elsewhere).append(numbered(id, 1))
    return [*here[:1], *here[-2:-1], *elsewhere[-1:]]


def _made_lately(model: Model, ops: Trace, address: Address) -> list[str]:
    """The names that the latest writes to the address have made, or have been given."""
    writes = (
        op for op in reversed(ops) if model.is_write(op) and address in addresses_of(model, op)
    )
    latest = itertools.islice(writes, _LATEST_WRITES)
    return [numbered(id, 1) for op in latest for _, _, id in serials_of(model, op)]


def _reads(
    model: Model, operation: Operation, address: Address, every_way: bool, serials: Sequence[str]
) -> Iterator[Op]:
    if (op := aimed(operation, address)) is None:
        return
    at = Context(model.traits.details, op, next_number=lambda: 1)
    others = {
        n: list(s.small(at)) for n, s in operation.arguments.items() if n not in operation.ids
    }
    op |= {name: values[0] for name, values in others.items() if values[0] is not LEFT_OUT}
    given = (
        call_by_name(operation.audit_with, [], {"details": at.details})
        if operation.audit_with
        else {}
    )
    yield op | given
    for name, values in others.items():
        shape = operation.arguments[name]
        if serial_in(shape):
            fitting = (
                id for id in serials if shape.accepts(id, at) and name not in operation.makes
            )
            yield from (op | given | {name: id} for id in fitting)
        elif every_way or not isinstance(shape, Optional):
            yield from (op | given | {name: value} for value in values[1:])
    yield from (op | {n: None} for n, s in operation.arguments.items() if isinstance(s, OrAll))
