"""Which steps to make of an operation, going by the types of its arguments."""

from collections.abc import Iterator

from sessioncheck.core.steps import Op
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.spec.binding import Method
from sessioncheck.spec.context import parameters_of
from sessioncheck.spec.mistakes import is_ours
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.scalars import Json, Text
from sessioncheck.spec.shapes import ListOf, Optional, Record, Shape, without_optional


def variants_of(draft: Draft, operation: Operation) -> list[Op]:
    """At its small values, and at the edges of the arguments that hold nothing to be stored."""
    ops = draft.small(operation)
    for name, shape in draft.arguments(operation):
        if not is_stored(shape):
            known = [op.get(name) for op in ops]
            ops += [op for op in draft.edges(operation, name) if op[name] not in known]
        elif isinstance(shape, ListOf) and not shape.least:
            ops.append(ops[0] | {name: []})
    return ops


def stored_arguments(
    words: Vocabulary, writes: list[Operation]
) -> Iterator[tuple[Operation, str, Shape]]:
    for write in writes:
        for name, shape in words.arguments[write.name]:
            if is_stored(shape):
                yield write, name, without_optional(shape)


def is_stored(shape: Shape) -> bool:
    """Whether it is data for the store to keep, as against a count or an option."""
    if isinstance(shape, Optional):
        return is_stored(shape.shape)
    return isinstance(shape, Payload | ListOf | Record | Text | Json)


def can_scribble(operation: Operation) -> bool:
    native = operation.native
    if isinstance(native, Method):
        return native.of is None
    if not is_ours(native.__module__):
        return not operation.is_invariant
    return ("scribble", "scribble") in parameters_of(native)
