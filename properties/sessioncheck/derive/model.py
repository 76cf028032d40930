"""The model of a declared contract, as the engine asks for it."""

import contextlib
import inspect
import json
import os
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, ClassVar

import attrs

from sessioncheck.core import properties
from sessioncheck.core.compare import Json, is_exotic
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.linearizability import overlaps
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import (
    CRASHES,
    Op,
    Outcome,
    Trace,
    bare,
    handle_of,
    is_exception,
    numbered,
    without,
)
from sessioncheck.core.traits import Traits
from sessioncheck.derive.twins import ABSENT, ASYNC, names_to_try
from sessioncheck.engine.contract import Allowed, FittedContract, History, Left
from sessioncheck.spec.batch import POISON, is_poisoned
from sessioncheck.spec.binding import Method
from sessioncheck.spec.context import Context, call_by_name, parameters_of
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.mistakes import is_ours
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import LEFT_OUT
from sessioncheck.targets.target import Target
from sessionspec.values import Error, Weaker

#: The detail of a store whose objects work only in the thread that made them. Each gets its own.
ONE_THREAD = "one_thread"
#: A binding's `lacks` names this if no request may be held up until after the next write.
LATE_REQUESTS = "late requests"
_MAX_PREFIXES = 20
_MAX_USUAL_BYTES = 400_000
_LONE_SURROGATE = re.compile("[\ud800-\udfff]")


class Model(FittedContract[Any]):
    declared: ClassVar[Contract]

    def __init__(self, target: Target, traits: Traits) -> None:
        unmet = {
            each.name: reason
            for each in self.declared.operations.values()
            if each.unless and (reason := each.unless(traits))
        }
        super().__init__(target, attrs.evolve(traits, lacks={**traits.lacks, **unmet}))
        self.room = self.declared.binding.room
        self.tries_late_writes = LATE_REQUESTS not in traits.lacks
        promises = {
            *self.declared.promises,
            *target.promises,
            *(traits.driver or {}).get("survives", ()),
        }
        self.recovers = "faults" in promises
        self.survives = [crash for crash in CRASHES if crash in promises]
        self.spans_processes = "processes" in promises
        self.by_name = {listed.name: listed for listed in (*self.properties, *properties.GENERAL)}
        # Kept here, since a declaration works them out anew each time.
        self.methods, self.required_methods = self.declared.methods, self.store.required_methods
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
        """For a shorthand, that of the first call that it stands for."""
        known = self.declared.operations
        return known.get(op["op"]) or known[next(iter(self.calls(op)))["op"]]

    def initial(self) -> Any:
        return self.declared.initial if self.declared.shared else {}

    def key(self, op: Op) -> Hashable | None:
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
        if operation.kind == "read":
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
        finished = (Left(each.state, each.breaks) for each in self.step(state, op))
        return [*self._unfinished(state, op | {"refused": False}), *finished]

    def cut_off(self, state: Any, op: Op) -> Sequence[tuple[Any, Op]]:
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
        if (observe := self.operation(op).observe) is None or is_exception(outcome):
            return outcome
        answer = outcome["ok"] if "ok" in outcome else Error(outcome["error"])
        # An answer that is too malformed to look into is wrong as it stands.
        with contextlib.suppress(TypeError, LookupError, AttributeError):
            if (observed := self.ask(observe, state, op, answer)) is not answer:
                return outcome_of(observed)
        return outcome

    def tolerated(self, state: Any, op: Op, expected: Outcome, actual: Outcome) -> Property | None:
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

    def judged(self, history: History) -> History:
        if self.declared.coarse:
            return []
        writes = [call for call in history if not self.is_read(call.op)]
        free = [call for call in writes if self.overlaps(call.op) == "free"]
        judged = []
        for call in history:
            is_free = self.overlaps(call.op) == "free"
            if self.is_read(call.op) and overlaps(call, writes if is_free else free):
                continue
            if self._asks_for_rivals(call.op):
                rivals = [other.op for other in writes if overlaps(call, [other])]
                judged.append(call._replace(op=call.op | {"alongside": rivals}))
            else:
                judged.append(call)
        return _failures_excused(judged, free)

    def leniencies(self) -> Sequence[tuple[Property, Callable[[History], History]]]:
        every = [
            (properties.OVERLAP_IS_NO_ERROR, lambda history: _failures_excused(history, history)),
            (properties.BATCH_IS_CONTIGUOUS, self._batches_split),
        ]
        return [(weaker, overlook) for weaker, overlook in every if weaker in self.properties]

    def overlaps(self, op: Op) -> str:
        return self.operation(op).overlaps

    def is_read(self, op: Op) -> bool:
        return self.operation(op).kind == "read"

    def is_external(self, op: Op) -> bool:
        return self.operation(op).kind == "damage" or self.operation(op).external

    def may_cancel(self, op: Op) -> bool:
        is_async = self.declared.binding.is_async or bool(self.twins_used(op))
        return is_async and self.overlaps(op) != "never" and self.operation(op).cancellable

    def size(self, op: Op) -> int:
        batch = self.operation(op).batch
        return int(op.get("each") or op.get("count") or len(op.get(batch[0], ()))) if batch else 0

    def lacking(self, op: Op) -> str | None:
        needs = self.operation(op).needs
        return needs if needs in self.traits.lacks else super().lacking(op)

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
        return f"the {self.name} contract has no {left_out}" if left_out else None

    def offers(self, operation: str, *arguments: str) -> bool:
        op = dict.fromkeys(arguments) | {"op": operation}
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
        shorthand, known = self.declared.shorthand, self.declared.operations
        for repeated in super().calls(step):
            for op in (shorthand and shorthand(repeated)) or [repeated]:
                batch = known[op["op"]].batch if op["op"] in known else None
                if batch and "count" in op:
                    yield from batch[1].spelled_out(op, batch[0], Context(self.traits.details))
                else:
                    yield op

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
        try:
            # Of the many calls that it may stand for, the first shows whether all are well formed.
            call = next(iter(self.calls(op)))
        except (TypeError, LookupError, AttributeError, StopIteration) as error:
            raise ValueError(f"{op['op']} is malformed: {describe(error)}") from None
        if (operation := self.declared.operations.get(call["op"])) is None:
            raise ValueError(f"unknown operation {op['op']!r:.60}")
        flags = ("scribble", ASYNC) if self.twinned else ("scribble",)
        for name, value in without(call, "op").items():
            if name not in operation.arguments and not (name in flags and type(value) is bool):
                raise ValueError(f"{op['op']} takes no {name!r:.60}")
        at = Context(details, call)
        for name, shape in operation.arguments.items():
            try:
                if shape.accepts(call.get(name, LEFT_OUT), at):
                    continue
                problem = f"{call.get(name)!r:.80}"
            except ValueError as error:
                problem = str(error)
            except (TypeError, LookupError, AttributeError) as error:
                problem = describe(error)
            if name not in call:
                raise ValueError(f"{op['op']} needs {name!r}")
            raise ValueError(f"bad {name!r} in {op['op']}: {problem}")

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
                    f"{self.name}: add {answer.breaks} to the contract's `properties`, since a "
                    "model function yields it"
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

    def _asks_for_rivals(self, op: Op) -> bool:
        """A model function that takes `alongside` gets the writes that overlap its call."""
        operation = self.declared.operations.get(op["op"])
        return bool(operation and ("alongside", "alongside") in parameters_of(operation.model))

    def _batches_split(self, history: History) -> History:
        split = []
        for index, call in enumerate(history):
            batch = self.operation(call.op).batch
            if batch and not batch[1].atomic and "ok" in call.outcome and "fault" not in call.op:
                parts = [call.op | {batch[0]: [value]} for value in call.op[batch[0]]]
                split += [call._replace(op=part, chain=index) for part in parts]
            else:
                split.append(call)
        return split


def place_of(model: Callable[..., Any]) -> str:
    code = inspect.unwrap(model).__code__
    return f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}: the model {model.__name__}"


def outcome_of(answer: Json | Error) -> Outcome:
    if not isinstance(answer, Error):
        return {"ok": answer}
    return {"error": answer.kind} | ({} if answer.line is None else {"line": answer.line})


def _failures_excused(history: History, rivals: History) -> History:
    """A call that raised beside one of the rivals is judged as one that met a fault."""
    return [
        call._replace(op={"fault": None} | call.op)
        if is_exception(call.outcome) and overlaps(call, rivals)
        else call
        for call in history
    ]
