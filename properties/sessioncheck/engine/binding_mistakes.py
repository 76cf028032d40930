"""Tries a user's binding on the store, so that a slip in it is not reported as the store's bug."""

import contextlib
import inspect
import pickle
from collections.abc import Iterator
from typing import Any

from sessioncheck.calls.adapter import Adapter
from sessioncheck.calls.reading import Unreadable
from sessioncheck.core.errors import CannotCheck, describe
from sessioncheck.core.steps import RAISED, Op, Outcome
from sessioncheck.derive.draft import Draft
from sessioncheck.derive.scenarios.arguments import variants_of
from sessioncheck.engine.subject import Subject
from sessioncheck.runner.workspace import Workspace
from sessioncheck.spec.binding import Attribute, Method
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import Optional


def check_binding(subject: Subject, workspace: Workspace) -> None:
    """Raises `CannotCheck`, with the line to write instead."""
    words = subject.cases.words
    with (
        workspace.new_directory() as directory,
        contextlib.closing(subject.open(directory)) as made,
    ):
        for operation in () if subject.target.handshake else (*words.writes, *words.reads):
            _check_signature(operation, made.store)
        draft = Draft(words)
        for op in _tries(Draft(words).fill(2)):
            _check_call(subject, made, draft, op)
            draft.add(op)
        for name, value in () if subject.target.volatile else directory.names.values.items():
            _check_portable(name, value)


def _tries(draft: Draft) -> Iterator[Op]:
    """Each operation in each way that fails and in its usual way, and then each again."""
    words = draft.vocabulary
    yield from list(draft.steps)
    for operation in (*words.reads, *words.writes, *words.reads[:1], words.grow):
        failing = list(filter(draft.fails, variants_of(draft, operation)))[:1]
        for op in (*failing, draft.usual(operation)):
            if not draft.has_made(op):
                yield draft.add(op).steps[-1]


def _check_signature(operation: Operation, store: Any) -> None:
    method = operation.native
    if not isinstance(method, Method) or isinstance(method, Attribute) or method.of or method.twin:
        return
    try:
        signature = inspect.signature(getattr(store, method.name))
    except (AttributeError, TypeError, ValueError):  # it is optional, or only a call can tell
        return
    optional = [name for name, shape in operation.arguments.items() if isinstance(shape, Optional)]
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
    """The sources that it has, in their order, and a constant for each parameter that is left."""
    passed = {**dict(zip(signature.parameters, method.positional, strict=False)), **method.keywords}
    spare = [
        each
        for each in method.sources.values()
        if each not in map(passed.get, signature.parameters)
    ]
    listed = [f'"{method.name}"']
    for name, parameter in signature.parameters.items():
        is_needed = parameter.default is parameter.empty and parameter.kind not in (
            parameter.VAR_POSITIONAL,
            parameter.VAR_KEYWORD,
        )
        source = passed.get(name) or (spare.pop(0) if spare else None)
        if isinstance(source, str) and not (
            is_needed and isinstance(operation.arguments.get(source), Optional)
        ):
            listed.append(f'{name}="{source}"')
        elif source or is_needed:
            listed.append(f'{name}=Param("{name}", VALUE)')
    return f"Method({', '.join(listed)})"


def _check_call(subject: Subject, adapter: Adapter, draft: Draft, op: Op) -> None:
    name, operation = op["op"], subject.model.operation(op)
    expected = subject.model.step(draft.state, op)[0].outcome
    try:
        answer = adapter.call(op)
    except Unreadable as error:
        raise CannotCheck(
            f"{name}: the answer cannot be read, since {error}. {_how_to_convert(operation)}"
        ) from None
    except Exception as error:
        _check_error(subject, name, expected, error, adapter.outcome_of(error, op))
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
            f"{name}: the store raises {subject.target.scrubbed(describe(error))} where the model "
            f'has the error "{named}". If it means that, write '
            f'errors={{{type(error).__name__}: "{named}"}}'
        )


def _how_to_convert(operation: Operation) -> str:
    if operation.gives_values:
        return (
            'Name its fields with like={"author": Text(), ...}, or convert it with '
            "values=Codec(to_native, from_native)"
        )
    return "Convert it with Method(..., returns=Codec(from_native=function))"


def _check_portable(name: str, value: Any) -> None:
    try:
        pickle.loads(pickle.dumps(value))
    except Exception as error:
        raise CannotCheck(
            f"the store has made a {type(value).__name__} for {name}, which another process cannot "
            f"be given ({describe(error)}). Answer its id: Method(..., view=lambda made: made.id)"
        ) from None
