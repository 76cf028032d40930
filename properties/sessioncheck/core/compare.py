"""Exact comparison of JSON data: `1`, `1.0` and `true` differ, and key order does not matter."""

import copy
import json
import math
import re
from collections.abc import Hashable, Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

import msgspec

from sessioncheck.core.steps import error_name
from sessioncheck.core.waivers import Waiver

Json: TypeAlias = Any

#: Stands for the side of a difference that has no value at the path.
ABSENT = {"$absent": True}
#: The kind of a difference at a path that a waiver names.
WAIVED = "waived"
#: The kind of a difference after a crash, if the store is whole but in an earlier state.
ROLLED_BACK = "rolled-back"
#: The kind of a difference if there was no answer.
HUNG = "hung"
#: The ways in which a value can change. A waiver for `changed` covers them all.
CHANGES = (
    *("field-lost", "field-added", "float-to-int", "sign-of-zero", "number-changed"),
    *("text-cut", "text-changed", "value-changed"),
)


class Difference(NamedTuple):
    path: str
    expected: Json
    actual: Json
    #: `lost`, `extra`, `reordered` or `changed`, or else what the store answered instead.
    kind: str
    #: How a value changed.
    detail: str = ""

    @property
    def name(self) -> str:
        """What a waiver calls it."""
        return self.detail or self.kind

    def is_named_by(self, waiver: Waiver) -> bool:
        """Whether the waiver is for this path and kind of difference, under any property."""
        kinds = (self.name, "changed") if self.name in CHANGES else (self.name,)
        return waiver.names_place(self.path, kinds)


_canonical = json.JSONEncoder(sort_keys=True, check_circular=False).encode
_canonical_bytes = msgspec.json.Encoder(order="sorted").encode
_NUL, _LONG_INTEGER, _DEEP_NESTING = r"\\u0000", r"[ \[]-?\d{16,}[,\]}]", r"[\]}]{32}"
_EXOTIC = re.compile(f"{_NUL}|{_LONG_INTEGER}|{_DEEP_NESTING}")
_UNUSUAL = {
    "an object that is not JSON": r'"\$unserialisable"',
    "a NUL in a text": _NUL,
    "a lone surrogate": r"\\ud[89ab]..(?!\\ud[c-f])",
    "an integer of 16 digits or more": _LONG_INTEGER,
    "very deep nesting": _DEEP_NESTING,
}
#: A store may refuse a call whose JSON has more characters than this.
LARGE_CALL = 400_000
_TEXT, _SCALARS = frozenset({str}), frozenset({str, int, bool, type(None)})


def same(expected: Json, actual: Json) -> bool:
    if expected != actual:
        return False
    try:
        return _canonical_bytes(expected) == _canonical_bytes(actual)
    except UnicodeEncodeError:  # a lone surrogate, which only the slower encoder can spell
        return _canonical(expected) == _canonical(actual)


def same_but_for_zeros(expected: Json, actual: Json) -> bool:
    """As `same`, but `-0.0` may have lost its sign."""

    def unsigned(value: Json) -> Json:
        return json.loads(_canonical(value), parse_float=lambda digits: float(digits) + 0.0)

    return bool(expected == actual) and same(unsigned(expected), unsigned(actual))


def fingerprint(value: Any) -> Hashable:
    """For hashing a model's state exactly, even one that is made of lists and dictionaries."""
    if isinstance(value, dict):
        return frozenset((key, fingerprint(field)) for key, field in value.items())
    if isinstance(value, list | tuple):
        return tuple(map(fingerprint, value))
    if isinstance(value, bool | float):
        return type(value).__name__, repr(value)
    return frozenset(value) if isinstance(value, set) else value


def difference(expected: Json, actual: Json, path: str = "") -> Difference:
    """The first place at which two values that are not the same differ."""
    return next(differences(expected, actual, path))


def differences(expected: Json, actual: Json, path: str = "") -> Iterator[Difference]:
    """Each place at which two values that are not the same differ."""
    if isinstance(expected, list) and isinstance(actual, list):
        yield from _list_differences(expected, actual, path)
    elif (
        isinstance(expected, dict)
        and isinstance(actual, dict)
        and ABSENT not in (expected, actual)
        and expected.get("kind") == actual.get("kind")
    ):
        for key in expected | actual:
            left, right = expected.get(key, ABSENT), actual.get(key, ABSENT)
            if not same(left, right):
                step = f".{key}" if key.isidentifier() else f"[{json.dumps(key)}]"
                yield from differences(left, right, path + step)
    else:
        yield Difference(path, expected, actual, "changed", _change(expected, actual))


def _change(expected: Json, actual: Json) -> str:
    match expected, actual:
        case _ if actual == ABSENT:
            return "field-lost"
        case _ if expected == ABSENT:
            return "field-added"
        case (bool(), _) | (_, bool()):
            return "value-changed"
        case float(), int() if expected == float(str(actual)):
            return "float-to-int"
        case float(), float() if expected == actual:
            return "sign-of-zero"
        case int() | float(), int() | float():
            return "number-changed"
        case str(), str():
            return "text-cut" if expected.startswith(actual) else "text-changed"
    return "value-changed"


def waiver_for(waivers: Sequence[Waiver], name: str | None, found: Difference) -> Waiver | None:
    """The first that allows this difference, in a finding of the named property."""
    return next((w for w in waivers if w.names_property(name) and found.is_named_by(w)), None)


def is_singled_out(found: Difference, waivers: Sequence[Waiver]) -> bool:
    return any((w.path or w.difference) and found.is_named_by(w) for w in waivers)


def _list_differences(expected: list[Json], actual: list[Json], path: str) -> Iterator[Difference]:
    whole = None
    if len(expected) != len(actual):
        whole = "lost" if len(actual) < len(expected) else "extra"
    elif sorted(map(_canonical, expected)) == sorted(map(_canonical, actual)):
        whole = "reordered"
    pairs = zip([*expected, ABSENT], [*actual, ABSENT], strict=False)
    for index, (left, right) in enumerate(pairs):
        if same(left, right):
            continue
        if whole:
            yield Difference(f"{path}[{index}]", left, right, whole)
            return
        yield from differences(left, right, f"{path}[{index}]")


def _slightest_last(every: Iterator[Difference]) -> Iterator[Difference]:
    """A number in another spelling may only be a warning, and must not stand for a graver fault."""
    slight = []
    for found in every:
        if found.name in ("sign-of-zero", "float-to-int"):
            slight.append(found)
        else:
            yield found
    yield from slight


def outcome_difference(
    allowed: Sequence[Json], actual: Json, waivers: Sequence[Waiver] = ()
) -> Difference:
    """How an outcome differs from the nearest of those allowed. A waived one hides no other."""

    def first(expected: Json, value: Json, path: str) -> Difference:
        unwaived = None
        for found in _slightest_last(differences(expected, value, path)):
            if not is_singled_out(found, waivers):
                return found
            if unwaived is None and not waiver_for(waivers, None, found):
                unwaived = found
        if unwaived:
            return unwaived
        found = difference(expected, value, path)
        return found._replace(kind=WAIVED, detail=found.name)

    if "ok" in actual:
        values = [outcome["ok"] for outcome in allowed if "ok" in outcome]
        if not values:
            return Difference("", allowed[0], actual, "accepted")
        candidates = (first(value, actual["ok"], "result") for value in values)
        return max(candidates, key=lambda found: (found.kind == WAIVED, len(found.path)))
    for outcome in allowed:
        if outcome.get("error") == actual["error"]:
            return first(outcome, actual, "error")
    return Difference("", allowed[0], actual, error_name(actual))


def copied(value: Json) -> Json:
    """A deep copy, which for JSON data is several times quicker than `copy.deepcopy`."""
    if type(value) is dict:
        return {key: copied(field) for key, field in value.items()}
    if type(value) is list:
        return list(map(copied, value))
    return value if type(value) in _SCALARS else copy.deepcopy(value)


def plain(value: object) -> Json:
    """`value` as JSON data, with whatever JSON cannot hold made visible instead of coerced."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, dict) and _TEXT.issuperset(map(type, value)):
        if _SCALARS.issuperset(map(type, value.values())):
            return dict(value)
        return {key: plain(field) for key, field in value.items()}
    if isinstance(value, list):
        return list(map(plain, value))
    # A subclass, such as a database driver's 64-bit integer, is the same JSON.
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, int):
        return int(value)
    if isinstance(value, float) and math.isfinite(value):
        return float(value)
    return {"$python": f"{value!r:.200}"}


def is_exotic(value: Json) -> bool:
    """Whether a store may refuse `value`: for a NUL, a number past 2^53, or very deep nesting."""
    return _EXOTIC.search(_canonical(value)) is not None


def unusual_in(op: Json) -> str:
    """What a store that has refused the call may have balked at, in a few words."""
    text = _canonical(op)
    for what, pattern in _UNUSUAL.items():
        if re.search(pattern, text):
            return what
    if len(text) > LARGE_CALL:
        return "a very large value"
    return "an unusual id or field, or a stale writer"
