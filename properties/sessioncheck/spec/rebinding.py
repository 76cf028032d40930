"""New contracts out of the built-in ones: for another class, or with more properties."""

import importlib
from collections.abc import Mapping, Sequence
from typing import Any

import attrs

from sessioncheck.spec import mistakes
from sessioncheck.spec.batch import Batch
from sessioncheck.spec.binding import Binding, Codec
from sessioncheck.spec.contract import Contract
from sessioncheck.spec.operation import Native, Operation
from sessioncheck.spec.payload import Payload
from sessioncheck.spec.shapes import ListOf, Optional, Record, Shape

_LEFT_OUT = "no method of the store is bound to it"


def extend(model: str | Contract, /, *, name: str | None = None) -> Contract:
    """A copy of a contract, to which operations, invariants and examples can be added."""
    base = _declared(model)
    if base.for_calls:
        raise ValueError(f'{base.name} has no calls of its own: write bind("{base.name}", ...)')
    return base.copy(name or f"my-{base.name}")


def bind(
    model: str | Contract,
    /,
    *,
    name: str | None = None,
    like: Any = None,
    values: Codec | None = None,
    errors: Mapping[type[Exception], str] | None = None,
    factory_takes: Sequence[str] | None = None,
    **calls: Native,
) -> Contract:
    """A contract that holds a class with methods of its own to the model of another.

    Each further keyword names an operation, and gives its call. An operation or an optional
    argument that no call passes is reported as skipped. The store keeps values of the type `like`,
    which `values` turns into its own and back. The parts of the key that no call passes go to the
    factory, unless `factory_takes` says otherwise.
    """
    base = _declared(model)
    _check_names(base, calls)
    base = base.for_calls(calls) if base.for_calls else base
    bound = base.copy(name or f"my-{base.name}")
    bound.operations = {
        each.name: _rebound(each, calls.get(each.name, _never_called), like)
        for each in base.operations.values()
    }
    unpassed = {n: mistakes.unpassed_arguments(bound.operations[n], Binding()) for n in calls}
    for_the_factory = [
        part
        for part, shape in base.key.items()
        if not isinstance(shape, Optional)
        and all(part in unpassed[n] for n in calls if part in base.operations[n].arguments)
    ]
    taken = for_the_factory if factory_takes is None else factory_takes
    left_out = dict.fromkeys(base.operations.keys() - calls.keys(), _LEFT_OUT)
    _drop_from_key(bound, [part for part in for_the_factory if part not in taken])
    for operation in map(bound.operations.__getitem__, calls):
        for argument in set(unpassed[operation.name]) & operation.arguments.keys() - set(taken):
            if not isinstance(operation.arguments[argument], Optional):
                raise TypeError(
                    f"{operation.name}: the store never gets the argument {argument!r}: pass it, "
                    f'as in Method("...", {", ".join(map(_quoted, _required(operation, taken)))})'
                )
            left_out[f"{operation.name} {argument}"] = "the call that is bound does not pass it"
    bound.binding = Binding(
        factory_takes=taken,
        values=values,
        errors=errors or {},
        leaves_out={*base.binding.leaves_out, *left_out},
        lacks=lambda store: dict(sorted(left_out.items())),
        details=base.binding.details,
        symbols=base.binding.symbols,
    )
    mistakes.check_contract(bound.name, bound.key, bound.initial, bound.binding)
    if like is not None or bound.key != base.key:
        bound.forget_examples()  # they may hold what this store does not take
    return bound


def _declared(model: str | Contract) -> Contract:
    if isinstance(model, Contract):
        return model
    # The built-in contracts are written in this language, so it cannot import them as it loads.
    found: Contract = importlib.import_module("sessioncheck.contracts").model_named(model)
    return found


def _check_names(base: Contract, calls: Mapping[str, Native]) -> None:
    for name, call in calls.items():
        if name not in base.operations:
            hint = mistakes.choose_from(name, base.operations)
            raise TypeError(f"the {base.name} model has no operation {name!r}: {hint}")
        mistakes.check_native(call)
    for kind in ("write", "read"):
        known = [name for name, operation in base.operations.items() if operation.kind == kind]
        if calls.keys().isdisjoint(known):
            raise TypeError(f"bind at least one {kind}, out of {', '.join(known)}")


def _rebound(operation: Operation, native: Native, like: Any) -> Operation:
    arguments = dict(operation.arguments)
    answers = operation.answers
    if like is not None:
        value = like if isinstance(like, Payload) else Payload(like)
        arguments |= {name: _holding(arguments[name], value) for name in operation.holding_values}
        answers = answers and _holding(answers, value)
    return attrs.evolve(
        operation, native=native, arguments=arguments, answers=answers, audit_with=None
    )


def _holding(shape: Shape, value: Payload) -> Shape:
    if isinstance(shape, Batch):
        return Batch(value, atomic=shape.atomic, checks=shape.checks)
    if isinstance(shape, ListOf):
        return ListOf(_holding(shape.element, value), least=shape.least, checks=shape.checks)
    if isinstance(shape, Record):
        return Record({name: _holding(field, value) for name, field in shape.fields.items()})
    return value.checking(shape.checks) if isinstance(shape, Payload) else shape


def _drop_from_key(contract: Contract, parts: Sequence[str]) -> None:
    """For a store that holds one thing only."""
    if parts and contract.shared:
        raise TypeError(f"the model needs {parts[0]!r}: pass it, or leave `factory_takes` out")
    contract.key = {part: shape for part, shape in contract.key.items() if part not in parts}
    for name, operation in contract.operations.items():
        arguments = {n: shape for n, shape in operation.arguments.items() if n not in parts}
        contract.operations[name] = attrs.evolve(operation, arguments=arguments)


def _required(operation: Operation, taken: Sequence[str]) -> list[str]:
    arguments = operation.arguments.items()
    return [n for n, shape in arguments if n not in taken and not isinstance(shape, Optional)]


def _quoted(name: str) -> str:
    return f'"{name}"'


def _never_called(store: Any) -> None:
    raise NotImplementedError
