"""Keeps what must be unique in a case from being written twice, however its trace was made.

That is each text with `{n}`, and each name for something that a write makes. Traces repeat steps
on purpose, so the second use gets a new number. Later steps still refer to the first.
"""

import functools

from sessioncheck.core.steps import NUMBER, Op, edited, numbered
from sessioncheck.derive.model import Model
from sessioncheck.spec.layouts import Layout, layout_of, made_in, mapped, places_in
from sessioncheck.spec.operation import Operation
from sessioncheck.spec.shapes import Constant, Shape

#: Past the numbers that traces use.
_FIRST_NUMBER = 100_000


class Unique:
    """One for each case."""

    def __init__(self, model: Model) -> None:
        self._model = model
        self._used: set[str] = set()
        self._next = _FIRST_NUMBER

    def renumbered(self, step: Op) -> Op:
        """The step, with a new number in each such text that the case has used already."""
        return edited([step], self._made_unique)[0]

    def _made_unique(self, op: Op) -> Op:
        layout = _unique_places(self._model.operation(op), self._model.declared.resends)
        if not layout:
            return op
        texts = self._texts_in(op, layout)
        if len(set(texts)) < len(texts) or not self._used.isdisjoint(texts):
            op = self._with_new_numbers(op, layout)
            texts = self._texts_in(op, layout)
        self._used.update(texts)
        return op

    def _texts_in(self, op: Op, layout: Layout) -> list[str]:
        texts: list[str] = []
        for call in self._model.calls(op):
            mapped(call, layout, lambda template, text: texts.append(text))
        return texts

    def _with_new_numbers(self, op: Op, layout: Layout) -> Op:
        seen = set(self._used)

        def unused(template: str, text: str) -> str:
            if "repeat" in op:
                return NUMBER.sub(f"{self._take(1)}{{n:03}}", template)
            if text in seen:
                return str(numbered(template, self._take(1)))
            seen.add(text)
            return text

        if "count" in op and self._model.operation(op).batch:
            op = op | {"first": self._take(op["count"])}
        return dict(mapped(op, layout, unused))

    def _take(self, count: int) -> int:
        self._next += count
        return self._next - count


@functools.cache
def _unique_places(operation: Operation, resends: bool) -> dict[str, Layout]:
    """Each with the template of its texts."""

    def template(shape: Shape) -> str | None:
        if resends or not isinstance(shape, Constant) or not isinstance(shape.value, str):
            return None
        return shape.value if NUMBER.search(shape.value) else None

    if operation.kind != "write":
        return {}
    layouts = {name: layout_of(shape, template) for name, shape in operation.arguments.items()}
    for name in operation.makes:
        if made := made_in(operation.arguments[name]):
            layouts[name] = made.kind + "{n}"
    return {name: layout for name, layout in layouts.items() if any(places_in(layout))}
