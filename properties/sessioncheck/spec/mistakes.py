"""Refuses a mistake in a declaration where it is made, and says what to write instead."""

import difflib
import inspect
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any

from sessioncheck.core.compare import fingerprint
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import ENGINE_FIELDS
from sessioncheck.spec.binding import Binding, Method, Param
from sessioncheck.spec.context import parameters_of
from sessioncheck.spec.ids import id_in
from sessioncheck.spec.layouts import made_in, places_in
from sessioncheck.spec.operation import Native, Operation
from sessioncheck.spec.shapes import Optional, Shape

#: Steps and their fields that the engine has a use of its own for.
_OWN_STEPS = ("reopen", "restart", "concurrently")
_OWN_FIELDS = ("op", *ENGINE_FIELDS, "tasks", "scribble", "async", "details")
#: What a function may take besides the operation's arguments.
_FOR_MODELS = ("op", "details", "alongside")
_FOR_NATIVES = (
    "adapter",
    "op",
    "details",
    "directory",
    "kept",
    "beat",
    "parts",
    "lacks",
    "symbols",
    "scribble",
)
_CHOICES = {
    "overlaps": ("atomic", "free", "composite", "never"),
    "audit": ("always", "thorough", "never"),
}


def choose_from(name: str, known: Iterable[str]) -> str:
    """The end of a message about a name that is not known."""
    listed = list(known)
    if close := difflib.get_close_matches(name, listed, n=1):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(listed)}" if listed else "there is none"


def is_ours(module: str) -> bool:
    return module.partition(".")[0] in ("sessioncheck", "sessionspec")


def check_contract(name: object, key: Mapping[str, Shape], initial: Any, binding: Binding) -> None:
    if not isinstance(name, str) or not re.fullmatch(r"[\w.-]+", name):
        raise ValueError(f'a contract\'s name is one word, such as "my-store", and not {name!r}')
    for field, shape in key.items():
        _check_argument_name(field, name)
        if id_in(shape) is None:
            raise TypeError(f'{name}: each part of the key is an id: write key={{"{field}": Id()}}')
    for field in binding.factory_takes:
        if field in key and made_in(key[field]):
            raise ValueError(f"{name}: the store makes {field!r}, so pass it in each call instead")
        if field not in key:
            raise ValueError(
                f"{name}: factory_takes is a list of parts of the key, and {field!r} is none: "
                + choose_from(field, key)
            )
    check_state(initial, f"{name}: `initial`")


def check_state(state: Any, what: str) -> None:
    try:
        hash(fingerprint(state))
    except TypeError as error:
        raise TypeError(
            f"{what} cannot be compared ({error}): make it of tuples, dicts, plain values and "
            "frozen dataclasses"
        ) from None


def check_properties(properties: Iterable[object], where: str) -> None:
    by_name: dict[str, Property] = {}
    for listed in properties:
        if not isinstance(listed, Property):
            raise TypeError(f'{where}: write Property("a-name", "A sentence."), not {listed!r:.60}')
        if not re.fullmatch(r"[\w-]+", listed.name):
            raise ValueError(
                f"{where}: a property's name is part of a file's, so write it like "
                f'"a-name", and not {listed.name!r}'
            )
        if by_name.setdefault(listed.name, listed) != listed:
            raise ValueError(f"{where}: two properties are named {listed.name!r}: rename one")


def check_options(options: Mapping[str, Any]) -> None:
    for name, value in options.items():
        if isinstance(value, Shape) and name != "answers":
            raise TypeError(f"`{name}` is an option: for an argument of that name, write {name}_=")
        if name in _CHOICES and value not in _CHOICES[name]:
            raise ValueError(
                f"`{name}` cannot be {value!r}: {choose_from(str(value), _CHOICES[name])}"
            )
    if options.get("checks") is not None:
        check_properties([options["checks"]], "`checks`")


def check_key_option(key: Any, parts: Collection[str]) -> None:
    """An operation's `key`."""
    if isinstance(key, str | Mapping) or not isinstance(key, Iterable):
        names = [key] if isinstance(key, str) else list(parts)[:-1]
        raise ValueError(f"an operation's `key` is a list of names: write key={names}")
    for name in key:
        if name not in parts:
            raise ValueError(
                f"`key` lists the parts of the contract's key, {list(parts)}, that the call takes, "
                f"and {name!r} is none. Write key=[] for a call on all things, and `{name}=Text()` "
                f'for a plain argument, or add "{name}": Id() to the key of the Contract'
            )


def check_made(operation: Operation) -> None:
    answered = list(places_in(operation.answer_layout))
    for name in operation.makes:
        if (made := made_in(operation.arguments[name])) is None:
            raise TypeError(f'{operation.name}: it makes {name!r}, so write {name}=Made("{name}")')
        if made.kind not in answered:
            raise TypeError(
                f"{operation.name}: say where its answer has {name!r}, as in "
                f'answers={{"{name}": {made.kind.upper()}, ...}}'
            )


def check_native(native: object) -> None:
    if not isinstance(native, Method) and not callable(native):
        example = native if isinstance(native, str) else "name"
        raise TypeError(
            f'a call of the store is Method("{example}", "argument", ...) or a function, and not '
            f"{native!r:.60}"
        )


def check_operation(operation: Operation, binding: Binding, options: Collection[str]) -> None:
    name = operation.name
    if not name.isidentifier() or name in _OWN_STEPS:
        raise ValueError(f"an operation cannot be named {name}: write a `def` with another name")
    for argument in operation.arguments:
        _check_argument_name(argument, name)
    if not operation.is_invariant:
        _check_model(operation)
    check_made(operation)
    if unpassed := unpassed_arguments(operation, binding):
        hint = f'add "{unpassed[0]}" to the Method'
        if close := difflib.get_close_matches(unpassed[0], options, n=1, cutoff=0.8):
            hint = f"did you mean the option `{close[0]}`?"
        elif unpassed[0] in operation.ids:
            hint += f', or write binding=Binding(factory_takes=["{unpassed[0]}"])'
        raise TypeError(f"{name}: the store never gets the argument {unpassed[0]!r}: {hint}")


def unpassed_arguments(operation: Operation, binding: Binding) -> list[str]:
    """Those that reach the store in no way. Raises if the call asks for one that there is not."""
    native, taken = operation.native, set(binding.factory_takes)
    if isinstance(native, Method):
        for source in native.sources.values():
            if isinstance(source, Param):
                if callable(source.make):
                    taken |= _parameters(source.make, 0, operation, ())
            elif (argument := source.partition(".")[0]) in operation.arguments:
                taken.add(argument)
            else:
                raise TypeError(
                    f"{operation.name} has no argument {argument!r} to pass to {native.name}(): "
                    + choose_from(
                        argument, (n for n in operation.arguments if n not in operation.makes)
                    )
                )
    else:
        taken |= _parameters(native, 1, operation, _FOR_NATIVES)
    for name in taken.intersection(operation.makes):
        raise TypeError(f"{operation.name}: the store makes {name!r}, so leave it out of the call")
    taken.update(operation.makes)
    if binding.select:
        taken |= {key for _, key in parameters_of(binding.select)} - {"op"}
    return [] if "op" in taken else [name for name in operation.arguments if name not in taken]


def asks_for(native: Native, argument: str) -> bool:
    if not isinstance(native, Method):
        return argument in (key for _, key in parameters_of(native)[1:])
    sources = native.sources.values()
    return any(argument in s.arguments if isinstance(s, Param) else s == argument for s in sources)


def _check_model(operation: Operation) -> None:
    model, name = operation.model, operation.name
    if not inspect.isgeneratorfunction(model):
        what = "answer, next_state" if operation.yields_state else "answer"
        raise TypeError(f"{name} is a model function: make it a plain `def` with `yield {what}`")
    _parameters(model, 1, operation, _FOR_MODELS)
    for parameter, key in parameters_of(model)[1:]:
        is_optional = isinstance(operation.arguments.get(key), Optional)
        has_default = key in operation.defaults or _has_default(model, parameter)
        if is_optional and not has_default:
            raise TypeError(f"{name}: {key!r} may be left out, so write {parameter}=None")


def _parameters(
    function: Callable[..., Any], first: int, operation: Operation, offered: Collection[str]
) -> set[str]:
    """What it asks for by name, after the state or the store."""
    named, known = parameters_of(function), [*operation.arguments, *offered]
    label = f"{operation.name}: {getattr(function, '__name__', 'the function')}()"
    if len(named) < first:
        raise TypeError(f"{label} needs a first parameter, for the state or the store")
    for parameter, key in named[first:]:
        if key not in known and not _has_default(function, parameter):
            raise TypeError(
                f"{label} takes {parameter!r}, which is no argument of the operation: "
                + choose_from(key, operation.arguments)
            )
    return {key for _, key in named[first:]}


def _has_default(function: Callable[..., Any], parameter: str) -> bool:
    return inspect.signature(function).parameters[parameter].default is not inspect.Parameter.empty


def _check_argument_name(name: str, where: str) -> None:
    if name in _OWN_FIELDS:
        raise ValueError(
            f"{where}: traces use the name {name!r}. Give the argument another, and pass it as "
            f'Method("...", {name}="other_name")'
        )
