"""Writes a finding as a short program in the store's own interface, for a bug report."""

from collections.abc import Sequence
from typing import Any

from sessioncheck.calls import staging, uncertain
from sessioncheck.calls.captions import captioned
from sessioncheck.calls.code import has_no_answer, indented
from sessioncheck.calls.helpers.added import NotingReader
from sessioncheck.calls.javascript import script as javascript
from sessioncheck.calls.race import add_race, in_two_processes
from sessioncheck.calls.recovery import with_a_real_kill
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.steps import Steps
from sessioncheck.calls.syntax import Syntax, literal
from sessioncheck.core import properties, versions
from sessioncheck.core.properties import Violation
from sessioncheck.core.steps import (
    LOCAL_HANDLES,
    THREAD_HANDLE,
    Op,
    Trace,
    handle_of,
    in_sequence,
    is_operation,
    operations,
    without,
)
from sessioncheck.derive.draft import Vocabulary
from sessioncheck.targets.target import Target

_ATTEMPTS = 200
_MAX_SPELLED_OUT = 200
_ONLY_FOR_THE_CHECKER = {"growth", "cost", "dry_run", "burst"}
_STAGED = {"fault", "crash", "cold", "wire", "clock"}
_NAMES = "names = Names()  # the ids and cursors that the store makes, as the report names them"
_ABOUT_THE_READER = "# A Reader turns an answer into plain data, with those names in it."


def write(violation: Violation, words: Vocabulary, target: Target) -> str | None:
    """None where only the checker can stage the failure, such as a power cut."""
    model = words.model
    declared = map(model.operation, operations(violation.steps))
    if not model.declared.binding.scripted or not all(each.scripted for each in declared):
        return None
    if any(_ONLY_FOR_THE_CHECKER & step.keys() for step in violation.steps):
        return None
    try:
        if target.export:
            is_plain = _is_plain(violation.steps)
            return javascript.write(violation, model, target, target.export) if is_plain else None
        return _Script(violation, words, target).text()
    except Inexpressible:
        return None


def _is_plain(steps: Trace) -> bool:
    """Whether they are only calls in one process, with nothing done to those."""
    every = [*steps, *in_sequence(steps)]
    return all(handle_of(step) in LOCAL_HANDLES and _STAGED.isdisjoint(step) for step in every)


class _Script:
    def __init__(self, violation: Violation, words: Vocabulary, target: Target) -> None:
        self._violation, self._model, self._target = violation, words.model, target
        self._steps = Steps(violation, words, target, _spelled_out(violation, words))
        self._code = self._steps.code

    def text(self) -> str:
        steps, code = self._steps, self._code
        trace, model = steps.trace, self._model
        self._stage(trace)
        steps.begin()
        start, state = self._first_uncertain(trace), model.initial()
        if self._violation.property == properties.ADDED_FIELDS_STAY:
            self._follow_the_field(trace)
        else:
            for step in trace[:start]:
                steps.caption(step)
                steps.step(step, state)
                state = model.after(state, [step])
            self._conclude(trace[start:], state)
        if "(on closing a handle)" in str(self._violation.difference.actual):
            steps.close_all()
        imports = steps.handles.imports
        if any("kept=kept" in line for line in code.lines):
            if steps.handles.in_subprocesses:  # each process has its own
                imports.append("kept = {}")
            else:
                code.lines.insert(0, "kept = {}")
        if steps.syntax.uses_names:
            code.lines.insert(0, _NAMES)
        if steps.syntax.uses_reader:
            code.lines.insert(1, _ABOUT_THE_READER)
        head = f"{'async ' if steps.is_async else ''}def main(directory):"
        return code.text(head, imports, steps.syntax.definitions, self._ending())

    def _stage(self, trace: Trace) -> None:
        flat, code = list(in_sequence(trace)), self._code
        struck = [step for step in trace if "fault" in step]
        moves_the_clock = any("clock" in step for step in (*trace, *flat))
        is_raced = any("tasks" in step for step in trace)
        is_twice = len(struck) > 1 and "crash" not in self._violation.steps[-1]
        if THREAD_HANDLE in map(handle_of, flat) or is_twice or (struck and is_raced):
            raise Inexpressible
        if moves_the_clock:
            if self._steps.handles.in_subprocesses:
                raise Inexpressible
            staging.stage_clock(code, self._model.traits)
        for step, name in zip(struck, ("fault", "second_fault"), strict=False):
            staging.stage_fault(code, step["fault"], self._target.server, name)

    def _first_uncertain(self, trace: Trace) -> int:
        """The index of the first step whose answer matters."""
        has_expired = self._violation.property == properties.EXPIRED_STAYS_GONE
        for index, step in enumerate(trace):
            if "fault" in step or "tasks" in step:
                return index
        for index, step in enumerate(trace):
            is_side_by_side = versions.has_both(trace[: index + 1])
            if (has_expired and "clock" in step) or (
                is_side_by_side and is_operation(step) and self._steps.may_be_turned_away(step)
            ):
                return index
        return len(trace) - 1

    def _conclude(self, trace: Trace, state: Any) -> None:
        steps, (first, *later) = self._steps, trace
        if "tasks" in first:
            add_race(steps, first, later, state)
        elif "fault" in first:
            uncertain.add_fault(steps, first, later, state)
        elif later or (is_operation(first) and steps.may_be_turned_away(first)):
            uncertain.add_uncertain(steps, trace, state)
        else:
            steps.caption(first)
            steps.last(first, state)

    def _follow_the_field(self, trace: Trace) -> None:
        """Every answer that shows the value must give it the same field."""
        steps, code, state = self._steps, self._code, self._model.initial()
        if any({"fault", "tasks"} & step.keys() for step in trace) or versions.has_old(trace):
            raise Inexpressible
        name = self._violation.difference.path.removeprefix("result.")
        value = literal(without(self._violation.difference.expected, name))
        steps.syntax.reader = NotingReader
        around = f"{steps.syntax.definitions.name_of(NotingReader)}.added(", f", {value}, {name!a})"
        code.add("seen = []  # the added field, each time that an answer shows the value")
        for step in trace:
            steps.caption(step)
            if is_operation(step) and "repeat" not in step and self._model.operation(step).answers:
                steps.move_clock(step)
                code.add(f"seen += {steps.handles.call(step, answer=True, around=around)}")
            else:
                steps.step(step, state)
            state = self._model.after(state, [step])
        code.add("assert len(set(seen)) <= 1, seen")

    def _ending(self) -> Sequence[str]:
        steps, code = self._steps, self._code
        if code.faults:
            if self._target.server and self._shares_its_data():
                raise Inexpressible
            return code.checked(each_point=True)
        if code.setup or steps.handles.in_subprocesses or has_no_answer(self._violation):
            ending = code.checked()
        else:
            run = "asyncio.run(asyncio.wait_for({}, 30))" if steps.is_async else "{}"
            called = run.format("main(Path(scratch))")
            ending = ["with tempfile.TemporaryDirectory() as scratch:", *indented([called])]
        if not self._violation.exact or any("tasks" in step for step in steps.trace):
            return [f"for _ in range({_ATTEMPTS}):  # it is a race", *indented(ending)]
        return ending

    def _shares_its_data(self) -> bool:
        """If so, one run of `main` would find on the server what the one before has left."""
        return self._model.traits.is_shared_by_cases or bool(self._model.declared.binding.symbols)


def _spelled_out(violation: Violation, words: Vocabulary) -> list[tuple[str, Op]]:
    """The steps with their captions. One that no loop can say becomes a step for each call."""
    model, syntax, trace = words.model, Syntax(words), violation.steps
    if "crash" in trace[-1]:
        trace = with_a_real_kill(violation, model)
    steps: list[tuple[str, Op]] = []
    for caption, step in captioned(violation, trace):
        if model.traits.processes:
            step = in_two_processes(step, versions.has_old(trace))
        if not is_operation(step) or syntax.is_compact(step):
            steps.append((caption, step))
        else:
            first, *rest = model.calls(step)
            steps += [(caption, first), *(("", without(call, "clock")) for call in rest)]
    if len(steps) > _MAX_SPELLED_OUT:
        raise Inexpressible
    return steps
