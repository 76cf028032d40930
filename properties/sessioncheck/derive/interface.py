"""Which calls a contract has, and which of them one store takes. None of it needs a state."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from sessioncheck.core.compare import LARGE_CALL, Json, is_exotic
from sessioncheck.core.errors import describe
from sessioncheck.core.steps import (
    Op,
    Trace,
    bare,
    count_calls,
    is_operation,
    numbered,
    operations,
    without,
)
from sessioncheck.core.traits import Traits
from sessioncheck.derive.arguments import problem_with_arguments
from sessioncheck.derive.limits import ANY, Limits
from sessioncheck.derive.twins import ABSENT, ASYNC, names_to_try
from sessioncheck.spec.binding import Method
from sessioncheck.spec.context import Context, parameters_of
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.operation import Operation

#: A store takes about as long for so many values in a batch as for one plain call.
_VALUES_A_CALL = 10
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Interface:
    def __init__(self, declared: Contract, traits: Traits, limits: Sequence[str] = ()) -> None:
        self.declared, self.traits = declared, traits
        self.limits = Limits(limits, declared)
        #: The operations, arguments and features that the store lacks, each with the reason.
        self.lacks = {**traits.lacks, **dict.fromkeys(self.limits.never, "it is a stated limit")}
        for operation in declared.operations.values():
            if operation.unless and (reason := operation.unless(traits)):
                self.lacks[operation.name] = reason
        # Kept here, since a declaration works them out anew each time.
        self.methods, self.required_methods = declared.methods, declared.store.required_methods
        self.made_by_reads = declared.made_by_reads
        self.twinned = [method for method in self.methods.values() if method.twin]
        self.absent: Sequence[str] = traits.details.get(ABSENT, ())
        #: Whether the store has some method both ways, so that a step can choose.
        self.has_twins = traits.driver is None and any(
            set(method.names).isdisjoint(self.absent) for method in self.twinned
        )

    # What kind of call a step is

    def operation(self, op: Op) -> Operation:
        return self.declared.operations[op["op"]]

    def twins_used(self, op: Op) -> dict[str, str]:
        """The async twins that the step may go to, by the names of the methods."""
        native = self.operation(op).native
        return {
            method.name: name
            for method in ([native] if isinstance(native, Method) else self.twinned)
            if (name := names_to_try(method, op, self.absent)[0]) != method.name
        }

    def overlaps(self, op: Op) -> str:
        return self.operation(op).overlaps

    def is_read(self, op: Op) -> bool:
        return self.operation(op).kind == "read"

    def is_write(self, step: Op) -> bool:
        """Whether the step is a call of the store that may change it."""
        return is_operation(step) and not self.is_read(step) and not self.is_external(step)

    def is_external(self, op: Op) -> bool:
        return self.operation(op).kind == "damage" or self.operation(op).external

    def may_cancel(self, op: Op) -> bool:
        is_async = self.declared.binding.is_async or bool(self.twins_used(op))
        return is_async and self.overlaps(op) != "never" and self.operation(op).cancellable

    def asks_for_rivals(self, op: Op) -> bool:
        """A model function that takes `alongside` gets the writes that overlap its call."""
        return ("alongside", "alongside") in parameters_of(self.operation(op).model)

    # The calls that a step stands for

    def calls(self, step: Op) -> Iterator[Op]:
        """The single calls that a step stands for. The model and the store see only those."""
        repeated: Iterable[Op] = [step]
        if "repeat" in step:
            repeated = (numbered(without(step, "repeat"), n) for n in range(step["repeat"]))
        for op in repeated:
            if "count" in op and (batch := self.operation(op).batch):
                yield from batch.shape.spelled_out(op, batch.name, Context(self.traits.details))
            else:
                yield op

    def calls_in(self, steps: Trace) -> list[Op]:
        return [call for op in operations(steps) for call in self.calls(op)]

    def held_by(self, op: Op) -> list[Op]:
        holds = self.operation(op).holds
        return list(holds(op)) if holds else []

    def size(self, op: Op) -> int:
        """How many values one call adds, if it takes a batch."""
        batch = self.operation(op).batch
        return int(op.get("each") or op.get("count") or len(op.get(batch.name, ()))) if batch else 0

    def cost_of(self, steps: Trace) -> int:
        """Roughly how long a store takes for them, in plain calls."""
        return count_calls(steps) + sum(map(self.size, operations(steps))) // _VALUES_A_CALL

    # Whether this store takes it

    def lacking(self, op: Op) -> str | None:
        """The name, in `lacks`, of something that `op` needs."""
        names = (self.operation(op).needs, op["op"], *op)
        lacked = next((name for name in names if name in self.lacks), None)
        return lacked or self.limits.broken_by(op)

    def left_out(self, op: Op) -> str | None:
        words = (op["op"], *op, *(f"{op['op']} {name}" for name in op))
        left_out = next((word for word in words if word in self.declared.binding.leaves_out), None)
        return f"the {self.declared.name} contract has no {left_out}" if left_out else None

    def offers(self, operation: str, *arguments: str) -> bool:
        op = dict.fromkeys(arguments, ANY) | {"op": operation}
        return not self.lacking(op) and not self.left_out(op)

    def skip_reason(self, op: Op) -> str | None:
        details = self.traits.details
        if self.declared.dialects and self._problem_with(details, numbered(bare(op), 0)):
            return f"the trace has values that the {details.get('dialect')} dialect lacks"
        return next(filter(None, map(self.left_out, [op, *self.held_by(op)])), None)

    def is_refusable(self, op: Op) -> bool:
        """Whether the call has an id or a value that a store is free to turn down."""
        arguments = self.operation(op).arguments.items()
        if is_exotic(op) or any(name in op and s.is_refusable(op[name]) for name, s in arguments):
            return True
        text = json.dumps(op, ensure_ascii=False)
        is_odd = _LONE_SURROGATE.search(text) is not None or '"$unserialisable"' in text
        return is_odd or len(text) > LARGE_CALL

    def validate(self, op: Op) -> None:
        """A step of another dialect is well formed. It only cannot run on this target."""
        problem = self._problem_with(self.traits.details, op)
        if problem and all(self._problem_with(other, op) for other in self.declared.dialects):
            raise ValueError(problem)

    def is_possible(self, op: Op) -> bool:
        """Whether a derived step is valid, and this target can take it."""
        problem = self._problem_with(self.traits.details, bare(op))
        return problem is None and self.offers(op["op"], *op)

    def _problem_with(self, details: Mapping[str, Json], op: Op) -> str | None:
        """Why the step is not valid for a store with these details."""
        if (operation := self.declared.operations.get(op["op"])) is None:
            return f"unknown operation {op['op']!r:.60}"
        try:
            # Of the many calls that it may stand for, the first shows whether all are well formed.
            call = next(self.calls(op))
        except ValueError as error:
            return str(error)
        except (TypeError, LookupError, AttributeError, StopIteration) as error:
            return f"{op['op']} is malformed: {describe(error)}"
        flags = ("scribble", ASYNC) if self.twinned else ("scribble",)
        return problem_with_arguments(operation, call, flags, details)
