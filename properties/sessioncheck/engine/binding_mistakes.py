"""Tries a user's binding on the store, so that a slip in it is not reported as the store's bug."""

import contextlib
import inspect
from typing import Any

from sessioncheck.calls.adapter import Adapter
from sessioncheck.calls.reading import Unreadable
from sessioncheck.core.errors import CannotCheck, describe, explain, without_passwords
from sessioncheck.core.steps import RAISED, Op, Outcome, Trace
from sessioncheck.derive.draft import Draft, Vocabulary
from sessioncheck.derive.fitting import as_offered
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.engine.subject import Subject
from sessioncheck.runner.workspace import Workspace
from sessioncheck.spec.binding import Attribute, Method
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import Optional


def check_binding(subject: Subject, workspace: Workspace) -> None:
    """Raises `CannotCheck`, with the line to write instead."""
    words = subject.cases.words
    with workspace.new_directory() as directory:
        adapter = subject.open(directory)
        try:
            for operation in () if subject.target.handshake else (*words.writes, *words.reads):
                _check_signature(operation, adapter.store)
            state = subject.model.initial()
            for number, op in enumerate(_each_call(words)):
                expected, state, _ = subject.model.step(state, op)[0]
                _check_call(subject, adapter, op, expected, is_among_the_first=number < 2)
        finally:
            with contextlib.suppress(Exception):  # a finding, which the checks will make
                adapter.close()


def _each_call(words: Vocabulary) -> Trace:
    """Each operation in a way that fails and in its usual way, and two more after all those."""
    draft = Draft(words).fill(2)
    for operation in (*words.reads, *words.writes, words.reads[0], words.grow):
        failing = list(filter(draft.fails, variants_of(draft, operation)))[:1]
        for op in (*failing, draft.usual(operation)):
            if not draft.has_made(op):
                draft.add(op)
    return as_offered(draft.steps, words.model)


def _check_signature(operation: Operation, store: Any) -> None:
    method = operation.native
    if not isinstance(method, Method) or isinstance(method, Attribute) or method.of or method.twin:
        return
    try:
        signature = inspect.signature(getattr(store, method.name))
    except (AttributeError, TypeError, ValueError):  # it is optional, or only a call can tell
        return
    optional = [name for name in operation.arguments if _is_optional(operation, name)]
    for left_out in ((), optional):
        positional = [each for each in method.positional if each not in left_out]
        keywords = {name: each for name, each in method.keywords.items() if each not in left_out}
        try:
            signature.bind(*positional, **keywords)
        except TypeError as error:
            raise CannotCheck(
                f"{operation.name}: {method.name}{signature} cannot be called like that"
                f"{f', with {left_out[0]!r} left out' if left_out else ''} ({error}): write "
                + _call_for(operation, method, signature)
            ) from None


def _call_for(operation: Operation, method: Method, signature: inspect.Signature) -> str:
    """Each parameter gets its namesake, or else the next that is left, or else a constant."""
    kinds = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)
    parameters = {n: each for n, each in signature.parameters.items() if each.kind not in kinds}
    by_name = {name.rpartition(".")[2]: source for name, source in method.sources.items()}
    left = [source for name, source in by_name.items() if name not in parameters]
    listed = [f'"{method.name}"']
    for name, parameter in parameters.items():
        source = by_name.get(name) or (left.pop(0) if left else None)
        is_needed = parameter.default is parameter.empty
        if isinstance(source, str) and is_needed and _is_optional(operation, source):
            listed.append(f'{name}=Param("{name}", lambda {source}=None: {source})')
        elif isinstance(source, str):
            listed.append(f'{name}="{source}"')
        elif source or is_needed:
            listed.append(f'{name}=Param("{name}", VALUE)')
    return f"Method({', '.join(listed)})"


def _is_optional(operation: Operation, argument: str) -> bool:
    return isinstance(operation.arguments.get(argument), Optional)


def _check_call(
    subject: Subject, adapter: Adapter, op: Op, expected: Outcome, *, is_among_the_first: bool
) -> None:
    name, operation = op["op"], subject.model.operation(op)
    try:
        answer = adapter.call(op)
    except Unreadable as error:
        raise CannotCheck(
            f"{name}: the answer cannot be read, since {error}. {_how_to_convert(operation)}"
        ) from None
    except Exception as error:
        outcome = adapter.outcome_of(error, op)
        is_named = outcome["error"] in subject.contract.binding.errors.values()
        if is_among_the_first and is_named and "ok" in expected:
            raise CannotCheck(
                f"{name}: the very first call raises {without_passwords(explain(error))}, "
                f'which the binding names "{outcome["error"]}". Are its arguments in the order of '
                'the store\'s method? To be sure, name each, as in Method("...", chat="session")'
            ) from None
        _check_error(subject, name, expected, error, outcome)
        return
    if answer is None and isinstance(expected.get("ok"), str) and operation.makes:
        raise CannotCheck(
            f"{name}: the store answers None, and not what it has made. If the caller chooses the "
            f"id, leave `{name}` out. Otherwise write a function: {name}=lambda store: ..."
        )


def _check_error(
    subject: Subject, name: str, expected: Outcome, error: Exception, outcome: Outcome
) -> None:
    named = expected.get("error")
    is_unnamed = named and named not in subject.contract.binding.errors.values()
    if is_unnamed and outcome["error"] == RAISED and not subject.contract.strict:
        raise CannotCheck(
            f"{name}: the store raises {without_passwords(describe(error))} where the model "
            f'has the error "{named}". If it means that, write '
            f'errors={{{type(error).__name__}: "{named}"}}'
        )


def _how_to_convert(operation: Operation) -> str:
    if isinstance(operation.answer_layout, str):
        return "Answer its id: Method(..., view=lambda made: made.id)"
    if operation.gives_values:
        return (
            'Name its fields with like={"author": Text(), ...}, or convert it with '
            "values=Codec(to_native, from_native)"
        )
    layout = operation.answer_layout
    wanted = f"({', '.join(layout)})" if isinstance(layout, dict) else "the type in `answers`"
    return f"Turn it into {wanted} with Method(..., returns=Codec(from_native=function))"
