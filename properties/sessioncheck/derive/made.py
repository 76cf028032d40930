"""Matches an answer with the model's, where the store has made values that have no name yet.

An outcome's `known` lists the names that the caller has learnt, if its answer holds a value that
is none of them. That may be one whose own call failed, or has not returned yet. An outcome's
`equal` gives each timestamp or the like the first name that has its value.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from sessioncheck.core.compare import Json
from sessioncheck.core.steps import Outcome
from sessioncheck.spec.operation import Operation

#: A fault or a race leaves only a few values without a name.
_MAX_GUESSES = 120


def guesses(operation: Operation, outcome: Outcome, allowed: Sequence[Outcome]) -> Iterator[Json]:
    """The answer, with each way to give its unknown values the names that the caller lacks."""
    answer, known = outcome["ok"], outcome.get("known")
    ways: list[list[dict[str, str]]] = []
    for made in operation.made_kinds.values() if known is not None else ():
        unknown = list(dict.fromkeys(t for t in _texts(answer) if t.startswith(f"{made.kind}? ")))
        lacking = [name for name in made.names_in(list(allowed)) if name not in outcome["known"]]
        orders = itertools.islice(itertools.permutations(lacking, len(unknown)), _MAX_GUESSES)
        ways.append([dict(zip(unknown, order, strict=True)) for order in orders] or [{}])
    for parts in itertools.islice(itertools.product(*ways), _MAX_GUESSES):
        yield _renamed(answer, {old: new for part in parts for old, new in part.items()})


def respelled(operation: Operation, outcome: Outcome, expected: Json, actual: Json) -> Json:
    """The actual answer, with the expected name wherever that may stand for the same value."""
    equal = outcome.get("equal")
    if equal is None or type(expected) is not type(actual):
        return actual
    if isinstance(actual, dict):
        return {n: respelled(operation, outcome, expected.get(n), v) for n, v in actual.items()}
    if isinstance(actual, list) and len(actual) == len(expected):
        return [respelled(operation, outcome, *pair) for pair in zip(expected, actual, strict=True)]
    for made in operation.made_kinds.values():
        if not made.unique and isinstance(expected, str) and made.spelling.fullmatch(expected):
            # One that the caller never learnt may equal any other.
            return expected if equal.get(expected, actual) == actual else actual
    return actual


def _renamed(value: Json, names: Mapping[str, str]) -> Json:
    if isinstance(value, dict):
        return {field: _renamed(inner, names) for field, inner in value.items()}
    if isinstance(value, list):
        return [_renamed(each, names) for each in value]
    return names.get(value, value) if isinstance(value, str) else value


def _texts(value: Json) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _texts(inner)
    elif isinstance(value, str):
        yield value
