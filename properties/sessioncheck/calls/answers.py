"""The lines with which a script notes what several calls answer, and compares that as a whole."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

from sessioncheck.calls import expecting
from sessioncheck.calls.code import Code, raised_in
from sessioncheck.calls.expecting import FAILS, Call
from sessioncheck.calls.handles import Handles
from sessioncheck.calls.helpers.fault import may_fail
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.syntax import Syntax
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import Outcome, is_operation
from sessioncheck.derive.draft import Vocabulary

FAILED, _RETURNED = "'it fails'", "'it returns'"
_MAX_LISTED = 200


class Answers:
    """The answers of `tasks` that overlap, and of the calls that follow, from one state on."""

    def __init__(
        self,
        violation: Violation,
        words: Vocabulary,
        state: Any,
        tasks: Sequence[Sequence[Call]],
        later: Sequence[Call],
    ) -> None:
        self._violation, self._words, self._groups = violation, words, [*tasks, later]
        self.possible = expecting.possible(words.model, violation.property, state, tasks, later)
        #: By task and place: the calls whose answers are left out.
        self.ignored: set[tuple[int, int]] = set()

    def is_noted(self, group: int, place: int) -> bool:
        """A write that has no answer and cannot fail has nothing to tell."""
        op = self._groups[group][place].op
        if not is_operation(op) or "repeat" in op or (group, place) in self.ignored:
            return False
        return op["op"] in self._words.answering or self.can_fail(group, place)

    def note(
        self,
        code: Code,
        handles: Handles,
        group: int,
        place: int,
        heads: Sequence[str] = (),
        through: Callable[[str], str] = str,
    ) -> None:
        """Adds the call under these `heads`, with its answer going to the list `answers`."""
        call = self._groups[group][place]
        is_noted, has_answer = self.is_noted(group, place), call.op["op"] in self._words.answering
        with contextlib.ExitStack() as blocks:
            if self.can_fail(group, place):
                raised = "" if call.may_fail else raised_in(self._violation)
                but = f", but_not_with={raised!a}" if raised not in ("", "Exception") else ""
                failing = f"{code.helper(may_fail)}(answers{but})"
                head = failing if is_noted else "contextlib.suppress(Exception)"
                if list(heads) == ["with fault:"]:
                    head, heads = f"{head}, fault", ()
                blocks.enter_context(code.block(f"with {head}:"))
            blocks.enter_context(code.block(*heads))
            made = through(handles.call(call.op, answer=is_noted and has_answer))
            if is_noted and has_answer:
                code.add(f"answers.append({made})")
            else:
                code.add(made, *([f"answers.append({_RETURNED})"] if is_noted else []))

    def listed(self, syntax: Syntax, comment: str) -> list[str]:
        """The lines that set `possible`. With tasks, each of its members has a list for each."""

        def spelled(group: int, place: int, outcome: Outcome) -> str:
            if outcome == FAILS:
                return FAILED
            has_answer = self._groups[group][place].op["op"] in self._words.answering
            return syntax.value(outcome["ok"]) if has_answer else _RETURNED

        def row(group: int, outcomes: Sequence[Outcome]) -> str:
            noted = (pair for pair in enumerate(outcomes) if self.is_noted(group, pair[0]))
            return f"[{', '.join(spelled(group, *pair) for pair in noted)}]"

        count = len(self._groups) - (not self._groups[-1])
        rows = ([row(*pair) for pair in enumerate(each[:count])] for each in self.possible)
        lines = dict.fromkeys(
            each[0] if len(self._groups) == 1 else f"[{', '.join(each)}]" for each in rows
        )
        if len(lines) > _MAX_LISTED:
            raise Inexpressible
        return [f"possible = [  # {comment}", *(f"    {line}," for line in lines), "]"]

    def check_distinguishable(self) -> None:
        """Raises `Inexpressible` if the finding is an error that a script takes for a right one."""
        *_, last = self._groups[-1]
        raised, may_fail = raised_in(self._violation), self.can_fail(-1, -1)
        is_wrong_error = any("ok" not in each for each in self._violation.allowed)
        if may_fail and raised and (last.may_fail or (raised == "Exception" and is_wrong_error)):
            raise Inexpressible

    def can_fail(self, group: int, place: int) -> bool:
        return any(each[group][place] == FAILS for each in self.possible)
