"""Tries a user's model functions before any store is blamed for disagreeing with them."""

from collections.abc import Callable, Iterator
from typing import Any

from sessioncheck.core.compare import fingerprint, plain, same
from sessioncheck.core.errors import CannotCheck
from sessioncheck.core.steps import Op
from sessioncheck.core.traits import Traits
from sessioncheck.derive.contract import Derived
from sessioncheck.derive.draft import Draft
from sessioncheck.derive.model import place_of
from sessioncheck.spec import mistakes
from sessioncheck.targets.target import Target
from sessionspec.values import Error, Weaker


def rehearse(kind: type[Derived], target: Target, traits: Traits) -> None:
    """Each operation at its small values, on nothing and on something. Raises `CannotCheck`."""

    class Watched(kind):  # type: ignore[misc,valid-type]
        def ask(self, function: Callable[..., Any], state: Any, op: Op, *more: Any) -> Any:
            if function is not self.operation(op).model:
                return super().ask(function, state, op, *more)
            before = fingerprint(self.own_state(state, op))
            outcomes = list(super().ask(function, state, op))
            problems = _problems(outcomes, is_read=self.is_read(op))
            if fingerprint(self.own_state(state, op)) != before:
                raise CannotCheck(f"{place_of(function)} changes its state: yield a new one")
            if problem := next(problems, None):
                raise CannotCheck(f"{place_of(function)} {problem}")
            return outcomes

    model = Watched(target, traits)
    for start in (Draft(model.words), Draft(model.words).fill(2)):
        for operation in (*model.words.writes, *model.words.reads):
            for op in start.small(operation):
                model.step(start.state, op)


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
