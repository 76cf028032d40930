"""The type of an argument that holds several values to be stored by one call."""

from collections.abc import Iterator
from typing import Any

from sessioncheck.core.compare import Json, plain
from sessioncheck.core.properties import Property
from sessioncheck.core.steps import Op, numbered, without
from sessioncheck.spec.context import Context
from sessioncheck.spec.shapes import ListOf

#: A value with this field cannot be serialised: in the store's hands, the field is an `object()`.
POISON = {"unserialisable": {"$unserialisable": True}}
#: In place of its values, a step may have `count` plain ones. They are numbered from `first`,
#: and sent `each` at a time.
SHORTHAND = {"count": 1, "first": 0, "each": 1}
#: Keeps a mistyped count in a saved trace from filling the memory.
_MAX_COUNT = 1_000_000


class Batch(ListOf):
    """Unless it is `atomic`, a store that keeps a part of it, or lets others in, only gets a
    warning.
    """

    def __init__(
        self, element: Any, *, atomic: bool = False, checks: Property | None = None
    ) -> None:
        super().__init__(element, checks=checks)
        self.atomic = atomic

    def spelled_out(self, op: Op, field: str, at: Context) -> Iterator[Op]:
        """The calls that a step with a `count` stands for. Raises `ValueError`."""
        for name, least in SHORTHAND.items():
            number = op.get(name, least)
            if type(number) is not int or not least <= number <= _MAX_COUNT:
                raise ValueError(f"bad {name!r} in {op['op']}: {number!r:.80}")
        if field in op:
            raise ValueError(f"{op['op']} needs either {field!r} or 'count'")
        template, first = self.element.usual(at), op.get("first", 0)
        end, each = first + op["count"], op.get("each") or op["count"]
        for start in range(first, end, each):
            values = [numbered(template, n) for n in range(start, min(start + each, end))]
            yield without(op, *SHORTHAND) | {field: values}

    def readings(self, op: Op, field: str) -> list[Op]:
        """A store that takes the batch may keep what is not JSON, or leave it or its value out."""
        if not any(map(is_poisoned, op[field])):
            return [op]
        others = [value for value in op[field] if not is_poisoned(value)]
        return [op, op | {field: _without_poison(op[field])}, op | {field: others}]

    def accepts(self, value: Json, at: Context) -> bool:
        if isinstance(value, list) and not self.atomic:
            value = _without_poison(value)
        return super().accepts(value, at)


def is_poisoned(value: Json) -> bool:
    return isinstance(value, dict) and "unserialisable" in value


def as_data(answer: Any) -> Json:
    """What a store makes of an object that is not JSON is its own affair."""
    if isinstance(answer, list):
        return [plain(value | POISON if is_poisoned(value) else value) for value in answer]
    return plain(answer | POISON if is_poisoned(answer) else answer)


def _without_poison(values: list[Json]) -> list[Json]:
    return [without(value, *POISON) if is_poisoned(value) else value for value in values]
