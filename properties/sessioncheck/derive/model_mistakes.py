"""Tries a user's model functions before any store is blamed for disagreeing with them."""

import functools
from collections.abc import Callable, Iterator
from typing import Any

import attrs

from sessioncheck.core.compare import fingerprint, plain, same
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.traits import Traits
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.model import Model, place_of
from sessioncheck.spec import mistakes
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.operation import Operation
from sessionspec.values import Error, Weaker


def check_model(contract: Contract, traits: Traits) -> None:
    """Each operation at its small values, on nothing and on something. Raises `CannotCheck`."""
    watched = contract.copy(contract.name)
    for name, operation in contract.operations.items():
        watched.operations[name] = attrs.evolve(operation, model=_watched(operation))
    words = Vocabulary(Model(watched, traits))
    for start in (Draft(words), Draft(words).fill(2)):
        for operation in (*words.writes, *words.reads):
            for op in start.small(operation):
                words.model.step(start.state, op)


def _watched(operation: Operation) -> Callable[..., list[Any]]:
    function = operation.model

    @functools.wraps(function)
    def model(state: Any, /, **arguments: Any) -> list[Any]:
        before = fingerprint(state)
        outcomes = list(function(state, **arguments))
        if fingerprint(state) != before:
            raise CannotCheck(f"{place_of(function)} changes its state: yield a new one")
        for problem in _problems(outcomes, is_read=not operation.yields_state):
            raise CannotCheck(f"{place_of(function)} {problem}")
        return outcomes

    return model


def _problems(outcomes: list[Any], *, is_read: bool) -> Iterator[str]:
    if not outcomes:
        yield "yields nothing: every call needs an answer, if only None or an Error"
    for outcome in outcomes:
        if not is_read and not (isinstance(outcome, tuple) and len(outcome) == 2):
            yield f"yields {outcome!r:.60}: a write has `yield answer, next_state`"
        answer = outcome if is_read else outcome[0]
        answer = answer.answer if isinstance(answer, Weaker) else answer
        if not isinstance(answer, Error) and not same(plain(answer), answer):
            hint = "a read yields no state, and a tuple needs list(...)" if is_read else "use lists"
            yield f"answers {answer!r:.60}, which is not JSON: {hint}"
        try:
            mistakes.check_state(None if is_read else outcome[1], "yields a state that")
        except TypeError as error:
            yield str(error)
