"""A trace's steps as the lines of a script, one at a time."""

import contextlib
import re
from collections.abc import Sequence
from typing import Any

from sessioncheck.calls.answers import Answers
from sessioncheck.calls.code import Code
from sessioncheck.calls.expecting import may_refuse
from sessioncheck.calls.handles import Handles
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.syntax import Syntax
from sessioncheck.core import moves, versions
from sessioncheck.core.properties import SIDE_BY_SIDE, Violation
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    Op,
    handle_of,
    in_sequence,
    is_old,
    on,
    operations,
)
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.spec.binding import Method
from sessioncheck.targets.target import Target

_MAX_LITERAL = 1500


class Steps:
    def __init__(
        self,
        violation: Violation,
        words: Vocabulary,
        target: Target,
        captioned: Sequence[tuple[str, Op]],
    ) -> None:
        # Copies, since a step is known by its identity, and a trace may hold one object twice.
        trace = [dict(step) for _, step in captioned]
        self._captions = {id(s): text for s, (text, _) in zip(trace, captioned, strict=True)}
        self.violation, self.words, self.model, self.trace = violation, words, words.model, trace
        self.code, self.syntax = Code(violation, target.server), Syntax(words)
        self._names = list(dict.fromkeys(map(handle_of, in_sequence(trace))))
        in_subprocesses = not self.model.traits.volatile and not {*self._names} <= {*LOCAL_HANDLES}
        self.handles = Handles(
            self.code, self.syntax, self.model, target, in_subprocesses=in_subprocesses
        )
        self.syntax.choose_async(trace, "".join(map(self.handles.opening, self._names)))
        #: Whether `main` is a coroutine.
        self.is_async = self.syntax.is_async and not in_subprocesses
        #: Whether a handle opens the store only at its first call.
        self.are_cold = versions.has_old(trace) or any(step.get("cold") for step in trace)
        #: Whether it matters which handles are open, as it does to their files and their locks.
        self._is_staged = in_subprocesses or any("fault" in step for step in trace)

    def begin(self) -> None:
        """Opens the handles that a case has open from its start."""
        restarts = any(step.get("restart") or "crash" in step for step in self.violation.steps)
        if self._is_staged and not self.are_cold and not restarts:
            for handle in sorted(self._names):
                self._open(handle)

    def caption(self, step: Op) -> None:
        """Adds the comment that goes above the lines of this step of `trace`."""
        if text := self._captions[id(step)]:
            self.code.add("", f"# {text}")

    def step(self, step: Op, state: Any) -> None:
        """A step whose answer is of no interest."""
        self.move_clock(step)
        if step["op"] == "reopen":
            return self.reopen(step)
        heads = []
        self.handles.prepare(step)
        if "repeat" in step:
            heads.append(f"for n in range({step['repeat']}):")
        if may_refuse(self.model, state, step):
            heads.append("with contextlib.suppress(Exception):  # it may refuse")
        with self.code.block(*heads):
            self.code.add(*(self._scribbled(step) or [self.handles.call(step, answer=False)]))
        return None

    def note(self, answers: Answers, group: int, place: int, op: Op, *heads: str) -> None:
        """A step whose answer is compared together with others."""
        self.move_clock(op)
        self.handles.process(handle_of(op))
        if not self.are_cold:
            self.handles.prepare(op)
        loop = [f"for n in range({op['repeat']}):"] if "repeat" in op else []
        can_fail = answers.can_fail(group, place)
        if loop and can_fail:
            raise Inexpressible
        # A handle that may have failed to open is opened anew by its next call.
        with self.handles.scope() if can_fail else contextlib.nullcontext():
            answers.note(self.code, self.handles, group, place, [*loop, *heads])

    def last(self, step: Op, state: Any) -> None:
        """The step that answers wrongly."""
        if step["op"] == "reopen" or (step.get("scribble") and self.syntax.stored_parameter(step)):
            return self.step(step, state)
        self.move_clock(step)
        allowed = self.violation.allowed
        values = [self.syntax.value(outcome["ok"]) for outcome in allowed if "ok" in outcome]
        call = self.handles.call(step, answer=bool(values))
        if allowed and not values:
            if self.violation.difference.kind != "accepted":
                raise Inexpressible  # it raises, and only the adapter can tell that it is wrong
            self.code.add(*_must_raise(call, allowed[0]["error"]))
        elif not values:
            self.code.add(call)
        else:
            self.code.add(f"actual = {call}", *self._comparison([*dict.fromkeys(values)]))
        return None

    def reopen(self, step: Op) -> None:
        handle, how = handle_of(step), step.get("restart")
        if self.model.traits.volatile:
            return
        if how:
            for name in self._names:
                if how == "kill" and name not in LOCAL_HANDLES:
                    self.handles.kill(name)
            self.handles.close(self._names)
            for name in self._names:
                self.handles.kill(name)
        elif self._is_staged or step is self.trace[-1]:
            self.handles.close([handle])
        self.handles.forget(handle)
        if step is self.trace[-1] or (self._is_staged and not how and not self.are_cold):
            self._open(handle)

    def close_all(self) -> None:
        self.handles.close(self._names)

    def move_clock(self, step: Op) -> None:
        move = step.get("clock")
        if move == moves.STOP:
            self.code.add("clock.stop()")
        elif move:
            self.code.add(f"clock.move({move})  # {moves.in_words(move)}")

    def may_be_turned_away(self, op: Op) -> bool:
        """Beside the new version, the old one loses nothing if it raises."""
        return self.violation.property == SIDE_BY_SIDE and is_old(handle_of(op))

    def _open(self, handle: str) -> None:
        """Opens the handle for the first key that it is used on, or else that any handle is."""
        ops = [op for op in operations(self.trace) if not self.handles.opens_per_call(op)]
        for op in ([op for op in ops if handle_of(op) == handle] or ops)[:1]:
            self.handles.prepare(on(handle, op))
        if not ops and not self.model.declared.binding.factory_takes:
            self.handles.store(on(handle, {"op": "reopen"}))

    def _scribbled(self, step: Op) -> Sequence[str]:
        """A function that is the native call does its own scribbling."""
        syntax = self.syntax
        if not step.get("scribble") or not isinstance(self.model.operation(step).native, Method):
            return []
        if self.handles.in_subprocesses:
            raise Inexpressible
        store = self.handles.store(step)
        if not (name := syntax.stored_parameter(step)):
            return [
                f"result = {syntax.call(step, store, answer=False)}",
                syntax.scribbling("result"),
            ]
        given = syntax.parameters(step)[name]
        call = syntax.call(step, store, answer=False, given="given")
        return [
            f"given = {given}",
            call,
            f"assert given == {given}, given",
            syntax.scribbling("given"),
        ]

    def _comparison(self, values: list[str]) -> list[str]:
        found, lines = self.violation.difference, []
        element = re.match(r"result\[(\d+)\]", found.path)
        if len(values[0]) > _MAX_LITERAL and element:
            at, whole = int(element[1]), self.violation.allowed[0]["ok"]
            lines = [f"actual = actual[{at}:{at + 1}]  # of {len(whole):,} expected"]
            values = [self.syntax.value(whole[at : at + 1])]
        if found.expected == found.actual:  # as Python sees it, like 1 and True
            exactly = "json.dumps({}, sort_keys=True)".format
            test = f"{exactly('actual')} == {exactly('expected')}"
            return [*lines, f"expected = {values[0]}", f"assert {test}, actual"]
        if len(values) > 1:
            return [*lines, f"allowed = [{', '.join(values)}]", "assert actual in allowed, actual"]
        return [*lines, f"expected = {values[0]}", "assert actual == expected, actual"]


def _must_raise(call: str, error: str) -> list[str]:
    return [
        "try:",
        f"    actual = {call}",
        "except Exception:",
        f"    pass  # as it should: {error!a}",
        "else:",
        "    raise AssertionError(f'no error, but {actual!r}')",
    ]
