"""A contract's model, for a store with certain traits: what each call may answer and leave."""

import contextlib
import inspect
import json
import os
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from sessioncheck.core import properties
from sessioncheck.core.compare import Json, same
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import (
    CRASHES,
    Op,
    Outcome,
    Trace,
    handle_of,
    in_sequence,
    is_exception,
    is_operation,
)
from sessioncheck.core.traits import Traits
from sessioncheck.core.waivers import Waiver
from sessioncheck.derive import made
from sessioncheck.derive.interface import Interface
from sessioncheck.spec.context import call_by_name
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.mistakes import is_ours
from sessionspec.values import Error, Weaker

#: The detail of a store whose objects work only in the thread that made them. Each gets its own.
ONE_THREAD = "one_thread"
#: A batch that is cut off may leave any prefix. Each is a state to follow, so only so many count.
_MAX_PREFIXES = 20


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


class Model(Interface):
    def __init__(
        self,
        declared: Contract,
        traits: Traits,
        promises: Collection[str] = (),
        waivers: Sequence[Waiver] = (),
        limits: Sequence[str] = (),
    ) -> None:
        super().__init__(declared, traits, limits)
        self.waivers = waivers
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

    def previous(self) -> "Model":
        """The model of the version which `--previous` names."""
        return Model(self.declared, self.traits.previous or self.traits)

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
        batch = operation.batch
        calls = batch.shape.readings(op, batch.name) if batch else [op]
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
        """Every state that `op` may leave if the store turns it down."""
        if self.is_read(op):
            # A store that has taken an id in a write may not refuse it in a read.
            is_stored = all(each.outcome.get("ok") for each in self.step(state, op))
            return [] if is_stored else [Left(state)]
        return list(self._unfinished(state, op | {"refused": True}))

    def comparable(self, state: Any, op: Op, outcome: Outcome) -> Outcome:
        """The outcome without what the contract leaves free, where `step` cannot list that."""
        if "ok" not in outcome:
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

    def after(self, state: Any, steps: Trace) -> Any:
        """The state that the steps usually lead to."""
        for step in in_sequence(steps):
            if is_operation(step):
                if self.operation(step).yields_state:
                    for call in self.calls(step):
                        state = self.step(state, call)[0].state
            elif not self.traits.volatile:
                state = self.reopened(state, handle_of(step))
        return state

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
        if field := operation.divisible_batch:
            for length in range(1, min(len(op[field]), _MAX_PREFIXES + 1)):
                for each in self.step(state, op | {field: op[field][:length]}):
                    yield Left(each.state, properties.BATCH_IS_WHOLE)


def place_of(model: Callable[..., Any]) -> str:
    code = inspect.unwrap(model).__code__
    return f"{os.path.relpath(code.co_filename)}:{code.co_firstlineno}: the model {model.__name__}"


def outcome_of(answer: Json | Error) -> Outcome:
    if not isinstance(answer, Error):
        return {"ok": answer}
    return {"error": answer.kind} | ({} if answer.line is None else {"line": answer.line})
