"""A contract's model, for a store with certain traits: what each call may answer and leave."""

import contextlib
import inspect
import json
import os
import re
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sessioncheck.core import properties
from sessioncheck.core.compare import Json, is_exotic, same
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import (
    CRASHES,
    Op,
    Outcome,
    Trace,
    bare,
    count_calls,
    handle_of,
    in_sequence,
    is_exception,
    is_operation,
    numbered,
    operations,
    without,
)
from sessioncheck.core.traits import Traits
from sessioncheck.core.waivers import Waiver
from sessioncheck.derive import made
from sessioncheck.derive.arguments import check_arguments
from sessioncheck.derive.limits import ANY, Limits
from sessioncheck.derive.twins import ABSENT, ASYNC, names_to_try
from sessioncheck.spec.batch import POISON, is_poisoned
from sessioncheck.spec.binding import Method
from sessioncheck.spec.context import Context, call_by_name, parameters_of
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.mistakes import is_ours
from sessioncheck.spec.operation import Operation
from sessionspec.values import Error, Weaker

#: The detail of a store whose objects work only in the thread that made them. Each gets its own.
ONE_THREAD = "one_thread"
#: A store takes about as long for so many values in a batch as for one plain call.
_VALUES_A_CALL = 10
_MAX_PREFIXES = 20
_MAX_USUAL_BYTES = 400_000
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Allowed(NamedTuple):
    """What a call may answer, and the state that it then leaves."""

    outcome: Outcome
    state: Any
    #: The weaker property that a store breaks if it does this.
    breaks: Property | None = None


class Left(NamedTuple):
    """A state that a call may leave without having answered."""

    state: Any
    breaks: Property | None = None


class Model:
    def __init__(
        self,
        declared: Contract,
        traits: Traits,
        promises: Collection[str] = (),
        waivers: Sequence[Waiver] = (),
        limits: Sequence[str] = (),
    ) -> None:
        self.declared, self.traits, self.waivers = declared, traits, waivers
        #: The operations, arguments and features that the store lacks, each with the reason.
        self.limits = Limits(limits, declared)
        self.lacks = {**traits.lacks, **dict.fromkeys(self.limits.never, "it is a stated limit")}
        for operation in declared.operations.values():
            if operation.unless and (reason := operation.unless(traits)):
                self.lacks[operation.name] = reason
        #: What the user holds the store to, besides the contract's own promises.
        self.asked_for = promises
        promises = {*declared.promises, *promises, *(traits.driver or {}).get("survives", ())}
        #: Whether a call that meets a failing disk must be whole or absent.
        self.recovers = "faults" in promises
        self.survives = [crash for crash in CRASHES if crash in promises]
        #: Whether coping with a handle in another process is a `must`.
        self.spans_processes = "processes" in promises
        self.properties = declared.properties
        self.by_name = {listed.name: listed for listed in (*self.properties, *properties.GENERAL)}
        # Kept here, since a declaration works them out anew each time.
        self.methods, self.required_methods = declared.methods, declared.store.required_methods
        self.made_by_reads = declared.made_by_reads
        self.twinned = [method for method in self.methods.values() if method.twin]
        self.absent: Sequence[str] = traits.details.get(ABSENT, ())
        #: Whether the store has some method both ways, so that a step can choose.
        self.has_twins = traits.driver is None and any(
            set(method.names).isdisjoint(self.absent) for method in self.twinned
        )

    def twins_used(self, op: Op) -> dict[str, str]:
        """The async twins that the step may go to, by the names of the methods."""
        native = self.operation(op).native
        return {
            method.name: name
            for method in ([native] if isinstance(native, Method) else self.twinned)
            if (name := names_to_try(method, op, self.absent)[0]) != method.name
        }

    def operation(self, op: Op) -> Operation:
        return self.declared.operations[op["op"]]

    def initial(self) -> Any:
        return self.declared.initial if self.declared.shared else {}

    def key(self, op: Op) -> Hashable | None:
        """Calls with different keys are independent. One with none may bear on any other."""
        if self.declared.shared or not self.declared.key.keys() <= op.keys():
            return None
        parts = tuple(op[name] for name in self.declared.key)
        return parts[0] if len(parts) == 1 else parts

    def own_state(self, state: Any, op: Op) -> Any:
        """The part of the state that the operation's functions get."""
        key = self.key(op)
        return state if key is None else state.get(key, self.declared.initial)

    def ask(self, function: Callable[..., Any], state: Any, op: Op, *more: Any) -> Any:
        """Calls a function of the operation with the state, and the arguments that it names."""
        offered = self.operation(op).defaults | op | {"op": op, "details": self.traits.details}
        offered["handle"] = "A" if self.traits.volatile else handle_of(op)
        return call_by_name(function, [self.own_state(state, op), *more], offered)

    def step(self, state: Any, op: Op) -> Sequence[Allowed]:
        """All that is allowed of any valid call, the usual answer first."""
        try:
            return self._step(state, op)
        except Exception as error:
            model = self.operation(op).model
            if isinstance(error, CannotCheck) or is_ours(model.__module__):
                raise
            raise CannotCheck(
                f"{place_of(model)} raises {describe(error)} on {json.dumps(op):.200}; a model "
                "must answer every call, if only with an Error"
            ) from None

    def _step(self, state: Any, op: Op) -> Sequence[Allowed]:
        operation = self.operation(op)
        if not operation.yields_state:
            return [self._allowed(answer, state) for answer in self.ask(operation.model, state, op)]
        calls = [op]
        if operation.batch and any(map(is_poisoned, values := op[operation.batch[0]])):
            # A store that takes the batch may keep what is not JSON, or leave it or its value out.
            cleaned = [without(v, *POISON) if is_poisoned(v) else v for v in values]
            calls.append(op | {operation.batch[0]: cleaned})
            calls.append(op | {operation.batch[0]: [v for v in values if not is_poisoned(v)]})
        return [
            self._allowed(answer, self._with(state, op, after))
            for call in calls
            for answer, after in self.ask(operation.model, state, call)
        ]

    def interrupted(self, state: Any, op: Op) -> Sequence[Left]:
        """Every state that `op` may leave if it fails or is cut off."""
        finished = (Left(each.state, each.breaks) for each in self.step(state, op))
        return [*self._unfinished(state, op | {"refused": False}), *finished]

    def cut_off(self, state: Any, op: Op) -> Sequence[tuple[Any, Op]]:
        """After an unknown outcome: each state reached so far, with the write that may yet land."""
        in_flight = self.operation(op).in_flight
        later = self.ask(in_flight, state, op) if in_flight else ()
        return [(state, op), *((self._with(state, op, own), rest) for own, rest in later)]

    def reopened(self, state: Any, handle: str) -> Any:
        return self.declared.closed(state, handle) if self.declared.closed else state

    def situations(self, state: Any, op: Op) -> Iterable[str]:
        return self.ask(self.declared.situations, state, op) if self.declared.situations else ()

    def broken_invariants(self, before: Any, step: Op, after: Any) -> Iterable[str]:
        if self.declared.model_invariants is None:
            return ()
        offered = {"details": self.traits.details}
        return call_by_name(self.declared.model_invariants, [before, step, after], offered)

    def lineage(self, steps: Trace) -> list[Json]:
        lineage = self.declared.lineage
        return list(lineage(self.after(self.initial(), steps))) if lineage else []

    def refused(self, state: Any, op: Op) -> Sequence[Left]:
        if self.is_read(op):  # but not for an id that the store took when it was written to
            return (
                []
                if all(each.outcome.get("ok") for each in self.step(state, op))
                else [Left(state)]
            )
        return list(self._unfinished(state, op | {"refused": True}))

    def comparable(self, state: Any, op: Op, outcome: Outcome) -> Outcome:
        """The outcome without what the contract leaves free, where `step` cannot list that."""
        if "ok" not in outcome or len(outcome) == 1:
            return self._observed(state, op, outcome)
        if outcome.keys().isdisjoint(("known", "equal")):
            return self._observed(state, op, {"ok": outcome["ok"]})
        operation, allowed = self.operation(op), [each.outcome for each in self.step(state, op)]
        for answer in made.guesses(operation, outcome, allowed):
            actual = self._observed(state, op, {"ok": answer})
            for expected in allowed:
                if same(expected, made.respelled(operation, outcome, expected, actual)):
                    return expected
        return self._observed(state, op, {"ok": outcome["ok"]})

    def _observed(self, state: Any, op: Op, outcome: Outcome) -> Outcome:
        if (observe := self.operation(op).observe) is None or is_exception(outcome):
            return outcome
        answer = outcome["ok"] if "ok" in outcome else Error(outcome["error"])
        # An answer that is too malformed to look into is wrong as it stands.
        with contextlib.suppress(TypeError, LookupError, AttributeError):
            if (observed := self.ask(observe, state, op, answer)) is not answer:
                return outcome_of(observed)
        return outcome

    def tolerated(self, state: Any, op: Op, expected: Outcome, actual: Outcome) -> Property | None:
        """The weaker property that is all that `actual` breaks, where `step` cannot list it."""
        if "ok" not in expected or "ok" not in actual:
            return None
        for weaker, explains in {**self.operation(op).tolerates, **self.declared.tolerates}.items():
            with contextlib.suppress(TypeError, LookupError, AttributeError):  # as above
                if call_by_name(
                    explains,
                    [expected["ok"], actual["ok"]],
                    {"state": self.own_state(state, op), "op": op, "details": self.traits.details},
                ):
                    return weaker
        return None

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

    def size(self, op: Op) -> int:
        """How many values one call adds, if it takes a batch."""
        batch = self.operation(op).batch
        return int(op.get("each") or op.get("count") or len(op.get(batch[0], ()))) if batch else 0

    def cost_of(self, steps: Trace) -> int:
        """Roughly how long a store takes for them, in plain calls."""
        return count_calls(steps) + sum(map(self.size, operations(steps))) // _VALUES_A_CALL

    def lacking(self, op: Op) -> str | None:
        """The name, in `lacks`, of something that `op` needs."""
        names = (self.operation(op).needs, op["op"], *op)
        return next((name for name in names if name in self.lacks), None) or self.limits.broken_by(
            op
        )

    def skip_reason(self, op: Op) -> str | None:
        if self.declared.dialects and self._problem_with(
            self.traits.details, numbered(bare(op), 0)
        ):
            dialect = self.traits.details.get("dialect")
            return f"the trace has values that the {dialect} dialect lacks"
        return next(filter(None, map(self.left_out, [op, *self.held_by(op)])), None)

    def held_by(self, op: Op) -> list[Op]:
        holds = self.operation(op).holds
        return list(holds(op)) if holds else []

    def left_out(self, op: Op) -> str | None:
        words = (op["op"], *op, *(f"{op['op']} {name}" for name in op))
        left_out = next((word for word in words if word in self.declared.binding.leaves_out), None)
        return f"the {self.declared.name} contract has no {left_out}" if left_out else None

    def offers(self, operation: str, *arguments: str) -> bool:
        op = dict.fromkeys(arguments, ANY) | {"op": operation}
        return not self.lacking(op) and not self.left_out(op)

    def is_refusable(self, op: Op) -> bool:
        """Whether the call has an id or a value that a store is free to turn down."""
        arguments = self.operation(op).arguments.items()
        if is_exotic(op) or any(name in op and s.is_refusable(op[name]) for name, s in arguments):
            return True
        text = json.dumps(op, ensure_ascii=False)
        is_odd = _LONE_SURROGATE.search(text) is not None or '"$unserialisable"' in text
        return is_odd or len(text) > _MAX_USUAL_BYTES

    def calls(self, step: Op) -> Iterator[Op]:
        """The single calls that a step stands for. The model and the store see only those."""
        repeated: Iterable[Op] = [step]
        if "repeat" in step:
            repeated = (numbered(without(step, "repeat"), n) for n in range(step["repeat"]))
        for op in repeated:
            if "count" in op and (batch := self.operation(op).batch):
                yield from batch[1].spelled_out(op, batch[0], Context(self.traits.details))
            else:
                yield op

    def calls_in(self, steps: Trace) -> list[Op]:
        return [call for s in in_sequence(steps) if is_operation(s) for call in self.calls(s)]

    def after(self, state: Any, steps: Trace) -> Any:
        """The state that the steps usually lead to."""
        for step in in_sequence(steps):
            if is_operation(step):
                for call in self.calls(step) if self.operation(step).yields_state else ():
                    state = self.step(state, call)[0].state
            elif not self.traits.volatile:
                state = self.reopened(state, handle_of(step))
        return state

    def validate(self, op: Op) -> None:
        """A step of another dialect is well formed. It only cannot run on this target."""
        problem = self._problem_with(self.traits.details, op)
        if problem and all(self._problem_with(other, op) for other in self.declared.dialects):
            raise problem

    def _problem_with(self, details: Mapping[str, Json], op: Op) -> ValueError | None:
        try:
            self.validate_for(details, op)
        except ValueError as problem:
            return problem
        return None

    def validate_for(self, details: Mapping[str, Json], op: Op) -> None:
        if (operation := self.declared.operations.get(op["op"])) is None:
            raise ValueError(f"unknown operation {op['op']!r:.60}")
        try:
            # Of the many calls that it may stand for, the first shows whether all are well formed.
            call = next(iter(self.calls(op)))
        except (TypeError, LookupError, AttributeError, StopIteration) as error:
            raise ValueError(f"{op['op']} is malformed: {describe(error)}") from None
        flags = ("scribble", ASYNC) if self.twinned else ("scribble",)
        check_arguments(operation, call, flags, details)

    def is_possible(self, op: Op) -> bool:
        """Whether a derived step is valid, and this target can take it."""
        try:
            self.validate_for(self.traits.details, bare(op))
        except ValueError:
            return False
        return self.offers(op["op"], *op)

    def _allowed(self, answer: Any, state: Any) -> Allowed:
        if isinstance(answer, Weaker):
            if answer.breaks not in self.by_name:
                raise CannotCheck(
                    f"{self.declared.name}: add {answer.breaks} to the contract's `properties`, "
                    "since a model function yields it"
                )
            return Allowed(outcome_of(answer.answer), state, self.by_name[answer.breaks])
        return Allowed(outcome_of(answer), state)

    def _with(self, state: Any, op: Op, own: Any) -> Any:
        key = self.key(op)
        if key is None:
            return own
        return state if own is self.own_state(state, op) else {**state, key: own}

    def _unfinished(self, state: Any, op: Op) -> Iterator[Left]:
        operation = self.operation(op)
        if operation.partial:
            for own in self.ask(operation.partial, state, op):
                breaks = self.by_name[own.breaks] if isinstance(own, Weaker) else None
                yield Left(self._with(state, op, own.answer if breaks else own), breaks)
            return
        yield Left(state)
        if operation.batch and not operation.batch[1].atomic:
            field = operation.batch[0]
            for length in range(1, min(len(op[field]), _MAX_PREFIXES + 1)):
                for each in self.step(state, op | {field: op[field][:length]}):
                    yield Left(each.state, properties.BATCH_IS_WHOLE)

    def asks_for_rivals(self, op: Op) -> bool:
        """A model function that takes `alongside` gets the writes that overlap its call."""
        return ("alongside", "alongside") in parameters_of(self.operation(op).model)


def place_of(model: Callable[..., Any]) -> str:
    code = inspect.unwrap(model).__code__
    return f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}: the model {model.__name__}"


def outcome_of(answer: Json | Error) -> Outcome:
    if not isinstance(answer, Error):
        return {"ok": answer}
    return {"error": answer.kind} | ({} if answer.line is None else {"line": answer.line})
