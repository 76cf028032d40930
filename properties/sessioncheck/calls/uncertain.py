"""The part of a script after a fault or an expiry, where several answers may be right."""

from typing import Any

from sessioncheck import faults
from sessioncheck.calls.answers import FAILED, Answers
from sessioncheck.calls.code import has_no_answer
from sessioncheck.calls.expecting import Call
from sessioncheck.calls.helpers.fault import tries
from sessioncheck.calls.source import Inexpressible
from sessioncheck.calls.steps import Steps
from sessioncheck.core import properties, versions
from sessioncheck.core.between import is_between
from sessioncheck.core.records import Effect
from sessioncheck.core.steps import Op, Trace, handle_of, is_operation, without
from sessioncheck.world.relay import LATE

_COMMENT = "all that a correct store may answer"


def add_fault(steps: Steps, struck: Op, later: Trace, state: Any) -> None:
    """The script has the variable `fault`."""
    code, model, source = steps.code, steps.model, faults.source_of(struck["fault"])
    op, is_upgrade = without(struck, "fault"), versions.has_old(steps.trace)
    if len(list(model.calls(op))) > 1 or any(each.get("scribble") for each in (op, *later)):
        raise Inexpressible
    is_late = source.lands_late or source.is_on_the_wire
    calls = [
        Call(op, may_fail=True, late=is_late),
        *(Call(step, "fault" in step) for step in later),
    ]
    answers = Answers(steps.violation, steps.words, state, [], calls)
    answers.check_distinguishable()
    if is_upgrade and model.is_read(op):  # it only stands for the opening
        answers.ignored.add((0, 0))
    answers.ignored |= {(0, place) for place, step in enumerate(later, 1) if "fault" in step}
    code.add("answers = []")
    steps.caption(struck)
    _add_struck(steps, answers, struck)
    for place, step in enumerate(later, 1):
        steps.caption(step)
        if not is_operation(step):
            steps.reopen(step)
        elif "fault" in step:
            steps.note(answers, 0, place, step, "with second_fault:")
            steps.handles.kill(handle_of(step))
        elif source.is_on_the_wire:
            steps.note(
                answers, 0, place, step, f"for attempt in {code.helper(tries)}():", "with attempt:"
            )
            if struck["fault"]["error"] == LATE and not model.is_read(step):
                code.add("fault.deliver()")
        else:
            steps.note(answers, 0, place, step)
    code.add("")
    is_promised = (
        "kill" in model.survives if source.effect is Effect.PROCESS_DIES else model.recovers
    )
    if not (is_promised or source.effect.cuts_connections or model.is_read(op)):
        _allow_a_part(steps, op, later, state)
    code.add(*answers.listed(steps.syntax, _COMMENT), "assert answers in possible, answers")


def add_uncertain(steps: Steps, trace: Trace, state: Any) -> None:
    """Steps of which some may be turned away, or may find that data has expired."""
    calls = [Call(step, is_operation(step) and steps.may_be_turned_away(step)) for step in trace]
    answers = Answers(steps.violation, steps.words, state, [], calls)
    answers.check_distinguishable()
    steps.code.add("answers = []")
    for place, step in enumerate(trace):
        steps.caption(step)
        if is_operation(step):
            steps.note(answers, 0, place, step)
        else:
            steps.step(step, state)
    steps.code.add("")
    test = "answers in possible"
    if steps.violation.property == properties.EXPIRED_STAYS_GONE:
        allowed = (
            steps.syntax.value(each["ok"]) for each in steps.violation.allowed if "ok" in each
        )
        steps.code.add(f"once_expired = [{', '.join(dict.fromkeys(allowed))}]")
        test += " or answers[-1] in once_expired"
    steps.code.add(*answers.listed(steps.syntax, _COMMENT), f"assert {test}, answers")


def _add_struck(steps: Steps, answers: Answers, struck: Op) -> None:
    code, handles, handle = steps.code, steps.handles, handle_of(struck)
    source = faults.source_of(struck["fault"])
    dies = source.effect is Effect.PROCESS_DIES
    if source.effect is Effect.CALLER_CANCELS:
        if handles.in_subprocesses:
            raise Inexpressible
        handles.prepare(struck)

        def cancelled(call: str) -> str:
            return f"await fault.run({handles.coroutine(call)})"

        return answers.note(code, handles, 0, 0, ["with fault:"], cancelled)
    if dies and source.is_on_the_wire:
        code.add(f"fault.victim = {handles.process(handle)}.pid")
    steps.note(answers, 0, 0, struck, "with fault:")
    if dies or versions.has_old(steps.trace):  # of an upgrade, only the next opening has to work
        handles.kill(handle)
    return None


def _allow_a_part(steps: Steps, op: Op, later: Trace, state: Any) -> None:
    """With no promise, a call that fails may have done any part of its work."""
    code, model, last = steps.code, steps.model, later[-1] if later else op
    has_returned = steps.violation.property == properties.ERRORS_SURFACE
    if has_returned or has_no_answer(steps.violation) or not (later and model.is_read(last)):
        test = f"answers[0] == {FAILED}"
        if has_no_answer(steps.violation):
            test += f" and {FAILED} not in answers[1:][-1:]"
    else:
        states = (model.after(state, [*each, *later[:-1]]) for each in ([], [op]))
        ends = (model.step(each, last)[0].outcome.get("ok") for each in states)
        code.add(f"if_absent, if_whole = {', '.join(map(steps.syntax.value, ends))}")
        is_a_part = f"{code.helper(is_between)}(if_absent, if_whole, answers[-1])"
        test = f"answers[0] == {FAILED} and {is_a_part}"
    with code.block(f"if {test}:"):
        code.add("return  # a call that fails may have done a part of its work")
